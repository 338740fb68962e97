"""Paired comparisons with a baseline, and what may be concluded from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from renata.errors import InputError
from renata.evaluation.intervals import Estimate, Figure
from renata.evaluation.scoring import Scorecard

Outcome = Literal["better", "trade", "worse", "not distinguishable", "undefined"]

ROUNDING = 1e-9  # a limit this close to zero is zero
QUALITY_WORDS = {"acc": "accuracy", "auc": "AUC", "ap": "AP"}


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    detail: str
    improvement: Figure
    quality: Figure  # model − baseline
    gap: Figure  # model − baseline


def cai(alpha: float, gap_fall: float, quality_rise: float) -> float:
    """CAI_α = α (gap_baseline − gap) + (1 − α) (acc − acc_baseline). RENATA's Eq. 4."""
    return alpha * gap_fall + (1 - alpha) * quality_rise


def difference(model: Scorecard, baseline: Scorecard, metric: str) -> Figure:
    """model − baseline, paired by person and by seed."""
    return _change(model, baseline, metric).figure()


def improvement(
    model: Scorecard, baseline: Scorecard, alpha: float, quality: str = "acc", gap: str = "acc_gap"
) -> Figure:
    """CAI_α with its interval. With `auc` and `auc_gap` it is CAUCI_α."""
    if not 0 <= alpha <= 1:
        raise InputError(f"alpha is {alpha}: give a weight between 0 and 1")
    gap_fall, quality_rise = _change(baseline, model, gap), _change(model, baseline, quality)
    return (alpha * gap_fall + (1 - alpha) * quality_rise).figure()


def improvements(
    model: Scorecard, baseline: Scorecard, alphas: Iterable[float]
) -> dict[str, Figure]:
    alphas = list(alphas)
    return {
        f"{name}_{alpha:g}": improvement(model, baseline, alpha, quality, f"{quality}_gap")
        for name, quality in [("cai", "acc"), ("cauci", "auc")]
        for alpha in alphas
    }


def _change(model: Scorecard, baseline: Scorecard, metric: str) -> Estimate:
    if (model.cells, model.seeds) != (baseline.cells, baseline.seeds):
        raise InputError("a paired comparison needs the same test rows and seeds on both sides")
    ours, theirs = model.estimate(metric), baseline.estimate(metric)
    # A gap's two error bounds wouldn't cancel, though a model equals itself exactly.
    is_same = np.array_equal(ours.errors, theirs.errors) and np.array_equal(
        ours.per_seed, theirs.per_seed
    )
    return 0 * ours if is_same else ours - theirs


def verdict(
    model: Scorecard, baseline: Scorecard, alpha: float, quality: str = "acc", gap: str = "acc_gap"
) -> Verdict:
    """Better only if the improvement is clear and nothing is clearly lost for it."""
    gain = improvement(model, baseline, alpha, quality, gap)
    changes = difference(model, baseline, quality), difference(model, baseline, gap)
    outcome, detail = _judge(gain, *changes, QUALITY_WORDS.get(quality, quality))
    if outcome == "better" and _clear_sign(difference(model, baseline, "acc")) < 0:
        # AUC and AP don't see a moved threshold.
        outcome, detail = "trade", f"{detail}, at the cost of accuracy"
    if model.constant and gain.defined:
        outcome = "trade" if outcome == "better" else outcome
        detail = "gives everyone the same answer"
    return Verdict(outcome, detail, gain, *changes)


def _judge(gain: Figure, quality: Figure, gap: Figure, word: str) -> tuple[Outcome, str]:
    if not gain.defined:
        return "undefined", gain.reason
    gained, rose, widened = _clear_sign(gain), _clear_sign(quality), _clear_sign(gap)
    quality_words = {1: f"higher {word}", 0: f"no clear change in {word}", -1: f"lower {word}"}
    gap_words = {1: "a larger gap", 0: "no clear change in the gap", -1: "a smaller gap"}
    both = f"{gap_words[widened]} and {quality_words[rose]}"

    if rose < 0 and widened < 0:
        return "trade", f"a smaller gap at the cost of {word}"
    if widened > 0 and (rose > 0 or gained > 0):
        return "trade", f"higher {word} at the cost of a larger gap"
    if gained < 0 or (rose < 0 and gap.value >= 0):
        return "worse", both if rose or widened else f"a loss in the gap and {word} taken together"
    if rose < 0:
        return "trade", f"lower {word} for a gap that is not clearly smaller"
    if gained > 0:
        return "better", both if rose or widened else f"a gain in the gap and {word} taken together"
    return "not distinguishable", both


def _clear_sign(figure: Figure) -> int:
    """+1 or −1 if the interval excludes zero, else 0."""
    return (figure.low > ROUNDING) - (figure.high < -ROUNDING)


def pareto_front(quality: Sequence[float], gap: Sequence[float]) -> np.ndarray:
    """Which points no other point beats on one axis and at least equals on the other."""
    points = np.column_stack([np.asarray(quality, float), -np.asarray(gap, float)])
    own, other = points[:, None], points[None, :]
    dominated = np.any((other >= own).all(axis=2) & (other > own).any(axis=2), axis=1)
    return ~dominated & ~np.isnan(points).any(axis=1)
