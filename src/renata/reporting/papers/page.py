"""Each claim beside our figure for it, in one table per experiment of the papers."""

import math
from collections import Counter
from collections.abc import Sequence

from renata.reporting.blocks import Bullets, Cell, Page, Row, Section, Table, cells
from renata.reporting.contest import Contest
from renata.reporting.papers.claim import UNTESTED, Claim
from renata.reporting.papers.groupmixnorm_claims import paper_figures
from renata.reporting.papers.remarks import remarks
from renata.reporting.papers.renata_claims import claims_of
from renata.reporting.papers.sizes import our_size, repeats, table_size
from renata.reporting.published import paper_tables
from renata.reporting.study import StudyResults
from renata.reporting.words import counted, listed, number

HEADER = cells("Claim", "Paper", "Ours", "Verdict")
RULES = [
    "Reproduced: our 95% interval shows the effect. A remark says if it is clearly smaller or "
    "larger than the paper's.",
    "Not reproduced: the interval does not show the effect, and rules out either the paper's "
    "figure or any effect in that direction.",
    "Inconclusive: the interval allows both the claim and no effect, or one of the runs gives "
    "everyone the same answer, and so has no gap to compare.",
    "Not tested at this size: no committed report has these runs on this data.",
    "Each verdict holds at the size given under its table. A smaller study cannot refute a larger "
    "one, and the intervals are not corrected for the number of claims.",
]


def findings_page(studies: Sequence[StudyResults]) -> Page | None:
    """None if no study repeats an experiment of the papers."""
    renata, groupmixnorm = _renata_tables(studies), _groupmixnorm_tables(studies)
    verdicts = Counter(row.cells[-1].text for table in renata + groupmixnorm for row in table.rows)
    if set(verdicts) == {UNTESTED}:
        return None
    tally = listed(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    return Page(
        title="The papers' claims",
        subtitle="Each comparison that RENATA and GroupMixNorm draw from their experiments, beside "
        "our figure for it. Accuracy and CAI are in points, and all else is a fraction.",
        finding=[f"Of {counted(verdicts.total(), 'comparison')} in the two papers: {tally}."],
        sections=[
            Section("RENATA", [*renata]),
            Section("GroupMixNorm", [*groupmixnorm]),
            Section("In the papers themselves", [remarks()]),
            Section("How to read a verdict", [Bullets(RULES)]),
        ],
        has_overview=True,
    )


def _renata_tables(studies: Sequence[StudyResults]) -> list[Table]:
    tables = []
    for paper in paper_tables().values():
        ours = [
            (study, study.contests[paper.test_set])
            for study in studies
            if paper.number in study.context.paper_tables and paper.test_set in study.contests
        ]
        title = f"Table {paper.number}: {paper.subject}"
        tables += _tables(title, table_size(paper), claims_of(paper), ours)
    return tables


def _groupmixnorm_tables(studies: Sequence[StudyResults]) -> list[Table]:
    tables = []
    for paper in paper_figures():
        ours = [(study, study.main) for study in studies if repeats(study, paper)]
        tables += _tables(f"Figure {paper.number}: {paper.subject}", paper.size, paper.claims, ours)
    return tables


def _tables(
    title: str, size: str, claims: list[Claim], ours: list[tuple[StudyResults, Contest]]
) -> list[Table]:
    """One for each of our studies of this experiment, or a folded one if there is none."""
    theirs = f"The paper: {size}."
    if not ours:
        rows = [_row(claim, None) for claim in claims]
        return [Table("claims", f"{title} (not run)", HEADER, rows, [theirs], (0, 3), folded=True)]
    return [
        Table(
            "claims",
            title,
            [*HEADER[:2], Cell(study.name, link=f"../{study.folder.name}"), HEADER[3]],
            [_row(claim, contest) for claim in claims],
            [theirs, our_size(study, contest), *_selected(study, claims)],
            words=(0, 3),
        )
        for study, contest in ours
    ]


def _row(claim: Claim, contest: Contest | None) -> Row:
    cards = {entry.name: entry.card for entry in contest.entries} if contest else {}
    is_signed = len(claim.runs) > 1
    theirs = "drawn" if math.isnan(claim.theirs) else number(claim.theirs, claim.metric, is_signed)
    start = [Cell(claim.text, claim.measure), Cell(theirs)]
    if not cards.keys() >= set(claim.runs):
        return Row([*start, Cell(""), Cell(UNTESTED, outcome=UNTESTED)])
    ours = claim.figure(*(cards[run] for run in claim.runs))
    verdict, remark = claim.standing(ours)
    if collapsed := [run for run in claim.runs if cards[run].constant]:
        verdict, remark = "inconclusive", f"everyone gets the same answer from {listed(collapsed)}"
    ending = Cell(verdict, remark, outcome=verdict)
    return Row([*start, Cell.of(ours, claim.metric, is_signed), ending])


def _selected(study: StudyResults, claims: list[Claim]) -> list[str]:
    named = {run for claim in claims for run in claim.runs}
    swept = [e for e in study.main.entries if e.name in named and len(study.settings(e.name)) > 1]
    choices = [f"{entry.name} ({entry.setting})" for entry in swept]
    return [f"Selected on validation data: {listed(choices)}."] if choices else []
