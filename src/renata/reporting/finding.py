"""The finding in plain sentences: which method, how much, how sure, who gains and who pays."""

from collections.abc import Sequence

from renata.evaluation.differences import clear_sign, difference
from renata.evaluation.verdicts import CellMove, Verdict
from renata.reporting.contest import Contest, Entry
from renata.reporting.words import capitalised, cell_name, change, level, listed, metric_name

CELLS_WITH_FIGURES = 4
NOTABLE_FALL = 0.01


def finding(contest: Contest) -> list[str]:
    """The first item stands alone, so it names who pays. The others qualify it."""
    leader, baseline = contest.leader, contest.baseline.name
    if not leader:
        subject = "Only ablations are" if contest.ranked else "Nothing is"
        return [f"{subject} compared with {baseline}, which has {_levels(contest)}."]
    found = contest.verdicts[leader]
    if found.outcome == "undefined":
        measure = metric_name(contest.rule.aims[0])
        return [f"The models cannot be ranked, as the {measure} is undefined: {found.detail}."]

    effect = listed(_move(contest, leader, metric) for metric in contest.rule.aims)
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
        f"Who gains: {cell_moves(found.gainers)}." if found.gainers else "No cell clearly gains.",
        *_other_effects(contest, leader),
        *_other_winners(contest, leader),
        *_harms(contest, leader),
    ]


def cell_moves(moves: Sequence[CellMove]) -> str:
    """younger / male, from 65.9% to 43.7%"""
    named = [
        cell_name(move.cell)
        + (f", from {move.before:.1%} to {move.after:.1%}" if place < CELLS_WITH_FIGURES else "")
        for place, move in enumerate(moves)
    ]
    return "; ".join(named)


def _who_pays(found: Verdict) -> str:
    if found.losers:
        return f"Who pays: {cell_moves(found.losers)}."
    # An unclear loss may still be a large one.
    if falls := [move for move in found.moves[:1] if move.after < move.before - NOTABLE_FALL]:
        return f"No cell clearly loses. The largest fall is in {cell_moves(falls)}."
    return "No cell clearly loses."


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


def _other_effects(contest: Contest, leader: Entry) -> list[str]:
    effects = []
    if contest.missing:
        before, after = (contest.figures(e)["cell_missing"] for e in (contest.baseline, leader))
        effects += [
            f"In {listed(map(cell_name, contest.missing))}, which training lacks, accuracy goes "
            f"from {level(before, 'acc')} to {level(after, 'acc')}."
        ]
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
