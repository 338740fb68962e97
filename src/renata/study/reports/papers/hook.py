"""The one way in which the papers enter a report."""

from collections.abc import Iterator

from renata.evaluation.verdicts import difference
from renata.phrases import listed
from renata.reporting.blocks import Block, Bullets
from renata.reporting.leaderboard import Entry
from renata.reporting.words import THREE_GAPS, THREE_SOFT_GAPS, change, joined, metric_name, number
from renata.study.reports.papers.claims import MIXER
from renata.study.reports.papers.page import (
    departures,
    findings_page,
    our_size,
    our_training,
    repeats,
    stands_in,
    verdicts_table,
)
from renata.study.reports.papers.published import experiments
from renata.study.reports.papers.waterbirds import beside_crm, waterbirds_table
from renata.study.reports.study import MAIN, StudyResults

__all__ = [
    "beside_crm",
    "finding",
    "findings_page",
    "method",
    "place",
    "printed",
    "sections",
    "verdicts_table",
    "waterbirds_table",
]

FULLEST_FIRST = ("renata_filter", "renata", "ad")  # of RENATA's methods, whatever their results
FFB = "In the FFB benchmark, a plain MLP has an AP of 0.785, a DPD of 0.167 and an EOD of 0.142."


def method(study: StudyResults) -> Entry | None:
    """The run that the overview shows as the paper's method."""
    return next((study.main.runs[run] for run in FULLEST_FIRST if run in study.main.runs), None)


def place(study: StudyResults) -> tuple[int, bool]:
    """In the document: by the papers' order, each repeat before its stand-ins, then the rest."""
    places = [(n, False) for n, theirs in enumerate(experiments()) if repeats(study, theirs)]
    places += [(n, True) for n, theirs in enumerate(experiments()) if stands_in(study, theirs)]
    return min(places, default=(len(experiments()), False))


def printed(study: StudyResults, test: str) -> tuple[dict[tuple[str, str], str], list[str]]:
    """The published figures to stand under ours, by run and metric, and notes on them."""
    tables = [e for e in experiments() if e.printed and e.test_set == test and repeats(study, e)]
    if not tables:
        return {}, []
    figures = {
        (run, metric): "†" * (metric in table.corrected.get(run, {}))
        + number(table.value(run, metric), metric, extra_digits=1)
        for table in tables
        for run, metrics in table.printed.items()
        for metric in metrics
    }
    source = f"Table{'s' * (len(tables) > 1)} {listed(str(table.number) for table in tables)}"
    return figures, [
        f"The published figures are from {source} of Paul et al. (2020): {tables[0].size}.",
        f"Ours: {our_training(study)}.",
        "† Corrected from the figures printed beside it." * any(t.corrected for t in tables),
    ]


def finding(study: StudyResults) -> list[str]:
    """Whether GroupMixNorm's claim holds, for each run of it in a trade-off study."""
    said = [
        f"For {entry} against {study.main.baseline.name}, that {_holds(study, entry, THREE_GAPS)} "
        f"on decisions, and {_holds(study, entry, THREE_SOFT_GAPS)} on scores."
        for entry in _mixers(study)
    ]
    stated = "The GroupMixNorm paper claims to be fairer on all three gaps at little cost in AP. "
    return [stated + first for first in said[:1]] + said[1:]


def sections(study: StudyResults) -> dict[str, list[Block]]:
    """For the study's page, by their titles."""
    claims: list[Block] = []
    for entry, said in zip(_mixers(study), finding(study), strict=True):
        claims += [said, Bullets([*_evidence(study, entry)])]
    return {"GroupMixNorm's claim": claims, "Beside the paper": [Bullets(_sizes(study))]}


def _mixers(study: StudyResults) -> list[Entry]:
    runs = study.aggregates.runs
    return [e for e in study.trained if study.is_tradeoff and runs[e.name].method == MIXER]


def _holds(study: StudyResults, entry: Entry, metrics: tuple[str, ...]) -> str:
    little = study.aggregates.selection["ap_within"]
    ap, *gaps = (study.main.change(entry, metric) for metric in ("ap", *metrics))
    if all(gap.high < 0 for gap in gaps) and ap.low >= -little:
        return "holds"
    if any(gap.low > 0 for gap in gaps) or ap.high < -little:
        return "does not hold"
    return "holds only in part" if any(gap.high < 0 for gap in gaps) else "is not supported"


def _evidence(study: StudyResults, entry: Entry) -> Iterator[str]:
    main, little = study.main, study.aggregates.selection["ap_within"]
    yield "The change in each gap is in the table of differences from the baseline."
    ap = main.change(entry, "ap")
    cost = (
        "within" if ap.low >= -little else "beyond" if ap.high < -little else "not clearly within"
    )
    yield f"The cost in AP is {cost} the {little:g} that counts as little ({change(ap, 'ap')})."
    # The paper also claims to be fairer than the other methods.
    least = main.baseline.card.figure("ap").value - little
    rivals = [e for e in main.ranked if e.card.figure("ap").value >= least and not e.card.collapse]
    fairer = [
        f"on {metric_name(gap)}, {listed(names)}"
        for gap in THREE_GAPS
        if (names := [e.name for e in rivals if difference(e.card, entry.card, gap).high < 0])
    ]
    among = f"Among the selected settings whose AP is within {little:g} of the baseline's"
    if fairer:
        yield f"{among}, these are clearly fairer than {entry.name}: {joined(*fairer)}."
    else:
        yield f"{among}, none is clearly fairer than {entry.name} on any of the three."


def _sizes(study: StudyResults) -> list[str]:
    """Of the study and of the experiment that it repeats, or else of the nearest."""
    same = [e for e in experiments() if repeats(study, e)]
    nearest = [e for e in experiments() if e.test_set == MAIN and stands_in(study, e)]
    if not (theirs := next(iter(same + nearest), None)):
        return []
    opening = "" if same else "The nearest experiment, on other data, is "
    size = f"{opening}{theirs.paper}'s {theirs.name} ({theirs.subject}): {theirs.size}."
    is_ffbs = theirs.name == "Figure 3" and study.context.protected == ["sex"]
    return [our_size(study), size, *[FFB] * is_ffbs, *departures(study)]
