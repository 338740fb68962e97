"""The finding in plain sentences: which method, how much, how sure, who gains and who pays."""

from collections.abc import Iterator, Sequence

from renata.evaluation.metrics import CELL, FORECAST, MISSING_CELL
from renata.evaluation.verdicts import CellMove, Verdict, clear_sign, difference, in_folds
from renata.forecast import rows_to_measure
from renata.phrases import listed
from renata.reporting.leaderboard import MEASURED_MIN, Entry, Leaderboard
from renata.reporting.words import (
    capitalised,
    cell_name,
    change,
    counted,
    grouped,
    joined,
    level,
    metric_name,
    spanned,
)

CELLS_WITH_FIGURES = 4
NOTHING_NEEDED = "Nothing is needed"
NO_SIGNAL, NO_SIGNAL_WITHIN = "The inputs don't predict the label", 0.07
NOTABLE_FALL = 0.01
SMALL_COST, SURELY_SMALL_COST = 0.03, 0.1  # of a missing cell: its estimate, and its upper limit
UNCLEAR = "not distinguishable"


def finding(board: Leaderboard) -> list[str]:
    """The first sentences stand alone, so they name who pays. The others qualify them."""
    first, *others = filter(None, _sentences(board))
    return [" ".join([*board.failures, first]), *others]


def answer(board: Leaderboard) -> str:
    """The finding in a few words."""
    if not (method := board.featured):
        return "No method is compared"
    if _lacks_signal(board):
        return NO_SIGNAL
    if board.absent:
        return _advice_by_forecast(board, method)[0]
    if _too_small_a_study(board, method) and not needs_nothing(board):
        return f"{method.name} seems to help, but the study is too small to be sure"
    return _advice(board, method)[0]


def needs_nothing(board: Leaderboard) -> bool:
    """Whether a measured missing cell costs nothing. A method that fails doesn't show that."""
    baseline, tried = board.baseline.card, [*filter(None, [board.recommended, board.ceiling])]
    if not (board.on_cells and tried) or board.absent:
        return False
    gains = [board.change(entry, "cell_min") for entry in tried]
    if not all(gain.value < SMALL_COST and gain.high < SURELY_SMALL_COST for gain in gains):
        return False
    for name, fold in (baseline.folds or {"": baseline}).items():
        # A mean over folds could hide one costly cell.
        in_fold = (difference(e.card.folds[name], fold, "cell_min") for e in tried if name)
        if any(gain.low > SMALL_COST for gain in in_fold):
            return False
        # With no ceiling to show it, the missing cell must do about as well as the worst other.
        cells = {cell: fold.cell(cell).value for cell in baseline.cell_names}
        missing = [cells.pop(c) for c in [*cells] if c in board.missing or cell_name(c) == name]
        is_behind = min(missing, default=1) < min(cells.values(), default=1) - SMALL_COST
        if is_behind and not board.ceiling:
            return False
    return True


def cell_moves(moves: Sequence[CellMove]) -> str:
    """younger / male, from 65.9% to 43.7%"""
    first = [
        f"{cell_name(move.cell)}, from {move.before:.1%} to {move.after:.1%}"
        + (move.fold and f" (without {move.fold})")
        for move in moves[:CELLS_WITH_FIGURES]
    ]
    return joined(*first, *(cell_name(move.cell) for move in moves[CELLS_WITH_FIGURES:]))


def payers(found: Verdict) -> str:
    """The cells that clearly lose, and the largest fall even if it is not clear."""
    said = cell_moves(found.losers)
    if found.losers[1:] and found.losers[0].fold:  # under rotation, most lose in some fold
        others = counted(len(found.losers) - 1, "other cell")
        said = f"{cell_moves(found.losers[:1])}, and {others} in some fold"
    for move in found.moves[:1]:
        if move not in found.losers and move.after < move.before - NOTABLE_FALL:
            doubt = f"the largest fall, but not a clear one: {change(move.change, CELL)}"
            said = joined(said, f"perhaps {cell_moves([move])} ({doubt})")
    return said


def _sentences(board: Leaderboard) -> Iterator[str]:
    card, aims = board.baseline.card, board.rule.aims
    if not (method := board.featured):
        levels = [
            f"{metric_name(m)} {level(card.figure(m), m)}" for m in (board.quality, board.gap)
        ]
        if worst := card.worst_cell():
            levels += [f"{level(card.cell(worst), 'acc')} in its worst cell, {cell_name(worst)}"]
        subject = "Only ablations are" if board.ranked else "Nothing is"
        yield f"{subject} compared with {board.baseline.name}, which has {listed(levels)}."
    elif _lacks_signal(board):
        yield f"{NO_SIGNAL}: within a group, no run does much better than guessing. Use none."
    elif board.absent:
        yield from _forecast(board, method)
        yield from _harms(board, method)
    elif (found := board.verdicts[method]).outcome == "undefined":
        why = f"the {metric_name(aims[0])} is undefined: {found.detail}"
        yield f"The models cannot be ranked, as {why}."
    else:
        effect = listed(_move(board, method, metric) for metric in aims)
        effect += f", on average over {len(card.folds)} folds" * board.rotates
        yield f"{_standing(board, method)}: {effect}. {_who_pays(found)}"
        yield _too_small_a_study(board, method)
        yield _advice(board, method)[1]
        yield _who_gains(board, method)
        yield from _other_effects(board, method)
        yield from _other_winners(board, method)
        yield from _harms(board, method)


def _lacks_signal(board: Leaderboard) -> bool:
    """Whether every run is surely near chance, in each group that has rows of all labels."""
    whole = [
        card.over(cells).figure(0, 1).high < card.chance + NO_SIGNAL_WITHIN
        for card in (entry.card for entry in board.entries)
        for cells in ([(label, group) for label in card.labels] for group in card.groups)
        if all(card.cell(cell).defined for cell in cells)
    ]
    return bool(whole) and all(whole)


def _standing(board: Leaderboard, method: Entry) -> str:
    found, baseline = board.verdicts[method], board.baseline.name
    if found.outcome == "better":
        return f"{method} is better than {baseline}"
    standings = {"trade": "offers a trade", "worse": "is worse", UNCLEAR: f"is {UNCLEAR} from it"}
    standing = standings[found.outcome] + (found.detail and f" ({found.detail})")
    if method is board.recommended:
        return f"Against {baseline}, {method} {standing}"
    subject = f"The nearest, {method}," if len(board.ranked) > 1 else str(method)
    wins = any(board.verdicts[entry].outcome == "better" for entry in board.ranked)
    nobody = "No whole method" if wins else "Nothing"
    return f"{nobody} is clearly better than {baseline}. {subject} {standing}"


def _move(board: Leaderboard, entry: Entry, metric: str) -> str:
    before, after = (level(each.card.figure(metric), metric) for each in (board.baseline, entry))
    name = "the " * metric.startswith("cell") + metric_name(metric)
    return f"{name} goes from {before} to {after} ({change(board.change(entry, metric), metric)})"


def _who_pays(found: Verdict, under: str = "") -> str:
    paying = payers(found)
    return f"Who pays{under}: {paying}." if paying else f"No cell loses over a point{under}."


def _too_small_a_study(board: Leaderboard, method: Entry) -> str:
    """Where a large rise in the worst cell is still not clear."""
    card, found = board.baseline.card, board.verdicts[method]
    rise = board.change(method, "cell_min").value
    is_unclear = found.outcome == UNCLEAR and not found.does_harm
    if not (board.on_cells and is_unclear and rise >= SURELY_SMALL_COST):
        return ""
    sizes = [rows for counts in card.cells.values() for rows in counts]
    each = " to ".join(f"{rows:,}" for rows in sorted({min(sizes), max(sizes)}))
    return (
        f"The study is too small to confirm a rise of {100 * rise:.0f} points: it has "
        f"{card.n_test:,} test rows, {each} in a cell, and {counted(card.seeds, 'seed')}."
    )


def _advice(board: Leaderboard, method: Entry) -> tuple[str, str]:
    """Where every cell is measured: the answer in a few words, and any advice."""
    name, found = method.name, board.verdicts[method]
    if needs_nothing(board):
        tried = listed(entry.name for entry in (board.recommended, board.ceiling) if entry)
        rise = f"under {tried}, the worst cell rises by under {100 * SMALL_COST:.0f} points"
        return NOTHING_NEEDED, f"{NOTHING_NEEDED}: {rise}, so keep {board.baseline.name}."
    if method is not board.recommended:
        otherwise = "The augmentation failed" if board.failures else "No method clearly helps"
        answers = {"better": f"{name} helps", "trade": "No method helps without a price"}
        answers["undefined"] = "The methods cannot be ranked"
        return answers.get(found.outcome, otherwise), ""
    about = f"{name}, the recommended method for this kind of data"
    if found.outcome == "worse":
        return f"Don't use {name} here", f"Don't use {about}: here it is worse."
    if found.outcome == UNCLEAR and (found.does_harm or (found.losers and not found.gainers)):
        harm = "takes a cell below chance" if found.sinks_a_cell else "harms a cell"
        why = f"here it {harm}, for no clear gain"
        return f"Don't rely on {name} here", f"Don't rely on {about}: {why}."
    answers = {"better": f"Use {name}", "trade": f"Use {name}, at a price"}
    doubt = ", though its gain is not clear here" * (found.outcome == UNCLEAR)
    advice = joined(f"Use {about}{doubt}.", _assumed(method), by=" ")
    return answers.get(found.outcome, f"{name} shows no clear gain here"), advice


def _assumed(method: Entry) -> str:
    return method.assumption and f"It assumes that {method.assumption}."


def _who_gains(board: Leaderboard, method: Entry) -> str:
    gainers, missing = board.verdicts[method].gainers, [*map(cell_name, board.missing)]
    gains = f"Who gains: {cell_moves(gainers)}." if gainers else "No cell clearly gains."
    before, after = (board.where_missing(e).get(MISSING_CELL) for e in (board.baseline, method))
    if not (before and after):
        return gains
    moved = f"accuracy goes from {level(before, CELL)} to {level(after, CELL)}"
    if board.rotates:
        return f"In each fold's excluded cell, which training lacks, {moved}."
    if missing == [cell_name(move.cell) for move in gainers]:
        return f"{gains} Training lacks {'those cells' if missing[1:] else 'that cell'}."
    return f"{gains} In {listed(missing)}, which training lacks, {moved}."


def _other_effects(board: Leaderboard, method: Entry) -> Iterator[str]:
    if board.on_cells:
        yield f"{capitalised(_move(board, method, 'cell_mean'))}."
    elif not board.is_cai:
        measure, gain = board.measure(board.alpha), board.gain(method, board.alpha)
        yield f"Its {metric_name(measure)} is {change(gain, measure)}."
    # AP sees only the order of the scores, so a method can keep it and still decide worse.
    if "acc" not in board.rule.aims and clear_sign(board.change(method, "acc")) < 0:
        yield f"Over all rows, {_move(board, method, 'acc')}."


def _other_winners(board: Leaderboard, method: Entry) -> Iterator[str]:
    is_better = board.verdicts[method].outcome == "better"
    rivals = [entry for entry in board.methods if entry is not method]
    winners = [entry for entry in rivals if board.verdicts[entry].outcome == "better"]
    if rivals and is_better and not winners:
        yield "No other method is clearly better."
    sign, aim = 1 if board.on_cells else -1, board.rule.aims[0]
    leads = {e.name: sign * clear_sign(difference(e.card, method.card, aim)) for e in winners}
    opening = f"{'Also better' if is_better else 'Better'} than {board.baseline.name}"
    for lead, relation in {
        1: "and ahead of",
        0: "and not clearly behind",
        -1: "but behind",
    }.items():
        if names := [name for name in leads if leads[name] == lead]:
            yield f"{opening}, {relation} {method.name}: {listed(names)}."


def _harms(board: Leaderboard, method: Entry) -> Iterator[str]:
    """Runs that a good summary figure could make look safe."""
    losing = (e for e in board.methods if board.verdicts[e].lost_folds and not e.card.collapse)
    lost = grouped((in_folds(board.verdicts[e].lost_folds), e.name) for e in losing)
    if under := joined(*(f"{listed(names)} {where}" for where, names in lost.items())):
        yield f"The worst cell is clearly below {board.baseline.name}'s under {under}."
    others = [entry for entry in board.methods if entry is not method]
    harms = {
        entry.name: [move for move in board.verdicts[entry].losers if move.falls_below_chance]
        for entry in others
        if board.verdicts[entry].sinks_a_cell and not entry.card.collapse
    }
    if board.rotates and harms:
        yield f"In some fold, a cell falls below chance under {listed(harms)}."
    else:
        yield from (f"Below chance under {name}: {cell_moves(harms[name])}." for name in harms)
    if collapsed := [entry.name for entry in others if entry.card.collapse]:
        yield f"Collapsed: {listed(collapsed)}."


def _advice_by_forecast(board: Leaderboard, method: Entry) -> tuple[str, str]:
    """For an absent cell: the answer in a few words, and the advice."""
    name, (theirs, ours) = method.name, map(board.where_missing, (board.baseline, method))
    before, after, measured = theirs.get(FORECAST), ours.get(FORECAST), theirs[MEASURED_MIN].value
    if before and after and after.defined:
        worst_before = min(before.value, measured)
        if board.worst(method).value - worst_before < SMALL_COST:
            is_served = before.value > measured - SMALL_COST
            what = "nothing is needed" if is_served else f"{name} doesn't help"
            said = f"By the forecast, {what}"
            return said, f"{said}: keep {board.baseline.name}."
        if after.low < worst_before and board.verdicts[method].losers:
            advice = f"The forecast can't show that {name} gains, so measure before you use it."
            return f"{name} shows no clear gain here", advice
    elif not board.recommended:
        return "The absent cell can't be judged", ""
    why = "the recommended method" if board.recommended else "whose worst cell is forecast highest"
    return f"Use {name}", f"Use {name}, {why}."


def _forecast(board: Leaderboard, method: Entry) -> Iterator[str]:
    """No verdict can be measured, so the advice rests on the recommendation and the forecasts."""
    before, after = (board.where_missing(e).get(FORECAST) for e in (board.baseline, method))
    cells, are_many = listed(map(cell_name, board.absent)), len(board.absent) > 1
    opening = f"The data has no rows of {cells}, so no run's accuracy there can be measured."
    outlook = f"There is no forecast{f', as {after.reason}' if after else ''}."
    if before and after and after.defined:
        outlook = (
            f"The forecast{', for the hardest of them,' * are_many} is {spanned(after, CELL)} "
            f"under {method.name}, and {spanned(before, CELL)} under {board.baseline.name}."
        )
    cost = _who_pays(board.verdicts[method], f" under {method.name}")
    yield joined(opening, outlook, _advice_by_forecast(board, method)[1], cost, by=" ")
    yield _assumed(method)
    yield "A forecast is no measurement: it assumes that label and group act additively."
    rows = rows_to_measure(*((after.low, after.high) if after and after.defined else ()))
    which = "each" if are_many else "that"
    yield f"About {rows} real rows of {which} cell would measure it to ±10 points."
