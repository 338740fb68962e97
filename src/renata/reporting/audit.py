"""An audit of any models' predictions, for a terminal and as a page."""

from collections.abc import Sequence

from renata.evaluation.audit import Audit
from renata.reporting.blocks import Block, Bullets, Page, Section
from renata.reporting.contest import Contest, Entry
from renata.reporting.finding import finding
from renata.reporting.render import html_page
from renata.reporting.score_tables import (
    differences_table,
    groups_table,
    headline_table,
    metrics_table,
)
from renata.reporting.slider import slider
from renata.reporting.text import paragraph, text_table
from renata.reporting.words import counted


def audit_text(result: Audit, remarks: Sequence[str] = ()) -> str:
    """`remarks` say what the caller did to the rows, such as how many it left out."""
    contest, models = _contest(result)
    tables = [
        metrics_table(contest),
        *differences_table(contest),
        groups_table(contest, models),
    ]
    verdicts = [
        paragraph(f"{entry.name} against {result.baseline}: {found.outcome} ({found.detail}).")
        for entry, found in contest.verdicts.items()
        if not entry.is_reference
    ]
    parts = ["\n".join(map(paragraph, remarks)), *map(text_table, tables), "\n".join(verdicts)]
    return "\n\n".join(filter(None, [*parts, paragraph(" ".join(finding(contest)))]))


def audit_page(result: Audit, remarks: Sequence[str] = ()) -> str:
    """One HTML file that needs no others."""
    contest, models = _contest(result)
    card = contest.baseline.card
    results: list[Block] = [headline_table(contest), *slider(contest)]
    details: list[Block] = [metrics_table(contest, "Overall")]
    sections = [
        Section("Results", [Bullets([*remarks]), *results] if remarks else results),
        Section("Every metric", [*details, *differences_table(contest)]),
        Section("Groups", [groups_table(contest, models)]),
    ]
    subtitle = (
        f"{counted(len(models), 'model')} on {counted(card.n_test, 'row')} in "
        f"{counted(len(card.groups), 'group')}. Comparisons with {result.baseline} are paired."
    )
    return html_page(Page("Audit", subtitle, finding(contest), sections))


def _contest(result: Audit) -> tuple[Contest, list[Entry]]:
    models = [Entry(name, card) for name, card in result.models.items()]
    constant = Entry("constant", result.constant, caveats=("reference",), is_reference=True)
    return Contest([*models, constant], result.alphas), models
