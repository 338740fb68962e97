"""What the intervals say about the GroupMixNorm paper's claim, and about its rivals' reach."""

from renata.evaluation.aggregates import Candidate
from renata.evaluation.differences import difference
from renata.evaluation.intervals import Figure
from renata.evaluation.scoring import Scorecard
from renata.phrases import listed
from renata.reporting.blocks import Cell, Row, Table, cells
from renata.reporting.contest import Entry
from renata.reporting.study import MAIN, StudyResults
from renata.reporting.tables import sample_note
from renata.reporting.words import THREE_GAPS, THREE_SOFT_GAPS, change, metric_name, number


def claimants(study: StudyResults) -> list[Entry]:
    runs = study.aggregates.runs
    mixers = [entry for entry in study.main.entries if runs[entry.name].method == "groupmixnorm"]
    return mixers if study.is_tradeoff else []


def claim(study: StudyResults, entry: Entry) -> str:
    """The claim's standing for one run. The first run's sentence also states it."""
    decisions, scores = (_standing(study, entry, gaps) for gaps in (THREE_GAPS, THREE_SOFT_GAPS))
    stated = "The GroupMixNorm paper claims to be fairer on all three gaps at little cost in AP. "
    return (stated if entry is claimants(study)[0] else "") + (
        f"For {entry} against {study.main.baseline.name}, that {decisions} on decisions, and "
        f"{scores} on scores."
    )


def evidence(study: StudyResults, entry: Entry) -> list[str]:
    """What the claim's standing rests on."""
    baseline, little = study.main.baseline.card, study.aggregates.selection["ap_within"]

    def moves(gaps: tuple[str, ...]) -> str:
        changes = {gap: difference(entry.card, baseline, gap) for gap in gaps}
        return listed(
            f"{metric_name(gap)} {_direction(by)} ({change(by, gap)})"
            for gap, by in changes.items()
        )

    ap = difference(entry.card, baseline, "ap")
    cost = (
        "within" if ap.low >= -little else "beyond" if ap.high < -little else "not clearly within"
    )
    return [
        f"On decisions, {moves(THREE_GAPS)}.",
        f"On scores, {moves(THREE_SOFT_GAPS)}.",
        f"The cost in AP is {cost} the {little:g} that counts as little ({change(ap, 'ap')}).",
        _against_rivals(study, entry),
    ]


def _standing(study: StudyResults, entry: Entry, metrics: tuple[str, ...]) -> str:
    baseline, little = study.main.baseline.card, study.aggregates.selection["ap_within"]
    ap, *gaps = (difference(entry.card, baseline, metric) for metric in ("ap", *metrics))
    if all(gap.high < 0 for gap in gaps) and ap.low >= -little:
        return "holds"
    if any(gap.low > 0 for gap in gaps) or ap.high < -little:
        return "does not hold"
    return "holds only in part" if any(gap.high < 0 for gap in gaps) else "is not supported"


def _direction(by: Figure) -> str:
    if not by.defined:
        return "is unknown"
    return "falls" if by.high < 0 else "rises" if by.low > 0 else "does not clearly change"


def _against_rivals(study: StudyResults, entry: Entry) -> str:
    """The paper also claims to be fairer than the other methods."""
    little = study.aggregates.selection["ap_within"]
    least_ap = study.main.baseline.card.figure("ap").value - little
    rivals = [e for e in study.main.ranked if e is not entry and not e.card.collapse]
    rivals = [e for e in rivals if e.card.figure("ap").value >= least_ap]
    fairer = {
        gap: [e.name for e in rivals if difference(e.card, entry.card, gap).high < 0]
        for gap in THREE_GAPS
    }
    found = [f"on {metric_name(gap)}, {listed(names)}" for gap, names in fairer.items() if names]
    among = f"Among the selected settings whose AP is within {little:g} of the baseline's"
    if not found:
        return f"{among}, none is clearly fairer than {entry.name} on any of the three."
    return f"{among}, these are clearly fairer than {entry.name}: {'; '.join(found)}."


def halving_table(study: StudyResults) -> list[Table]:
    """Does each method's strongest setting, its last, at least halve the gap that it aims at?"""
    aims = {name: run.aims_at for name, run in study.aggregates.runs.items() if run.aims_at}
    if not (study.is_tradeoff and aims):
        return []
    baseline = study.main.baseline.card
    rows = [_halving_row(study.settings(run), baseline, gap) for run, gap in aims.items()]
    header = cells(
        "Strongest setting", "Aims at", "Baseline's", "Its own", "Change in AP", "Halved"
    )
    title = "Does the strongest setting halve the gap that it aims at?"
    return [Table("halving", title, header, rows, [sample_note(study.main)], words=(0, 1, 5))]


def _halving_row(sweep: list[Candidate], baseline: Scorecard, gap: str) -> Row:
    strongest, card = sweep[-1], sweep[-1].tests[MAIN]
    return Row(
        [
            Cell(strongest.run, strongest.setting, run=strongest.run),
            Cell(metric_name(gap)),
            *(Cell.of(each.figure(gap), gap) for each in (baseline, card)),
            Cell.of(difference(card, baseline, "ap"), "ap", signed=True),
            Cell(*_halved(sweep, baseline, gap)),
        ]
    )


def _by_group(card: Scorecard, baseline: Scorecard, rate: str) -> str:
    name = "true positive rate" if rate == "tpr" else "share of positive decisions"
    moves = [
        f"from {baseline.figure(rate, group).value:.2f} to {card.figure(rate, group).value:.2f} "
        f"for {group}"
        for group in (baseline.worst_group(rate), card.worst_group(rate))
    ]
    return f"the {name} goes {listed(moves)}"


def _halved(sweep: list[Candidate], baseline: Scorecard, gap: str) -> tuple[str, str]:
    """Yes or no, by the means, with how sure that is or what the sweep shows instead."""
    card, start = sweep[-1].tests[MAIN], baseline.figure(gap).value
    above_half = (card.estimate(gap) - 0.5 * baseline.estimate(gap)).figure()
    if not above_half.defined or start == 0:
        return "undefined", above_half.reason or "the baseline has no gap"
    left = f"{card.figure(gap).value / start:.0%} is left"
    if card.collapse:
        outcome = "only by collapsing" if above_half.value <= 0 else "no"
        return outcome, f"{left}; it {card.collapse}"
    if above_half.value <= 0:
        return "yes", left + ("" if above_half.high < 0 else "; the interval allows over half")
    rate = "positive_rate" if gap.startswith("dpd") else "tpr"
    if card.worst_group(rate) != baseline.worst_group(rate):
        return "no", f"{left}; it overshoots: {_by_group(card, baseline, rate)}"
    least = min(sweep, key=lambda candidate: candidate.tests[MAIN].figure(gap).value)
    if least is not sweep[-1]:
        value = number(least.tests[MAIN].figure(gap).value, gap)
        return (
            "no",
            f"{left}; more strength does not help: it is least, {value}, at {least.setting}",
        )
    if above_half.low <= 0:
        return "no", f"{left}; the interval allows half"
    if difference(card, baseline, gap).high < 0:
        return "no", f"{left}; it is still falling where the range ends"
    return "no", f"{left}; it does not clearly fall"
