"""The tables of a report: those that any contest has, then those of a study alone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from renata.evaluation.aggregates import CONSTANT
from renata.evaluation.differences import difference
from renata.evaluation.metrics import (
    CELL,
    FORECAST,
    MISSING_CELL,
    OVERALL,
)
from renata.evaluation.scoring import CellName, Scorecard
from renata.evaluation.verdicts import Verdict
from renata.phrases import listed
from renata.reporting.blocks import Cell, Row, Table, cells
from renata.reporting.contest import COLLAPSED, MEASURED_MIN, Contest, Entry
from renata.reporting.finding import payers
from renata.reporting.study import MAIN, ONE_GAN, StudyResults
from renata.reporting.words import (
    THREE_GAPS,
    cell_name,
    counted,
    heading,
    is_gain,
    metric_name,
    number,
)

CELLS_ACROSS = 6


def leading_metrics(contest: Contest) -> list[str]:
    if contest.absent:
        return [MEASURED_MIN, FORECAST]
    cells = ["cell_min", *[MISSING_CELL] * (MISSING_CELL in contest.figures(contest.baseline))]
    terms = [contest.quality, contest.gap, *([] if contest.is_cai else [*THREE_GAPS, "acc"])]
    ordered = [*cells, "cell_mean", *terms] if contest.on_cells else [*terms, *cells]
    return list(dict.fromkeys(ordered))


def headline_table(contest: Contest, is_brief: bool = False) -> Table:
    """A brief one fits a terminal: it has the study's own gap alone, and explains no verdict."""
    metrics, entries = leading_metrics(contest), in_order(contest)
    if contest.has_equal_cells:
        metrics = [m for m in metrics if m != "acc" or "cell_mean" not in metrics]
    if is_brief:
        metrics = [m for m in metrics if m not in THREE_GAPS or m == contest.gap]
    elif not (contest.is_cai or contest.on_cells):
        metrics += [contest.measure(contest.alpha)]
    names_worst = is_brief or contest.is_cai  # a trade-off's three gaps leave no room
    rows = []
    for entry in entries:
        worst = entry.card.worst_measured_cell() if contest.absent else entry.card.worst_cell()
        line = metric_cells(contest, entry, metrics)
        line += [Cell(cell_name(worst) if worst else "")] * names_worst
        verdict = _verdict_cell(contest, entry, not is_brief)
        head = entry.cell if is_brief else described(entry)
        rows.append(Row([head, verdict, *line], quiet=entry.is_reference))
    header = cells("Run", "Verdict", *map(heading, metrics), *["Which is worst"] * names_worst)
    notes = [sample_note(contest), *_cell_notes(contest), *remarks(contest, entries, metrics)]
    title = f"Each run against {contest.baseline.name}"
    return Table("headline", title, header, rows, notes, (0, 1, 2 + len(metrics)), stacks=True)


def described(entry: Entry) -> Cell:
    """A run with what it is. The pages' tags and limits give the caveats that this leaves out."""
    if not entry.description:
        return entry.cell
    caveats = () if entry.is_reference else [c for c in entry.caveats if c != ONE_GAN]
    cell = replace(entry, caveats=(*caveats,)).cell
    return replace(cell, detail="; ".join(filter(None, [entry.description, cell.detail])))


def in_order(contest: Contest) -> list[Entry]:
    references = [entry for entry in contest.entries if entry.is_reference]
    return [contest.baseline, *contest.ranked, *references]


def _verdict_cell(contest: Contest, entry: Entry, explained: bool) -> Cell:
    if not (found := contest.verdicts.get(entry)):
        return Cell("")
    if entry.is_reference:
        return Cell("not ranked")
    is_plain = contest.on_cells and found.outcome == "better" and "though" not in found.detail
    details = [] if is_plain else [found.detail]
    if (paying := payers(found)) and not entry.card.collapse:
        details += [f"who pays: {paying}"]
    return badge(contest, found, "; ".join(filter(None, details)) if explained else "")


def badge(contest: Contest, found: Verdict, detail: str) -> Cell:
    """Where a cell has no rows, the advice rests on a forecast, and there is no verdict."""
    text = "forecast only" if contest.absent and found.outcome == "undefined" else found.outcome
    return Cell(text, detail, outcome=text)


def _cell_notes(contest: Contest) -> list[str]:
    notes = ["A cell is one label in one group, and its figure is the accuracy there."]
    if contest.absent:
        absent = listed(map(cell_name, contest.absent))
        return [*notes, f"No row of {absent} was tested: a forecast is not a measurement."]
    if contest.rotates:
        mean = f"Figures are means over {len(contest.baseline.card.folds)} folds"
        return [*notes, f"{mean}, each without one cell. The cell named is the worst of any fold."]
    if contest.baseline.card.seeds > 1:
        notes += ["Each seed counts with its own worst cell. A cell named is worst on average."]
    if len(contest.missing) == 1:
        notes += [f"The missing cell is {cell_name(contest.missing[0])}."]
    elif contest.missing:
        notes += [f"The missing cell is the mean of {listed(map(cell_name, contest.missing))}."]
    return notes


def paper_metrics(alphas: Sequence[float]) -> list[str]:
    """In the order of the paper's rows."""
    return [
        metric
        for quality, gain in [("acc", "cai"), ("auc", "cauci")]
        for metric in [quality, f"{quality}_gap", f"{quality}_min"]
        + [f"{gain}_{alpha:g}" for alpha in alphas]
    ]


def differences_table(contest: Contest) -> list[Table]:
    """Paired differences from the baseline, or nothing if it has no rivals."""
    baseline, rivals = contest.baseline, contest.ranked
    rows = [
        Row(
            [Cell(heading(metric))]
            + [Cell.of(difference(e.card, baseline.card, metric), metric, True) for e in rivals]
        )
        for metric in contest.applicable(OVERALL)
    ]
    header = [Cell("Metric"), *(entry.cell for entry in rivals)]
    title = f"Paired differences from {baseline.name}"
    table = Table("differences", title, header, rows, [sample_note(contest)], folded=True)
    return [table] if rivals else []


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


def cell_accuracy_table(study: StudyResults) -> Table:
    """The longer of the two lists runs down the page."""
    main, names = study.main, study.main.baseline.card.cell_names
    entries = [entry for entry in in_order(main) if entry.name != CONSTANT]
    run_heads = [entry.cell for entry in entries]
    cell_heads = [Cell(cell_name(name), study.context.exclusion(*name)) for name in names]
    grid = [[_in_cell(entry.card, name) for name in names] for entry in entries]
    corner, down, across = "Run", run_heads, cell_heads
    if len(names) > max(len(entries), CELLS_ACROSS):
        corner, down, across, grid = "Cell", across, down, [*map(list, zip(*grid, strict=True))]
    rows = [Row([head, *line]) for head, line in zip(down, grid, strict=True)]
    title = f"Accuracy in each cell{', in the fold that excludes it' * main.rotates} (%)"
    header = [Cell(corner), *across]
    return Table("cell_accuracy", title, header, rows, [sample_note(main)], folded=True)


def as_missing(card: Scorecard, cell: CellName) -> Scorecard:
    """Under rotation, the scorecard of the fold that excludes this cell."""
    return card.folds.get(cell_name(cell), card)


def _in_cell(card: Scorecard, cell: CellName) -> Cell:
    measured, forecast = as_missing(card, cell).cell(cell), card.forecast(cell)
    if measured.defined or not (forecast and forecast.defined):
        return Cell.of(measured, CELL)
    shown = Cell.of(forecast, FORECAST)
    return replace(shown, text=f"forecast {shown.text}")


def settings_table(study: StudyResults) -> Table:
    main, runs = study.main, study.aggregates.runs
    metrics = leading_metrics(main)
    rows = []
    reasons: dict[str, list[str]] = {}
    for entry in main.entries[:-1]:
        aim = runs[entry.name].aims_at if study.is_tradeoff else None
        gap = aim or main.gap
        for candidate in study.settings(entry.name):
            tried = replace(entry, card=candidate.tests[MAIN])
            is_yardstick = entry is main.baseline and candidate.selected
            validation = candidate.validation
            marks = {"selected": candidate.selection_note, COLLAPSED: tried.has_collapsed}
            line = [
                Cell(entry.name, run=entry.name),
                Cell(candidate.setting, "; ".join(mark for mark, is_so in marks.items() if is_so)),
                Cell(number(validation[main.quality], main.quality)),
                Cell(number(validation[gap], gap), metric_name(gap) if aim else ""),
                *metric_cells(main, entry if is_yardstick else tried, metrics),
            ]
            rows.append(Row(line, quiet=not candidate.selected))
            if candidate.selection_note:
                reasons.setdefault(candidate.selection_note, []).append(entry.name)
    checked = [Cell(heading(main.quality), "validation"), Cell(heading(main.gap), "validation")]
    header = [*cells("Run", "Setting"), *checked, *(Cell(heading(m), "test") for m in metrics)]
    notes = [f"Selected by {why}: {', '.join(names)}." for why, names in reasons.items()]
    title = "Every setting tried"
    notes = [sample_note(main), *notes]
    return Table("settings", title, header, rows, notes, (0, 1), folded=True)


def cells_table(study: StudyResults) -> Table:
    """The main test's groups. A transfer test's counts are given with its own table."""
    parts = {"available": "Available", "train": "Training", "validation": "Validation"}
    parts[MAIN] = "Test"
    if any(run.sees_excluded for run in study.aggregates.runs.values()):
        parts["ceiling_train"] = "Ceiling's training"
    counts = {(cell.label, cell.group, cell.part): cell.rows for cell in study.context.cells}
    rows = [
        Row(
            [Cell(label), Cell(group, study.context.exclusion(label, group))]
            + [Cell(f"{counts.get((label, group, part), 0):,}") for part in parts]
        )
        for label in study.aggregates.labels
        for group in study.aggregates.test_sets[MAIN]
    ]
    notes = ["Counts are those of the first seed's split."]
    notes += ["Each fold trains and validates without one cell."] * study.aggregates.rotates
    notes += [
        f"Left out: {counted(n, 'row')} {reason}." for reason, n in study.context.left_out.items()
    ]
    header = cells("Label", "Group", *parts.values())
    return Table("cells", "Rows in each cell", header, rows, notes, words=(0, 1))


def runs_table(study: StudyResults) -> Table:
    rows = [
        Row(
            [
                Cell(name, run=name),
                Cell(run.description or f"{run.method} on {run.data} data"),
                *cells(f"{run.train_rows:,}", f"{run.synthetic_rows:,}"),
                *cells(run.preset, str(run.provenance.get("commit") or "unknown")),
            ]
        )
        for name, run in study.aggregates.runs.items()
        if name != CONSTANT
    ]
    header = cells("Run", "What it is", "Training rows", "Synthetic rows", "Preset", "Commit")
    return Table("runs", "The runs", header, rows, words=(0, 1, 4, 5))
