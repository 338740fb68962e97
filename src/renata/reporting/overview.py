"""The page that lists every study, and shows which method helps where."""

from collections.abc import Sequence
from pathlib import Path

from renata.reporting.blocks import Card, Cell, Page, Row, Section, Table
from renata.reporting.finding import finding
from renata.reporting.papers.page import findings_page
from renata.reporting.render import write_pages
from renata.reporting.spec import FINDINGS
from renata.reporting.study import StudyResults
from renata.reporting.words import listed


def study_folders(reports: Path) -> list[Path]:
    """Those that have been both evaluated and described."""
    folders = sorted(path.parent for path in reports.glob("*/aggregates"))
    return [folder for folder in folders if (folder / "context").is_dir()]


def write_overview(reports: Path, alphas: Sequence[float]) -> None:
    folders = [folder for folder in study_folders(reports) if (folder / "index.html").is_file()]
    studies = [StudyResults.load(folder, alphas) for folder in folders]
    page = Page(
        title="Which debiasing method helps?",
        subtitle="Each study trains several methods on the same rows and compares them, paired, "
        "with plain training. Every figure is a mean over seeds with a 95% interval.",
        finding=[_summary(studies)],
        sections=[
            Section("Studies", [card(study) for study in studies]),
            Section("Methods", [_verdicts(studies, alphas[0])]),
        ],
    )
    reports.mkdir(parents=True, exist_ok=True)
    if findings := findings_page(studies):
        (reports / FINDINGS).mkdir(exist_ok=True)
        write_pages(findings, reports / FINDINGS)
        link = Card(FINDINGS, findings.subtitle, [], findings.finding[0])
        page.sections.append(Section(findings.title, [link]))
    write_pages(page, reports)


def card(study: StudyResults) -> Card:
    return Card(study.folder.name, study.question, study.tags, finding(study.main)[0])


def _summary(studies: list[StudyResults]) -> str:
    winners = [
        f"{study.name} ({leader.name})"
        for study in studies
        for leader in study.main.ranked[:1]
        if study.main.verdicts[leader].outcome == "better"
    ]
    total = "1 study" if len(studies) == 1 else f"{len(studies)} studies"
    if not winners:
        return f"In {total}, no method is clearly better than the baseline."
    return (
        f"A method is clearly better than the baseline in {len(winners)} of {total}: "
        f"{listed(winners)}."
    )


def _verdicts(studies: list[StudyResults], alpha: float) -> Table:
    found = [{entry.name: verdict for entry, verdict in s.main.verdicts.items()} for s in studies]
    runs = {entry.name: entry for study in studies for entry in study.main.entries[1:]}
    rows = []
    for run in sorted(runs, key=lambda run: (runs[run].is_reference, run)):
        line = [Cell(run, "reference" if runs[run].is_reference else "", run=run)]
        for study, verdicts in zip(studies, found, strict=True):
            if verdict := verdicts.get(run):
                gain = Cell.of(verdict.improvement, study.main.measure(alpha), signed=True)
                line.append(Cell(verdict.outcome, str(gain), outcome=verdict.outcome))
            else:
                line.append(Cell(""))
        rows.append(Row(line, quiet=runs[run].is_reference))
    header = [Cell("Run"), *(Cell(study.name, link=study.folder.name) for study in studies)]
    notes = [
        "Under each verdict is the CAI in points, with its 95% interval. In a trade-off study it "
        "is the same weighted gain in AP and the study's gap, as a fraction."
    ]
    title = f"Each run against its study's baseline, at α = {alpha:g}"
    return Table("verdicts", title, header, rows, notes, words=tuple(range(len(header))))
