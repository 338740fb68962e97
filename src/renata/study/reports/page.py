"""A study's page: the finding, then the results, then what they rest on."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import starmap

from renata.evaluation.metrics import CELL
from renata.evaluation.scoring import CellName
from renata.evaluation.verdicts import clear_sign
from renata.reporting import tables
from renata.reporting.blocks import (
    QUIET,
    Block,
    Cell,
    Explorer,
    Grid,
    Page,
    Record,
    Section,
    Table,
    Tile,
)
from renata.reporting.finding import NOTHING_NEEDED, answer, finding, needs_nothing
from renata.reporting.leaderboard import Entry, Leaderboard
from renata.reporting.words import (
    THREE_GAPS,
    applying,
    capitalised,
    cell_name,
    counted,
    grouped,
    heading,
    interval,
    joined,
    meaning,
    metric_name,
    number,
)
from renata.study.reports import background
from renata.study.reports.exports import paper_tables
from renata.study.reports.figures import pictures
from renata.study.reports.forecasts import Forecasts, forecast_table
from renata.study.reports.papers import hook as papers
from renata.study.reports.study import MAIN, StudyResults
from renata.study.results.aggregates import CONSTANT, Candidate

MOST_ACROSS, MOST_DOWN = 3, 8  # in the grid, which has to fit a phone
CELLS_ACROSS = 6  # in the table of every cell
AS_TABLE_4 = " To train by ITA and test by another label is the test of RENATA's Table 4."


def study_page(study: StudyResults) -> Page:
    """It shows the figures and offers the tables that have been written beside it."""
    main, settings = study.main, settings_table(study)
    for_a_paper, *transfers = paper_tables(study)
    tradeoffs: list[Block] = [settings, *pictures(study, "tradeoff", "tradeoff_soft")]
    shown: dict[str, list[Block]] = {
        "Accuracy under a gap": tradeoffs * study.is_tradeoff,
        "Every run": [tables.headline_table(main)],
        "Beside the published figures": [*papers.beside_crm(study)],
        "Folds and forecasts": [_verdicts_by_fold(study), *_forecasts(study)],
        "Weighing the gap": tables.slider(main) if main.ranked[1:] else [],
        "Limits": [background.limits(study)],
        "For a paper": [for_a_paper, *pictures(study, "accuracy_gap")],
    }
    tried = "The selected settings" if main.rotates else "Every setting tried"
    folded: dict[str, list[Block]] = {
        "Each cell, under every run": [*pictures(study, "cells"), _every_cell(study)],
        **papers.sections(study),
        "Other groups": [*_transfers(study, transfers)],
        "Differences from the baseline": [tables.differences_table(main)],
        tried: [] if study.is_tradeoff else [settings],
        "Synthetic images": background.synthetic_images(study),
        "Data": background.data(study),
        "Provenance": background.provenance(study),
    }
    patterns = "results.csv", "metrics.json", "tables/*.*"
    files = (path for pattern in patterns for path in sorted(study.folder.glob(pattern)))
    more = [*study.staleness, *background.against_the_control(study), *papers.finding(study)]
    return Page(
        title=study.title,
        subtitle=study.question,
        finding=[*finding(main), *more],
        sections=Section.each(shown) + Section.each(folded, folded=True),
        tags=study.tags,
        answer=answer(main),
        glance=[_grid(study)],
        terms=_terms(main),
        methods={entry.name: entry.description for entry in main.entries},
        name=study.name,
        files={f.relative_to(study.folder).as_posix(): f.read_text("utf-8") for f in files},
        has_overview=True,
    )


def _terms(board: Leaderboard) -> dict[str, str]:
    """Those that a finding opens with."""
    terms = {e.name: e.description for e in (board.featured, board.baseline) if e and e.description}
    if board.absent:
        return terms | {"cell": "one label in one group"}
    terms |= {name: meaning(capitalised(name)) for name in map(metric_name, board.rule.aims)}
    return terms | ({"fold": "a training without one of the cells"} if board.rotates else {})


def _grid(study: StudyResults) -> Grid:
    """The cells before and after the method. The longer of the two lists runs down the page."""
    main, card, (_, label, group) = study.main, study.main.baseline.card, study.words
    entries = [*filter(None, [main.baseline, main.featured])]
    records: list[Record]
    if len(card.labels) >= len(card.groups):
        ys, gs = main.hardest(MOST_DOWN, MOST_ACROSS)
        records = [{label: y} | {Cell(g): _tile(study, entries, (y, g)) for g in gs} for y in ys]
    else:
        ys, gs = main.hardest(MOST_ACROSS, MOST_DOWN)
        records = [{group: g} | {Cell(y): _tile(study, entries, (y, g)) for y in ys} for g in gs]
    notes = {
        "Each cell is shown in the fold that trained without it.": main.rotates,
        "Under each pair is the change in points, with its 95% interval.": entries[1:],
        "A figure with ≈ is a forecast, made from no row of its cell.": main.absent,
        (cut := main.only_the_hardest(len(ys), len(gs))): cut,
    }
    runs = [entry.name for entry in entries]
    return Grid.of("Accuracy in each cell (%)", records, applying(notes), runs=runs, words=(0,))


def _tile(study: StudyResults, entries: list[Entry], cell: CellName) -> Tile:
    figures = [entry.accuracy(cell)[0] for entry in entries]
    last, is_forecast = entries[-1].accuracy(cell)
    detail, direction = interval(last, CELL), 0
    if is_forecast:
        detail = f"may be {detail}" if last.defined else "no forecast"
    elif entries[1:]:
        before, after = (entry.card_without(cell) for entry in entries)
        change = after.less(before, [cell]).figure()
        detail, direction = str(Cell.of(change, CELL, signed=True)), clear_sign(change)
    in_turn = "missing in turn" * (cell_name(cell) in entries[0].card.folds)
    about = "≈" * is_forecast
    return Tile(
        " → ".join(about + number(f.value, CELL) if f.defined else "?" for f in figures),
        detail,
        value=None if is_forecast else last.value,
        shares=[figure.value if figure.defined else 0 for figure in figures],
        mark=in_turn or study.context.exclusion(*cell),
        direction=direction,
    )


def _every_cell(study: StudyResults) -> Table:
    """The longer of the two lists runs down the page."""

    def accuracy(entry: Entry, cell: CellName) -> Cell:
        figure, is_forecast = entry.accuracy(cell)
        shown = Cell.of(figure, CELL)
        return replace(shown, text="forecast " * (is_forecast and figure.defined) + shown.text)

    main, runs = study.main, [entry for entry in study.main.in_order if entry.name != CONSTANT]
    names = main.baseline.card.cell_names
    heads = {cell: Cell(cell_name(cell), study.context.exclusion(*cell)) for cell in names}
    if len(heads) > max(len(runs), CELLS_ACROSS):
        records = ({"Cell": heads[c]} | {e.cell: accuracy(e, c) for e in runs} for c in heads)
    else:
        records = ({"Run": e.cell} | {heads[c]: accuracy(e, c) for c in heads} for e in runs)
    title = f"Accuracy in each cell{', in the fold that excludes it' * main.rotates} (%)"
    return Table.of(title, records, [tables.sample_note(main)], folded=True)


def settings_table(study: StudyResults) -> Table:
    """Every setting, on test and validation data. A trade-off's can be sorted and filtered."""
    main, gaps = study.main, [*dict.fromkeys([study.main.gap, *THREE_GAPS])]
    metrics = ["acc", *gaps, "ap", "cell_min"] * study.is_tradeoff + tables.leading_metrics(main)

    def record(run: Entry, tried: Candidate) -> Record:
        card, aim = tried.tests[MAIN], study.aggregates.runs[run.name].aims_at
        setting = joined(tried.setting, "selected" * bool(tried.selection_note))
        entry = replace(run, card=card, setting=setting)
        found: Record = {"Run": entry.cell} | tables.metric_cells(main, entry, metrics)
        if "cell_min" in metrics and (cell := card.worst_cell()):
            worst = found[heading("cell_min")]
            where = cell_name(cell) + ", below chance" * (worst.value < card.chance)
            found[heading("cell_min")] = replace(worst, detail=joined(where, worst.detail))
        own_gap = aim if aim and study.is_tradeoff else main.gap
        for usual, own in {main.quality: main.quality, main.gap: own_gap}.items():
            value, name = tried.validation[own], metric_name(own) * (own != usual)
            found[Cell(heading(usual), "validation")] = Cell(number(value, own), name, value=value)
        return found | {QUIET: entry.is_reference or entry.has_collapsed}

    tried = [(entry, each) for entry in study.trained for each in study.settings(entry.name)]
    reasons = grouped((each.selection_note, e.name) for e, each in tried if each.selection_note)
    notes = [
        tables.sample_note(main),
        *(f"Selected by {why}: {', '.join(n)}." for why, n in reasons.items()),
        "Each fold selects its own setting, and only those are shown." * main.rotates,
    ]
    if not study.is_tradeoff:
        return Table.of("Test and validation figures", starmap(record, tried), notes)
    notes += [
        "The limit applies to the mean. A setting that you pick on these test figures will tend to "
        "do a little worse on new rows."
    ]
    tried.sort(key=lambda pair: -pair[1].tests[MAIN].figure("acc").value)
    limits = [capitalised(metric_name(gap)) for gap in gaps]
    return Explorer.of("Every setting", starmap(record, tried), notes, gaps=limits)


def _verdicts_by_fold(study: StudyResults) -> Block:
    main = study.main
    if not (main.rotates and (method := main.featured)):
        return ""

    def record(name: str, fold: Leaderboard) -> Record:
        runs = (fold.runs[entry.name] for entry in (main.baseline, method, main.ceiling) if entry)
        worst = {Cell(e.name, run=e.name): Cell.of(e.card.figure("cell_min"), CELL) for e in runs}
        remark = NOTHING_NEEDED.lower() * needs_nothing(fold)
        verdict = tables.badge(fold, fold.runs[method.name], remark)
        return {"Without": name} | worst | {"Verdict": verdict}

    records = (record(name, fold.main) for name, fold in study.folds.items())
    title = f"The worst cell in each fold, under {method.name} (%)"
    return Table.of(title, records, [tables.sample_note(main)], stacks=True)


def _forecasts(study: StudyResults) -> list[Block]:
    runs = [entry.name for entry in study.main.in_order]
    about = "Each forecast used no row of its cell, and is held against that cell's test rows."
    if study.folds and not study.aggregates.rotates:
        about = (
            f"As a rehearsal, every run was trained again without {next(iter(study.folds))}, "
            "which does have rows. That shows how far to trust a forecast on this data."
        )
    if (overall := Forecasts((study, run) for run in runs)).made:
        about += f" Over all runs, {overall}."
    rows = {Cell(run, run=run): Forecasts([(study, run)]) for run in runs}
    table = forecast_table("How good the forecasts were", "Run", rows, folded=True)
    return [about, table] if table else []


def _transfers(study: StudyResults, for_a_paper: list[Table]) -> Iterator[Block]:
    for (test, board), table in zip(study.transfers.items(), for_a_paper, strict=True):
        card = board.baseline.card
        sizes = ", ".join(f"{group}: {sum(rows):,}" for group, rows in card.cells.items())
        rows = counted(card.n_test, "other row")
        said = f"The same models, on {rows} grouped by {test} ({sizes})."
        yield said + AS_TABLE_4 * study.tests_ita_by_a_label
        yield " ".join(finding(board))
        yield from pictures(study, f"transfer_{test}")
        yield table
