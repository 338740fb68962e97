"""Models against a baseline: their paired differences, and the verdicts that follow from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from renata.errors import InputError
from renata.evaluation.intervals import TAIL, Estimate, Interval
from renata.evaluation.metrics import MISSING_CELL
from renata.evaluation.scoring import CellName, Scorecard
from renata.phrases import listed

Outcome = Literal["better", "trade", "worse", "not distinguishable", "undefined"]

ROUNDING = 1e-9  # a limit this close to zero is zero
FALSE_WINNERS = 0.05  # of studies, at most, however many runs they have

_GAIN_AND_LOSS = {
    "cell_min": ("a better worst cell", "a lower worst cell"),
    "cell_mean": ("a higher mean over cells", "a lower mean over cells"),
    "acc": ("higher accuracy", "lower accuracy"),
    "ap": ("higher AP", "lower AP"),
}
_OF_A_GAP = ("a smaller gap", "a larger gap")


def cai(alpha: float, gap_fall: float, quality_rise: float) -> float:
    """CAI_α = α (gap_baseline − gap) + (1 − α) (acc − acc_baseline). RENATA's Eq. 4."""
    return alpha * gap_fall + (1 - alpha) * quality_rise


def difference(model: Scorecard, baseline: Scorecard, metric: str) -> Interval:
    """model − baseline, paired by person and by seed."""
    return model.less(baseline, metric).figure()


def improvement(
    model: Scorecard, baseline: Scorecard, alpha: float, quality: str = "acc", gap: str = "acc_gap"
) -> Interval:
    """CAI_α with its interval. With `auc` and `auc_gap` it is CAUCI_α."""
    if not 0 <= alpha <= 1:
        raise InputError(f"alpha is {alpha}: give a weight between 0 and 1")
    gap_fall, quality_rise = baseline.less(model, gap), model.less(baseline, quality)
    return (alpha * gap_fall + (1 - alpha) * quality_rise).figure()


def improvements(
    model: Scorecard, baseline: Scorecard, alphas: Iterable[float]
) -> dict[str, Interval]:
    alphas = list(alphas)
    return {
        f"{name}_{alpha:g}": improvement(model, baseline, alpha, quality, f"{quality}_gap")
        for name, quality in [("cai", "acc"), ("cauci", "auc")]
        for alpha in alphas
    }


def clear_sign(figure: Interval) -> int:
    """+1 or −1 if the interval excludes zero, else 0."""
    return (figure.low > ROUNDING) - (figure.high < -ROUNDING)


def in_folds(names: Sequence[str]) -> str:
    """in the fold without older / female"""
    return f"in the fold{'s' * (len(names) > 1)} without {listed(names)}"


def pareto_front(quality: Sequence[float], gap: Sequence[float]) -> np.ndarray:
    """Which points no other point beats on one axis and at least equals on the other."""
    points = np.column_stack([np.asarray(quality, float), -np.asarray(gap, float)])
    own, other = points[:, None], points[None, :]
    dominated = np.any((other >= own).all(axis=2) & (other > own).any(axis=2), axis=1)
    return ~dominated & ~np.isnan(points).any(axis=1)


@dataclass(frozen=True)
class Rule:
    """A clear gain in one of `aims` can make a run better. A clear loss in any metric counts."""

    aims: tuple[str, ...]  # a verdict rests on the first
    costs: tuple[str, ...]  # a clear loss here makes a gain a trade
    missing: tuple[CellName, ...] = ()  # a gain here, or in the worst cell, is one side of a trade

    @classmethod
    def on_cells(cls, missing: Sequence[CellName]) -> "Rule":
        """For training data that lacks a cell, where a gap can be closed by harming people."""
        return cls(("cell_min",), ("cell_mean",), (*missing,))

    @classmethod
    def on_gap(cls, quality: str = "acc", gap: str = "acc_gap") -> "Rule":
        # AP doesn't see a moved threshold, and a gap doesn't see who closes it.
        return cls((gap, quality), (*dict.fromkeys([gap, quality, "acc", "cell_min"]),))


@dataclass(frozen=True)
class CellMove:
    cell: CellName
    before: float
    after: float
    change: Interval
    falls_below_chance: bool
    fold: str = ""


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    detail: str
    moves: list[CellMove]  # of every cell that has rows, from the largest fall
    lost_folds: Sequence[str] = ()  # whose worst cell is clearly below the baseline's

    @property
    def sinks_a_cell(self) -> bool:
        return any(move.falls_below_chance for move in self.moves)

    @property
    def does_harm(self) -> bool:
        """Harm that a gain elsewhere doesn't make up for."""
        return self.sinks_a_cell or bool(self.lost_folds)

    @property
    def gainers(self) -> list[CellMove]:
        return _once_per_cell(m for m in reversed(self.moves) if clear_sign(m.change) > 0)

    @property
    def losers(self) -> list[CellMove]:
        losses = (m for m in self.moves if clear_sign(m.change) < 0 or m.falls_below_chance)
        return _once_per_cell(sorted(losses, key=lambda move: not move.falls_below_chance))


def _once_per_cell(moves: Iterable[CellMove]) -> list[CellMove]:
    """Each cell's first move, among those of its folds."""
    first: dict[CellName, CellMove] = {}
    for move in moves:
        first.setdefault(move.cell, move)
    return list(first.values())


def verdicts(models: Sequence[Scorecard], baseline: Scorecard, rule: Rule) -> list[Verdict]:
    """The chance that any of these models is wrongly called better is at most FALSE_WINNERS."""
    gains = {
        (place, aim): _gain(model, baseline, aim)
        for place, model in enumerate(models)
        for aim in rule.aims
    }
    winners = {place for place, _ in _clear_together(gains)}
    return [_judge(m, baseline, rule, place in winners) for place, m in enumerate(models)]


def _clear_together(gains: dict[tuple[int, str], Estimate]) -> set[tuple[int, str]]:
    """Holm's method: the error rate is shared among the gains that are not yet shown."""
    unshown = {key: gain for key, gain in gains.items() if not gain.reason}
    tested = set(unshown)
    while unshown:
        tail = min(TAIL, FALSE_WINNERS / len(unshown))
        left = {key: gain for key, gain in unshown.items() if gain.lower_limit(tail) <= ROUNDING}
        if len(left) == len(unshown):
            break
        unshown = left
    return tested - set(unshown)


def _gain(model: Scorecard, baseline: Scorecard, metric: str) -> Estimate:
    """Signed so that more is better: every metric without words of its own is a gap."""
    change = model.less(baseline, metric)
    return change if metric in _GAIN_AND_LOSS else -change


def _judge(model: Scorecard, baseline: Scorecard, rule: Rule, is_shown: bool) -> Verdict:
    moves = sorted(_cell_moves(model, baseline), key=lambda move: move.change.value)
    falls = any(move.falls_below_chance for move in moves)
    # The mean over folds can rise while one exclusion leaves its worst cell worse off.
    lost_folds = [
        name
        for name, fold in model.folds.items()
        if clear_sign(difference(fold, baseline.folds[name], "cell_min")) < 0
    ]
    return Verdict(*_outcome(model, baseline, rule, is_shown, falls, lost_folds), moves, lost_folds)


def _outcome(
    model: Scorecard,
    baseline: Scorecard,
    rule: Rule,
    is_shown: bool,
    falls_below_chance: bool,
    lost_folds: list[str],
) -> tuple[Outcome, str]:
    metrics = dict.fromkeys([*rule.aims, *rule.costs, "acc"])
    changes = {metric: _gain(model, baseline, metric).figure() for metric in metrics}
    if model.constant or (model.collapse and not baseline.collapse):
        return "worse", model.collapse
    if not changes[rule.aims[0]].defined:
        return "undefined", changes[rule.aims[0]].reason

    def clear(among: Sequence[str], sign: int) -> list[str]:
        moved = (metric for metric in among if clear_sign(changes[metric]) == sign)
        return [_GAIN_AND_LOSS.get(metric, _OF_A_GAP)[sign < 0] for metric in moved]

    gains, costs, losses = clear(rule.aims, 1), clear(rule.costs, -1), clear([*metrics], -1)
    costs += ["a cell that falls below chance"] * falls_below_chance
    costs += [f"a lower worst cell {in_folds(lost_folds)}"] if lost_folds else []
    if is_shown and gains and not costs:
        return "better", listed(gains) + (f", though with {listed(losses)}" if losses else "")
    gains = gains or clear(["cell_min"], 1)
    missing: list[str | list[CellName]] = [[cell] for cell in rule.missing]
    missing += [MISSING_CELL] * ((MISSING_CELL, "", "") in model.figures)
    if any(clear_sign(model.less(baseline, what).figure()) > 0 for what in missing):
        gains = gains or ["a gain in the missing cell"]
    if gains and costs:
        return "trade", f"{listed(gains)}, for {listed(costs)}"
    if losses:
        return "worse", listed(losses)
    if clear(rule.aims, 1):
        return "not distinguishable", f"{listed(gains)}, but not surely among this many runs"
    if gains:
        return "not distinguishable", f"only {listed(gains)}"
    return "not distinguishable", ""


def _cell_moves(model: Scorecard, baseline: Scorecard) -> list[CellMove]:
    """Under rotation, in each fold: their mean would set one fold's gain against another's loss."""
    if model.folds:
        return [
            replace(move, fold=name)
            for name, fold in model.folds.items()
            for move in _cell_moves(fold, baseline.folds[name])
        ]
    moves = []
    for cell in baseline.cell_names:
        before, after = baseline.cell(cell), model.cell(cell)
        if before.defined:
            change = model.less(baseline, [cell]).figure()
            falls = before.value > baseline.chance > after.value
            moves.append(CellMove(cell, before.value, after.value, change, falls))
    return moves
