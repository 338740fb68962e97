"""The finding in plain sentences: which method, how much, how sure, who gains and who pays."""

from collections.abc import Sequence

from renata.evaluation.differences import clear_sign, difference
from renata.evaluation.forecast import rows_to_measure
from renata.evaluation.metrics import FORECAST, MISSING_CELL
from renata.evaluation.verdicts import CellMove, Verdict
from renata.reporting.contest import MEASURED_MIN, Contest, Entry
from renata.reporting.words import (
    capitalised,
    cell_name,
    change,
    level,
    listed,
    metric_name,
    spanned,
)

CELLS_WITH_FIGURES = 4
NOTABLE_FALL = 0.01
SMALL_COST, SURELY_SMALL_COST = 0.03, 0.1  # of a missing cell: its estimate, and its upper limit


def finding(contest: Contest) -> list[str]:
    """The first item stands alone, so it names who pays. The others qualify it."""
    leader, baseline = contest.leader, contest.baseline.name
    if not leader:
        subject = "Only ablations are" if contest.ranked else "Nothing is"
        return [f"{subject} compared with {baseline}, which has {_levels(contest)}."]
    if contest.absent:
        return _without_rows(contest)
    found = contest.verdicts[leader]
    if found.outcome == "undefined":
        measure = metric_name(contest.rule.aims[0])
        return [f"The models cannot be ranked, as the {measure} is undefined: {found.detail}."]

    effect = listed(_move(contest, leader, metric) for metric in contest.rule.aims)
    effect += f", on average over {len(leader.card.folds)} folds" * contest.rotates
    if found.outcome == "better":
        opening = f"{leader} is better than {baseline}: {effect}."
    else:
        standing = {
            "trade": "offers a trade",
            "worse": "is worse",
            "not distinguishable": "is not distinguishable from it",
        }[found.outcome] + (f" ({found.detail})" if found.detail else "")
        subject = f"The nearest, {leader}," if len(contest.ranked) > 1 else str(leader)
        wins = any(contest.verdicts[entry].outcome == "better" for entry in contest.ranked)
        nobody = "No whole method" if wins else "Nothing"
        opening = f"{nobody} is clearly better than {baseline}. {subject} {standing}: {effect}."
    return [
        f"{opening} {_who_pays(found)}",
        *_who_gains(contest, leader),
        *_other_effects(contest, leader),
        *_other_winners(contest, leader),
        *_harms(contest, leader),
        *_advice(contest),
    ]


def cell_moves(moves: Sequence[CellMove]) -> str:
    """younger / male, from 65.9% to 43.7%"""
    named = [
        cell_name(move.cell)
        + (f", from {move.before:.1%} to {move.after:.1%}" if place < CELLS_WITH_FIGURES else "")
        + (f" (without {move.fold})" if move.fold and place < CELLS_WITH_FIGURES else "")
        for place, move in enumerate(moves)
    ]
    return "; ".join(named)


def _who_pays(found: Verdict, under: str = "") -> str:
    if found.losers:
        return f"Who pays{under}: {cell_moves(found.losers)}."
    # An unclear loss may still be a large one.
    if falls := [move for move in found.moves[:1] if move.after < move.before - NOTABLE_FALL]:
        return f"No cell clearly loses{under}. The largest fall is in {cell_moves(falls)}."
    return f"No cell clearly loses{under}."


def _levels(contest: Contest) -> str:
    card = contest.baseline.card
    metrics = (contest.quality, contest.gap)
    levels = [f"{metric_name(metric)} {level(card.figure(metric), metric)}" for metric in metrics]
    if worst := card.worst_cell():
        levels += [f"{level(card.cell(worst), 'acc')} in its worst cell, {cell_name(worst)}"]
    return listed(levels)


def _move(contest: Contest, entry: Entry, metric: str) -> str:
    before, after = (level(each.card.figure(metric), metric) for each in (contest.baseline, entry))
    amount = change(difference(entry.card, contest.baseline.card, metric), metric)
    name = f"the {metric_name(metric)}" if metric.startswith("cell") else metric_name(metric)
    return f"{name} goes from {before} to {after} ({amount})"


def _who_gains(contest: Contest, leader: Entry) -> list[str]:
    gainers = contest.verdicts[leader].gainers
    gains = f"Who gains: {cell_moves(gainers)}." if gainers else "No cell clearly gains."
    if MISSING_CELL not in contest.figures(leader):
        return [gains]
    named = [*map(cell_name, contest.missing)]
    if not contest.rotates and named == [cell_name(move.cell) for move in gainers]:
        return [gains, f"Training lacks {'that cell' if len(named) == 1 else 'those cells'}."]
    before, after = (contest.figures(e)[MISSING_CELL] for e in (contest.baseline, leader))
    where = "each fold's excluded cell" if contest.rotates else listed(named)
    moved = f"from {level(before, 'acc')} to {level(after, 'acc')}"
    return [gains, f"In {where}, which training lacks, accuracy goes {moved}."]


def _other_effects(contest: Contest, leader: Entry) -> list[str]:
    effects = []
    if contest.on_cells:
        effects += [f"{capitalised(_move(contest, leader, 'cell_mean'))}."]
    elif not contest.is_cai:
        measure, gain = contest.measure(contest.alpha), contest.gain(leader, contest.alpha)
        effects += [f"Its {metric_name(measure)} is {change(gain, measure)}."]
    # AP sees only the order of the scores, so a method can keep it and still decide worse.
    loses = clear_sign(difference(leader.card, contest.baseline.card, "acc")) < 0
    if loses and "acc" not in contest.rule.aims:
        effects += [f"Over all rows, {_move(contest, leader, 'acc')}."]
    return effects


def _other_winners(contest: Contest, leader: Entry) -> list[str]:
    if contest.verdicts[leader].outcome != "better":
        return []
    rivals = [entry for entry in contest.ranked[1:] if not entry.is_ablation]
    others = [entry for entry in rivals if contest.verdicts[entry].outcome == "better"]
    if not others:
        return ["No other method is clearly better."] if rivals else []
    sign, aim = 1 if contest.on_cells else -1, contest.rule.aims[0]
    behind = [e.name for e in others if clear_sign(difference(leader.card, e.card, aim)) == sign]
    close = [entry.name for entry in others if entry.name not in behind]
    return [
        f"Also better than {contest.baseline.name}, {relation} {leader.name}: {listed(names)}."
        for names, relation in [(close, "and not clearly behind"), (behind, "but behind")]
        if names
    ]


def _harms(contest: Contest, leader: Entry) -> list[str]:
    """Other runs that a good summary figure could make look safe."""
    others = [entry for entry in contest.ranked if entry is not leader and not entry.is_ablation]
    harms = []
    for entry in (entry for entry in others if not entry.card.collapse):
        if falls := [move for move in contest.verdicts[entry].losers if move.falls_below_chance]:
            harms += [f"Below chance under {entry.name}: {cell_moves(falls)}."]
    collapsed = [entry.name for entry in others if entry.card.collapse]
    return harms + ([f"Collapsed: {listed(collapsed)}."] if collapsed else [])


def _recommended(contest: Contest) -> Entry | None:
    """Fixed for each kind of data beforehand, and so not chosen on this study's test rows."""
    return next((e for e in contest.ranked if e.is_recommended and not e.is_ablation), None)


def _advice(contest: Contest) -> list[str]:
    """What to do about a missing cell that has been measured."""
    if not (contest.on_cells and (method := _recommended(contest))):
        return []
    baseline, found = contest.baseline, contest.verdicts[method]
    ceilings = [entry for entry in contest.entries if entry.is_reference and entry.ranks_people]
    gains = [difference(e.card, baseline.card, "cell_min") for e in (method, *ceilings)]
    if all(gain.value < SMALL_COST and gain.high < SURELY_SMALL_COST for gain in gains):
        tried = listed(entry.name for entry in (method, *ceilings))
        return [
            f"Nothing is needed: under {tried}, the worst cell rises by under "
            f"{100 * SMALL_COST:.0f} points, so keep {baseline.name}."
        ]
    about = f"{method.name}, the recommended method for this kind of data"
    if found.outcome == "worse":
        return [f"Don't use {about}: here it is worse ({found.detail})."]
    if method is contest.leader and found.outcome == "better":
        return [f"Use {about}.", *_assumed(method)]
    standing = {"better": "is better", "trade": "offers a trade"}.get(found.outcome)
    effect = _move(contest, method, "cell_min")
    return [
        f"Use {about}. It {standing or 'shows no clear gain'} here: {effect}.",
        *_assumed(method),
    ]


def _assumed(method: Entry) -> list[str]:
    return [f"It assumes that {method.assumption}."] if method.assumption else []


def _without_rows(contest: Contest) -> list[str]:
    """No verdict can be measured, so the advice rests on the recommendation and the forecasts."""
    baseline, recommended = contest.baseline, _recommended(contest)
    method, cells = recommended or contest.ranked[0], listed(map(cell_name, contest.absent))
    before, after = (contest.figures(entry).get(FORECAST) for entry in (baseline, method))
    lowest = contest.figures(baseline)[MEASURED_MIN]
    opening = f"The data has no rows of {cells}, so no run's accuracy there can be measured."
    if not (before and after and after.defined):
        outlook = f"There is no forecast{f', as {after.reason}' if after else ''}."
        choice = f"Use {method.name}, the recommended method." if recommended else ""
    else:
        outlook = (
            f"The forecast{', for the hardest of them,' * (len(contest.absent) > 1)} is "
            f"{spanned(after, FORECAST)} under {method.name}, and {spanned(before, FORECAST)} "
            f"under {baseline.name}."
        )
        gain = min(after.value, contest.figures(method)[MEASURED_MIN].value)
        gain -= min(before.value, lowest.value)
        choice = f"Use {method.name}, " + (
            "the recommended method." if recommended else "whose worst cell is forecast highest."
        )
        if gain < SMALL_COST:
            is_served = before.value > lowest.value - SMALL_COST
            choice = "By the forecast, " + (
                "nothing is needed" if is_served else f"{method.name} doesn't help"
            )
            choice += f": keep {baseline.name}."
    found, rows = contest.verdicts[method], rows_to_measure(after)
    return [
        " ".join(
            filter(None, [opening, outlook, choice, _who_pays(found, f" under {method.name}")])
        ),
        *_assumed(method),
        "A forecast is no measurement: it assumes that label and group act additively.",
        f"About {rows} real rows of {'each' if contest.absent[1:] else 'that'} cell would measure "
        "it to ±10 points.",
        *_harms(contest, method),
    ]
