"""An audit of any models' predictions, for a terminal and as a page."""

from renata.evaluation.audit import SMALL_GROUP, Audit, GapEnds
from renata.reporting.blocks import Block, Bullets, Cell, Page, Row, Section, Table, cells
from renata.reporting.contest import Contest, Entry
from renata.reporting.finding import finding
from renata.reporting.render import html_page
from renata.reporting.slider import slider
from renata.reporting.tables import (
    differences_table,
    groups_table,
    headline_table,
    metrics_table,
)
from renata.reporting.text import paragraph, text_table
from renata.reporting.words import counted, heading, listed, metric_name

GAPS_TITLE = "Each gap's two groups"


def audit_text(result: Audit) -> str:
    contest, models = _contest(result)
    tables = [
        metrics_table(contest),
        *differences_table(contest),
        groups_table(contest, models),
        _gaps_table(result),
    ]
    verdicts = [
        paragraph(f"{entry.name} against {result.baseline}: {Cell(found.outcome, found.detail)}.")
        for entry, found in contest.verdicts.items()
        if not entry.is_reference
    ]
    parts = ["\n".join(map(paragraph, result.remarks)), *map(text_table, tables)]
    conclusion = paragraph(" ".join(_finding(result, contest)))
    return "\n\n".join(filter(None, [*parts, "\n".join(verdicts), conclusion]))


def audit_page(result: Audit) -> str:
    """One HTML file that needs no others."""
    contest, models = _contest(result)
    card = contest.baseline.card
    results: list[Block] = [headline_table(contest), *slider(contest)]
    details: list[Block] = [metrics_table(contest, "Overall")]
    sections = [
        Section("Results", [Bullets(result.remarks), *results]),
        Section("Every metric", [*details, *differences_table(contest)]),
        Section("Groups", [groups_table(contest, models), _gaps_table(result)]),
    ]
    subtitle = (
        f"{counted(len(models), 'model')} on {counted(card.n_test, 'row')} in "
        f"{counted(len(card.groups), 'group')}. Comparisons with {result.baseline} are paired."
    )
    return html_page(Page("Audit", subtitle, _finding(result, contest), sections))


def _contest(result: Audit) -> tuple[Contest, list[Entry]]:
    models = [Entry(name, card) for name, card in result.models.items()]
    constant = Entry(
        "constant", result.constant, caveats=("reference",), is_reference=True, ranks_people=False
    )
    return Contest([*models, constant], result.alphas), models


def _finding(result: Audit, contest: Contest) -> list[str]:
    if not result.larger_groups:
        return finding(contest)
    small = [f"{g} ({counted(n, 'row')})" for g, n in result.sizes.items() if n < SMALL_GROUP]
    named = listed(small) if len(small) <= 5 else f"{len(small)} groups"
    caveat = (
        f"This counts {named}, too few rows for a steady rate. “{GAPS_TITLE}” also gives every gap "
        "among the larger groups."
    )
    return [*finding(contest), caveat]


def _gaps_table(result: Audit) -> Table:
    def groups(ends: GapEnds) -> list[Cell]:
        return [Cell(g, counted(result.sizes[g], "row")) for g in (ends.lowest, ends.highest)]

    rows = []
    for name, gaps in result.gaps.items():
        cards = [*filter(None, [result.models[name], result.larger_groups.get(name)])]
        for gap, found in gaps.items():
            figures = [Cell.of(card.figure(gap), gap) for card in cards]
            between = [[Cell(metric_name(e.rate)), *groups(e)] for e in found] or [
                cells("", "", "")
            ]
            rows.append(Row([Cell(name, run=name), Cell(heading(gap)), *between[0], *figures]))
            for more in between[1:]:
                rows.append(
                    Row([*cells("", ""), *more, *cells(*[""] * len(cards))], continues=True)
                )
    header = cells("Run", "Gap", "In", "Lowest", "Highest", "All groups")
    if result.larger_groups:
        header.append(Cell(f"Groups of {SMALL_GROUP} rows or more"))
    return Table("gaps", GAPS_TITLE, header, rows, words=(0, 1, 2, 3, 4))
