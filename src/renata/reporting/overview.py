"""The page that lists every study, and shows which method helps where."""

import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from renata.evaluation.differences import difference
from renata.reporting.blocks import Card, Cell, Page, Row, Section, Table
from renata.reporting.contest import COLLAPSED, Contest
from renata.reporting.finding import finding
from renata.reporting.render import write_pages
from renata.reporting.spec import About
from renata.reporting.study import UNNAMED, StudyResults, Supplement
from renata.reporting.words import listed, metric_name, scale


def study_folders(reports: Path, names: Collection[str] | None) -> list[Path]:
    """Those of the named studies, or of all, that have been both evaluated and described."""
    folders = sorted(path.parent for path in reports.glob("*/aggregates"))
    current = (folder for folder in folders if names is None or folder.name in names)
    return [folder for folder in current if (folder / "context").is_dir()]


def load_studies(
    folders: list[Path], alphas: Sequence[float], studies: Mapping[str, About] | None
) -> list[StudyResults]:
    return [StudyResults.load(f, alphas, studies[f.name] if studies else UNNAMED) for f in folders]


def write_overview(
    reports: Path,
    alphas: Sequence[float],
    supplement: Supplement,
    studies: Mapping[str, About] | None = None,
) -> None:
    """`studies` are the current ones. A renamed study's old folder stays, and is not listed."""
    folders = [f for f in study_folders(reports, studies) if (f / "index.html").is_file()]
    results = load_studies(folders, alphas, studies)
    page = Page(
        title="Which debiasing method helps?",
        subtitle="Each study trains several methods on the same rows and compares them, paired, "
        "with plain training. Every figure is a mean over seeds with a 95% interval.",
        finding=[_summary(results)],
        sections=[
            Section("Studies", [card(study) for study in results]),
            Section("Methods", [*_verdict_tables(results)]),
        ],
    )
    for name, added in supplement.pages(results).items():
        if added:
            write_pages(added, reports / name)
            link = Card(added.title, added.subtitle, [], added.finding[0], name)
            page.sections.append(Section(added.title, [link]))
        else:
            shutil.rmtree(reports / name, ignore_errors=True)
    write_pages(page, reports)


def card(study: StudyResults) -> Card:
    return Card(study.title, study.question, study.tags, finding(study.main)[0], study.folder.name)


def _summary(studies: list[StudyResults]) -> str:
    winners = [
        f"{study.name} ({leader.name})"
        for study in studies
        if (leader := study.main.leader) and study.main.verdicts[leader].outcome == "better"
    ]
    total = "1 study" if len(studies) == 1 else f"{len(studies)} studies"
    if not winners:
        return f"In {total}, no method is clearly better than the baseline."
    return (
        f"A method is clearly better than the baseline in {len(winners)} of {total}: "
        f"{listed(winners)}."
    )


def _verdict_tables(studies: list[StudyResults]) -> Iterator[Table]:
    """A table for each metric that verdicts rest on, so that none mixes units."""
    for metric in dict.fromkeys(study.main.rule.aims[0] for study in studies):
        alike = [study for study in studies if study.main.rule.aims[0] == metric]
        runs = {entry.name: entry for study in alike for entry in study.main.entries[1:]}
        rows = [
            Row(
                [Cell(run, "reference" * runs[run].is_reference, run=run)]
                + [_verdict(study.main, run, metric) for study in alike],
                quiet=runs[run].is_reference,
            )
            for run in sorted(runs, key=lambda run: (runs[run].is_reference, run))
        ]
        header = [Cell("Run"), *(Cell(study.name, link=study.folder.name) for study in alike)]
        name, unit = metric_name(metric), " in points," * (scale(metric) == 100)
        notes = [f"Under each verdict is the change in the {name},{unit} with its 95% interval."]
        title = f"Each run against its study's baseline, by the {name}"
        yield Table("verdicts", title, header, rows, notes, words=tuple(range(len(header))))


def _verdict(contest: Contest, run: str, metric: str) -> Cell:
    for entry, found in contest.verdicts.items():
        if entry.name == run:
            change = Cell.of(difference(entry.card, contest.baseline.card, metric), metric, True)
            detail = COLLAPSED if entry.has_collapsed else str(change)
            return Cell(found.outcome, detail, outcome=found.outcome)
    return Cell("")
