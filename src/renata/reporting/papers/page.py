"""Each claim beside our figure for it, in one table per experiment of the papers."""

import math
from collections import Counter
from collections.abc import Sequence

from renata.reporting.blocks import Bullets, Cell, Page, Row, Section, Table, cells
from renata.reporting.contest import Contest
from renata.reporting.papers.claims import UNTESTED, Claim, claims_of, paper_figures
from renata.reporting.papers.published import paper_tables
from renata.reporting.papers.tables import our_size, repeats, table_size
from renata.reporting.study import StudyResults
from renata.reporting.words import counted, listed, metric_name, number

HEADER = cells("Claim", "Paper", "Ours", "Verdict")
RULES = [
    "Reproduced: our 95% interval shows the effect. A remark says if it is clearly smaller or "
    "larger than the paper's.",
    "Not reproduced: the interval does not show the effect, and rules out either the paper's "
    "figure or any effect in that direction.",
    "Inconclusive: the interval allows both the claim and no effect, or one of the runs has "
    "collapsed, and so has no gap to compare.",
    "Not tested at this size: no committed report has these runs on this data.",
    "A claim is judged by the paper's own measure. A study's page judges each run by its cells.",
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
    if collapsed := [run for run in claim.runs if cards[run].collapse]:
        verdict, remark = "inconclusive", f"{listed(collapsed)} collapsed"
    ending = Cell(verdict, remark, outcome=verdict)
    return Row([*start, Cell.of(ours, claim.metric, is_signed), ending])


def _selected(study: StudyResults, claims: list[Claim]) -> list[str]:
    named = {run for claim in claims for run in claim.runs}
    swept = [e for e in study.main.entries if e.name in named and len(study.settings(e.name)) > 1]
    choices = [f"{entry.name} ({entry.setting})" for entry in swept]
    return [f"Selected on validation data: {listed(choices)}."] if choices else []


CHECKED, INFERRED = "checked", "inference"


def remarks() -> Table:
    found = [
        (
            "The ITA scale",
            INFERRED,
            "RENATA names CIELab, but its cutoffs of 28 and 19 fit OpenCV's 8-bit Lab values left "
            "unscaled. Only that scale gives about its share of dark faces in CelebA. Our versions "
            "of its studies use it, as lab8.",
        ),
        (
            "OSMI's excluded cell",
            INFERRED,
            "RENATA says that it excludes the smallest cell, and names the treated one. Its test "
            "cells of 87 and 113 people fit the untreated cells, so we exclude those.",
        ),
        (
            "OSMI's intervals",
            INFERRED,
            "In Tables 1 and 2, the margin of a gap equals the difference of the two groups' "
            "margins. They should add in quadrature: 0.87 is printed where 9.9 is right.",
        ),
        ("Misprints in CAI and CAUCI", CHECKED, _misprints()),
        (
            "Two more misprints",
            INFERRED,
            "RENATA's appendix trains on 24,000 older dark-skinned faces, which is the cell that "
            "it excludes: we read light. GroupMixNorm's range for RNF starts at 0.05, above its "
            "other values: we read 0.005.",
        ),
        ("CAI rewards a collapsed model", CHECKED, _collapse()),
    ]
    rows = [Row([Cell(topic, basis), Cell(text)]) for topic, basis, text in found]
    notes = [
        "Checked means that it follows from the printed figures. An inference is our best reading "
        "of them, which the authors have not confirmed."
    ]
    title = "What the papers' own figures show"
    return Table("remarks", title, cells("Topic", "Finding"), rows, notes, words=(0, 1))


def _misprints() -> str:
    wrong = [
        f"{run}'s {metric_name(metric)} in Table {table.number} is printed as "
        f"{number(table.printed[run][metric], metric, extra_digits=1)} and should be "
        f"{number(value, metric, extra_digits=1)}"
        for table in paper_tables().values()
        for run, corrected in table.corrected.items()
        for metric, value in corrected.items()
    ]
    return f"These do not follow from the figures beside them: {listed(wrong)}."


def _collapse() -> str:
    table = paper_tables()[9]
    accuracy, gain = (
        number(table.value("cat", metric), metric, extra_digits=1) for metric in ("acc", "cai_0.75")
    )
    return (
        f"A model that guesses has no gap. In Table 9, cat is at chance, with {accuracy}% "
        f"accuracy, and still has a CAI of +{gain} points at α = 0.75. So our reports list a "
        "constant model, and no study's verdict rests on CAI."
    )
