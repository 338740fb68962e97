"""What is said of all studies together: the overview, and excerpts in a project's own pages.

A page asks for one with `<!-- generated: NAME WORDS -->`, and ends it with `<!-- /generated -->`.
"""

import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from renata.errors import InputError
from renata.evaluation.metrics import CELL
from renata.io.atomic import write_whole
from renata.phrases import listed
from renata.reporting import plots
from renata.reporting.blocks import Block, Bullets, Cell, Page, Picture, Record, Section, Table
from renata.reporting.finding import answer, finding
from renata.reporting.leaderboard import Entry
from renata.reporting.palette import BLACK, BLUE, GREY, ORANGE
from renata.reporting.render import markdown_block, write_pages
from renata.reporting.tables import badge
from renata.reporting.text import markdown, markdown_table
from renata.reporting.words import applying, capitalised, counted, joined, plural
from renata.study.reports.advice import advice
from renata.study.reports.forecasts import Forecasts, forecast_table
from renata.study.reports.papers import hook as papers
from renata.study.reports.spec import FINDINGS
from renata.study.reports.study import DEVELOPMENT, EVALUATION, SYNTHETIC, StudyResults

Studies = Sequence[StudyResults]

FIGURE, MOST_NAMED = "worst-cells.svg", 2
ROW, HEADING = 0.33, 0.75  # of the figure: in inches, and in rows
STANDINGS = {  # from the strongest evidence
    EVALUATION: "No default was settled on these studies, but their data may have been seen "
    "before. Any caveat is under a study's name.",
    DEVELOPMENT: "The methods were built while looking at these data, which may flatter them.",
    SYNTHETIC: "Made-up data shows that a method works as designed, and says nothing about people.",
}
ROLES: dict[str, dict[str, Any]] = {  # of the runs that are shown, with their marks
    "Baseline": {"color": BLACK, "marker": "o", "markersize": 5.5, "zorder": 4},
    "Paper's method": {"color": ORANGE, "marker": "^", "markersize": 7, "zorder": 5},
    "Recommended": {"color": BLUE, "marker": "D", "markersize": 5.5, "zorder": 6},
    "Ceiling": {"color": GREY, "marker": "|", "markersize": 11, "mew": 2.5, "zorder": 3},
}
_CAPTION = (
    "The baseline is plain training without the missing cell, and the ceiling is trained with "
    "it. The tables name each method and give the intervals."
)
_EXCERPT = re.compile(r"^(<!-- generated: (.+?) -->\n).*?(?=^<!-- /generated -->)", re.M | re.S)


def write_overview(reports: Path, studies: Studies) -> None:
    """With the papers' page, and the excerpts in the pages beside `reports`."""
    lacking, stale = _lacking_a_cell(studies), _out_of_date(studies)
    by_standing = groupby(lacking, key=lambda study: study.standing)
    whole = (
        {"Study": Cell(s.title, joined(*s.tags), link=s.folder.name), "Finding": finding(s.main)[0]}
        for s in studies
        if not s.main.on_cells
    )
    sections: dict[str, list[Block]] = {
        "When training lacks a cell": [_table(key, [*alike]) for key, alike in by_standing],
        "Forecasts for a cell with no rows": [_forecasts(lacking)],
        "When no cell is missing": [Table.of("Each study's finding", whole, stacks=True)],
    }
    if added := papers.findings_page(studies):
        write_pages(replace(added, finding=added.finding + stale), reports / FINDINGS)
        link = {"Answer": Cell(added.answer, link=FINDINGS), "Finding": added.finding[0]}
        sections[added.title] = [Table.of(added.subtitle, [link], stacks=True)]
    else:
        shutil.rmtree(reports / FINDINGS, ignore_errors=True)
    (reports / FIGURE).unlink(missing_ok=True)
    if lacking:
        with plots.styled():
            plots.save(_figure(lacking), reports / FIGURE)
    headline, sentences = advice(lacking) or _study_by_study(studies)
    named = (e for s in lacking for e in (papers.method(s), s.main.recommended) if e)
    # A name's shortest description is the one that holds in every study.
    entries = sorted(named, key=lambda entry: -len(entry.description))
    page = Page(
        title="Which method helps, and who pays?",
        subtitle="A cell is one label in one group, such as older women. A model that never saw a "
        "cell tends to fail it.",
        finding=sentences + stale,
        sections=Section.each(sections),
        answer=headline,
        glance=[Picture(FIGURE, "Each study's worst cell", _CAPTION)] if lacking else [],
        terms={entry.name: entry.description for entry in entries if entry.description},
    )
    write_pages(page, reports)
    for path, text in outdated_pages(reports, studies).items():
        write_whole(path, text)


def _lacking_a_cell(studies: Studies) -> Studies:
    lacking = (study for study in studies if study.main.on_cells)
    return sorted(lacking, key=lambda study: [*STANDINGS].index(study.standing))


def _out_of_date(studies: Studies) -> list[str]:
    titles = [f"“{study.title}”" for study in studies if study.changed]
    if len(titles) > MOST_NAMED:
        titles = [f"{len(titles)} of the {len(studies)} studies, whose pages say how"]
    return [f"Out of date, as params.yaml has changed since: {listed(titles)}."] if titles else []


def _study_by_study(studies: Studies) -> tuple[str, list[str]]:
    if len(studies) == 1:
        return answer(studies[0].main), finding(studies[0].main)
    winners = [
        f"“{study.title}” ({leader.name})"
        for study in studies
        if (leader := study.main.leader) and study.main.verdicts[leader].outcome == "better"
    ]
    lead = "No method is clearly better than the baseline."
    if winners:
        lead = f"A method is clearly better than the baseline in {listed(winners)}."
    headline = f"A method helps in {len(winners) or 'none'} of {counted(len(studies), 'study')}"
    return headline, [lead, *(f"{study.title}. {finding(study.main)[0]}" for study in studies)]


def _roles(study: StudyResults) -> dict[str, Entry]:
    runs = study.main.baseline, papers.method(study), study.main.recommended, study.main.ceiling
    return {role: entry for role, entry in zip(ROLES, runs, strict=True) if entry}


def _link(study: StudyResults, to_reports: str = "") -> Cell:
    labels = study.aggregates.labels
    classes = f"{study.words[1]}: {' or '.join(labels)}" * (len(labels) == 2)
    marks = {"out of date": study.changed, "earlier release": not study.aggregates.cells_are_paired}
    notes = joined(study.lack, classes, study.about.caveat, *applying(marks))
    return Cell(study.subject, notes, link=to_reports + study.folder.name)


def _worst(study: StudyResults, entry: Entry, name: str = "") -> Cell:
    shown = Cell.of(figure := study.main.worst(entry), CELL)
    about = "≈" * bool(study.main.absent and figure.defined)
    return Cell(about + shown.text, joined(shown.detail, name, by=", "))


def _table(standing: str, studies: Studies) -> Table:
    roles = [role for role in ROLES if any(role in _roles(study) for study in studies)]

    def record(study: StudyResults) -> Record:
        main, found = study.main, {"Study": _link(study)} | dict.fromkeys([*roles, "Verdict"], "")
        for role, entry in _roles(study).items():
            found[role] = _worst(study, entry, entry.name * (entry is not main.baseline))
        if main.featured:
            found["Verdict"] = badge(main, main.featured, answer(main))
        return found

    notes = [STANDINGS[standing], "Figures are means over seeds and folds, with 95% intervals."]
    notes += ["A figure with ≈ rests on a forecast." * any(s.main.absent for s in studies)]
    title = f"{capitalised(plural(standing))}: accuracy in the worst cell (%)"
    return Table.of(title, map(record, studies), notes, stacks=True)


def _forecasts(studies: Studies, to_reports: str = "") -> Table:
    runs = [(study, study.main.recommended.name) for study in studies if study.main.recommended]
    rows = {_link(study, to_reports): Forecasts([(study, run)]) for study, run in runs}
    rows = {head: found for head, found in rows.items() if found.made}
    rows |= {Cell("All"): Forecasts(runs)} if len(rows) > 1 else {}
    title = "The recommended method's forecasts, held against the cells' test rows"
    return forecast_table(title, "Study", rows, folded=False)


def _figure(studies: Studies) -> Figure:
    """Each study's worst cell, under a run of each role."""
    picture = plots.drawing(1, width=5)
    axes, place = picture.subplots(), 0.0
    on_paper = {"facecolor": plots.PAPER, "edgecolor": "none", "pad": 0.5}
    write = partial(axes.text, 0, bbox=on_paper, zorder=2, in_layout=False)
    for standing, alike in groupby(studies, key=lambda study: study.standing):
        write(place + 0.15, capitalised(plural(standing)), fontweight="bold", fontsize=9)
        place += HEADING
        for study in alike:
            note, fill = (" (forecast)", "none") if study.main.absent else ("", "full")
            write(place, plots.label(study.subject, longest=56) + note, color=plots.SOFT)
            values = {role: 100 * study.main.worst(e).value for role, e in _roles(study).items()}
            ends = [value for role, value in values.items() if role != "Ceiling"]
            axes.plot(ends, [place + 0.3] * len(ends), color=plots.FRONT, linewidth=2, zorder=2)
            for role, value in values.items():
                axes.plot([value], [place + 0.3], fillstyle=fill, **ROLES[role])
            place += 1
    axes.set(xlim=(-1.5, 101.5), ylim=(place - 0.2, -0.4), yticks=[])
    axes.set_xlabel("Accuracy in the worst cell (%)")
    axes.spines["left"].set_visible(False)
    roles = [role for role in ROLES if any(role in _roles(study) for study in studies)]
    keys = [Line2D([], [], linestyle="", **ROLES[role]) for role in roles]
    layout: dict[str, Any] = {"ncols": 4, "columnspacing": 0.8, "handletextpad": 0, "fontsize": 9}
    picture.legend(keys, roles, loc="outside upper center", **layout)
    picture.set_figheight(0.85 + ROW * place)
    return picture


def outdated_pages(reports: Path, studies: Studies) -> dict[Path, str]:
    """The new text of each page beside `reports` whose excerpts differ from the results."""
    found = {}
    for pattern, up in {"README.md": "", "docs/*.md": "../"}.items():
        for page in sorted(reports.parent.glob(pattern)):
            if b"<!-- generated: " in page.read_bytes():
                fill = partial(_excerpt, page, studies, f"{up}{reports.name}/")
                if (fresh := _EXCERPT.sub(fill, text := page.read_text("utf-8"))) != text:
                    found[page] = fresh
    return found


def _excerpt(page: Path, every: Studies, to_reports: str, asked: re.Match[str]) -> str:
    (name, *words), studies = asked[2].split(), _lacking_a_cell(every)
    excerpts: dict[str, Callable[[], Table | str]] = {
        "advice": lambda: _advice(studies),
        "forecasts": lambda: _forecasts(studies, to_reports),
        "worst-cells": lambda: _worst_cells(studies, to_reports, words),
        "ita-checks": lambda: _ita_checks(studies),
        "papers": lambda: papers.verdicts_table(every),
        "waterbirds": lambda: papers.waterbirds_table(studies, to_reports),
    }
    if name not in excerpts:
        raise InputError(f"{page} asks for the excerpt {name}: choose from {', '.join(excerpts)}")
    if "<!-- generated: " in asked[0].removeprefix(asked[1]):
        raise InputError(f"{page}: end the excerpt {name} with <!-- /generated -->")
    found = excerpts[name]() or ""
    return f"{asked[1]}\n{found if isinstance(found, str) else markdown_table(found)}\n\n"


def _advice(studies: Studies) -> str:
    if not (found := advice(studies)):
        return "No study has measured the recommended method."
    headline, (lead, *rest) = found
    others = markdown_block(Bullets(rest + _out_of_date(studies)), {})
    return f"**{markdown(headline)}.** {markdown(lead)}\n\n{others}"


def _worst_cells(studies: Studies, to_reports: str, runs: list[str]) -> Table:
    """Of these runs, in the studies that have them all."""
    records = (
        {"Study": _link(s, to_reports)} | {Cell(run): _worst(s, s.main.runs[run]) for run in runs}
        for s in studies
        if s.main.runs.keys() >= set(runs)
    )
    note = "Accuracy in the worst cell (%): means over seeds and folds, with 95% intervals."
    return Table.of("", records, [note])


def _ita_checks(studies: Studies) -> Table:
    records = {}
    for study in (study for study in studies if study.context.ita):
        scales = {name: study.context.ita["scales"][name] for name in ("cielab", "lab8")}
        aucs = {f"AUC, {n}": f"{s['auc']:.3f}" if s.get("auc") else "" for n, s in scales.items()}
        lost = {f"No ITA, {n}": f"{s['undefined_share']:.1%}" for n, s in scales.items()}
        records[study.context.dataset] = {"Data": study.words[0]} | aucs | lost
    return Table.of("", records.values())
