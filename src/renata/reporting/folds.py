"""The tables of a study's folds: each one's result, and each forecast beside the truth."""

import numpy as np

from renata.evaluation.aggregates import CONSTANT
from renata.evaluation.intervals import Figure
from renata.evaluation.metrics import CELL, FORECAST
from renata.evaluation.scoring import CellName
from renata.reporting.blocks import Block, Cell, Row, Table, cells
from renata.reporting.contest import Entry
from renata.reporting.study import StudyResults
from renata.reporting.tables import in_order, sample_note
from renata.reporting.words import cell_name, number

Check = tuple[str, Figure, Figure]  # a fold, the forecast for its cell, and the measurement


def fold_section(study: StudyResults) -> list[Block]:
    blocks: list[Block] = [_fold_table(study)] if study.aggregates.rotates else []
    checks = {entry.name: _checks(study, entry.name) for entry in in_order(study.main)}
    checks = {run: found for run, found in checks.items() if found}
    if not checks:
        return blocks
    about = (
        "Each forecast used no row of its cell, and is held against that cell's test rows."
        if study.aggregates.rotates or not study.folds
        else f"As a rehearsal, every run was trained again without {next(iter(study.folds))}, "
        "which does have rows. That shows how far to trust a forecast on this data."
    )
    return [*blocks, about, _forecast_table(checks), _forecasts_by_fold(checks)]


def _fold_table(study: StudyResults) -> Table:
    runs = [entry.name for entry in in_order(study.main) if entry.name != CONSTANT]
    rows = []
    for name, fold in study.folds.items():
        entries = {entry.name: entry for entry in fold.main.entries}
        rows += [Row([Cell(name), *(_worst_cell(fold, entries[run]) for run in runs)])]
    header = [Cell("Without"), *(Cell(run, run=run) for run in runs)]
    notes = [sample_note(study.main), "Each verdict is against that fold's baseline."]
    return Table("folds", "The worst cell in each fold (%)", header, rows, notes)


def _worst_cell(fold: StudyResults, entry: Entry) -> Cell:
    shown, found = Cell.of(entry.card.figure("cell_min"), CELL), fold.main.verdicts.get(entry)
    outcome = "collapsed" if entry.has_collapsed else found.outcome if found else ""
    return Cell(shown.text, "; ".join(filter(None, [shown.detail, outcome])))


def _checks(study: StudyResults, run: str) -> list[Check]:
    """Every cell that was both forecast and measured."""
    targets: list[tuple[StudyResults, CellName]] = [(study, cell) for cell in study.main.missing]
    targets += [(fold, fold.main.missing[-1]) for fold in study.folds.values()]
    found = []
    for results, cell in targets:
        card = next(entry.card for entry in results.main.entries if entry.name == run)
        if (forecast := card.forecast(cell)) and card.cell(cell).defined:
            found += [(cell_name(cell), forecast, card.cell(cell))]
    return found


def _forecast_table(checks: dict[str, list[Check]]) -> Table:
    rows = []
    for run, found in checks.items():
        made = [(forecast, truth) for _, forecast, truth in found if forecast.defined]
        errors = np.array([forecast.value - truth.value for forecast, truth in made] or [np.nan])
        covered = sum(forecast.low <= truth.value <= forecast.high for forecast, truth in made)
        figures = number(errors.mean(), CELL, True), number(np.abs(errors).mean(), CELL)
        counts = f"{len(made)} of {len(found)}", f"{covered} of {len(made)}"
        rows += [Row([Cell(run, run=run), *cells(counts[0], *figures, counts[1])])]
    header = cells("Run", "Cells forecast", "Mean error", "Mean absolute error", "In the interval")
    notes = ["Errors are the forecast less the measured accuracy, in points."]
    return Table("forecast_errors", "How good the forecasts were", header, rows, notes)


def _forecasts_by_fold(checks: dict[str, list[Check]]) -> Table:
    rows = [
        Row([Cell(run, run=run), Cell(cell), Cell.of(forecast, FORECAST), Cell.of(truth, CELL)])
        for run, found in checks.items()
        for cell, forecast, truth in found
    ]
    reasons = {f"Undefined, as {f.reason}." for c in checks.values() for _, f, _ in c if f.reason}
    header = cells("Run", "Cell", "Forecast (%)", "Measured (%)")
    title, is_long = "Each forecast beside the measurement", len(rows) > 12
    return Table("forecasts", title, header, rows, sorted(reasons), (0, 1), folded=is_long)
