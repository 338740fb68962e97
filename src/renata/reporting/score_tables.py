"""The tables that any contest has: the headline, every metric, and every group."""

from collections import defaultdict
from collections.abc import Sequence

from renata.evaluation.metrics import BY_GROUP, OVERALL, PARITY_GAPS, SOFT_GAPS
from renata.evaluation.verdicts import difference
from renata.reporting.blocks import Cell, Row, Table, cells
from renata.reporting.contest import Contest, Entry
from renata.reporting.words import THREE_GAPS, counted, heading, is_gain, listed, metric_name

PARITY_NOTE = (
    "DPD is the gap between groups in the positive rate, and EOP the gap in the true positive "
    "rate. EOD adds the gap in the false positive rate to EOP, and EOD max is the larger of the "
    "two. A soft gap uses scores in place of decisions."
)


def leading_metrics(contest: Contest) -> list[str]:
    if contest.is_cai:
        return ["acc", "acc_gap", *map(contest.measure, contest.alphas)]
    return list(dict.fromkeys([contest.quality, contest.gap, *THREE_GAPS]))


def paper_metrics(alphas: Sequence[float]) -> list[str]:
    """In the order of the paper's rows."""
    return [
        metric
        for quality, gain in [("acc", "cai"), ("auc", "cauci")]
        for metric in [quality, f"{quality}_gap", f"{quality}_min"]
        + [f"{gain}_{alpha:g}" for alpha in alphas]
    ]


def headline_table(contest: Contest, explained: bool = True) -> Table:
    metrics = list(dict.fromkeys([*leading_metrics(contest), "acc"]))
    references = [entry for entry in contest.entries if entry.is_reference]
    entries = [contest.baseline, *contest.ranked, *references]
    rows = []
    for entry in entries:
        found = contest.verdicts.get(entry)
        detail = found.detail if found and explained else ""
        verdict = Cell(found.outcome, detail, outcome=found.outcome) if found else Cell("")
        line = [entry.cell, *metric_cells(contest, entry, metrics), verdict]
        rows.append(Row(line, quiet=entry.is_reference))
    header = cells("Run", *map(heading, metrics), f"Verdict at α = {contest.alpha:g}")
    notes = [sample_note(contest), *remarks(contest, entries, metrics)]
    title = f"Each run against {contest.baseline.name}"
    return Table("headline", title, header, rows, notes, words=(0, len(header) - 1))


def metrics_table(contest: Contest, title: str = "Every metric", folded: bool = False) -> Table:
    metrics = [*paper_metrics(contest.alphas), "ap", *PARITY_GAPS, *SOFT_GAPS]
    rows = [row for rows in metric_rows(contest, contest.entries, metrics).values() for row in rows]
    header = [Cell("Metric"), *(entry.cell for entry in contest.entries)]
    notes = [sample_note(contest), PARITY_NOTE, *remarks(contest, contest.entries, metrics)]
    return Table("metrics", title, header, rows, notes, folded=folded)


def metric_rows(contest: Contest, entries: list[Entry], metrics: list[str]) -> dict[str, list[Row]]:
    """The paper's layout: metrics down and runs across, with a minimum's group under it."""
    columns = [metric_cells(contest, entry, metrics) for entry in entries]
    rows = {}
    for metric, *found in zip(metrics, *columns, strict=True):
        rows[metric] = [Row([Cell(heading(metric)), *found])]
        if metric.endswith("_min"):
            groups = [_worst_group(entry, metric.removesuffix("_min")) for entry in entries]
            rows[metric].append(Row(cells("in the group", *groups), continues=True))
    return rows


def _worst_group(entry: Entry, metric: str) -> str:
    is_tied = entry.card.figure(f"{metric}_gap").value == 0
    return "all" if is_tied else entry.card.worst_group(metric)


def differences_table(contest: Contest) -> list[Table]:
    """Paired differences from the baseline, or nothing if it has no rivals."""
    baseline, rivals = contest.baseline, contest.ranked
    rows = [
        Row(
            [Cell(heading(metric))]
            + [Cell.of(difference(e.card, baseline.card, metric), metric, True) for e in rivals]
        )
        for metric in OVERALL
    ]
    header = [Cell("Metric"), *(entry.cell for entry in rivals)]
    title = f"Paired differences from {baseline.name}"
    table = Table("differences", title, header, rows, [sample_note(contest)], folded=True)
    return [table] if rivals else []


def groups_table(contest: Contest, entries: list[Entry], folded: bool = False) -> Table:
    rows = [
        Row(
            [
                Cell(entry.name, run=entry.name),
                Cell(group, counted(sum(counts), "row")),
                *(Cell.of(entry.card.figure(metric, group), metric) for metric in BY_GROUP),
            ]
        )
        for entry in entries
        for group, counts in entry.card.cells.items()
    ]
    header = cells("Run", "Group", *map(heading, BY_GROUP))
    notes = [sample_note(contest), "TPR and TNR are the accuracies in a group's two cells."]
    return Table("groups", "Each group", header, rows, notes, words=(0, 1), folded=folded)


def metric_cells(contest: Contest, entry: Entry, metrics: list[str]) -> list[Cell]:
    figures = contest.figures(entry)
    return [
        Cell.of(figures[metric], metric, is_gain(metric)) if metric in figures else Cell("")
        for metric in metrics
    ]


def sample_note(contest: Contest) -> str:
    card = contest.baseline.card
    rows = counted(card.n_test, "test row")
    if card.seeds == 1:
        return f"On {rows}. The 95% intervals cover test sampling only, and not retraining."
    covered = "test sampling and seed variation"
    return f"Means over {card.seeds} seeds on {rows}, with 95% intervals that cover {covered}."


def remarks(contest: Contest, entries: list[Entry], metrics: list[str]) -> list[str]:
    """Why a figure is undefined, and what is odd about a model."""
    undefined: dict[str, dict[str, None]] = defaultdict(dict)
    odd: dict[str, list[str]] = defaultdict(list)
    for entry in entries:
        for metric, figure in contest.figures(entry).items():
            if metric in metrics and not figure.defined:
                undefined[figure.reason][metric_name(metric)] = None
        for note in [] if entry.is_reference else entry.card.notes:
            odd[note].append(entry.name)
        if not (entry.ranks_people or entry.is_reference):
            odd["it gives no ranking, so its AP and AUC are low by construction"].append(entry.name)
    return [f"Undefined, as {reason}: {listed(names)}." for reason, names in undefined.items()] + [
        f"Note on {listed(names)}: {note}." for note, names in odd.items()
    ]
