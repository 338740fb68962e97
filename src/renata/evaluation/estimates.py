"""A figure with its 95% interval, which covers both test sampling and seed variation."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

TAIL = 0.025


@dataclass(frozen=True)
class Figure:
    """A mean over seeds and its interval. An undefined one is all NaN, and `reason` says why."""

    value: float
    low: float
    high: float
    reason: str = ""
    per_seed: tuple[float, ...] = ()

    @property
    def defined(self) -> bool:
        return not math.isnan(self.value)


@dataclass(frozen=True)
class Estimate:
    """A quantity's value in each seed, and draws of the sampling error of their mean.

    An error is the estimate minus the truth. For a smooth metric the two rows of `errors` are
    equal. A gap's error depends on which groups are truly the extremes, so there row 0 bounds it
    from below and row 1 from above. Column d of all estimates comes from the same draw of people,
    so sums and differences are paired.
    """

    per_seed: np.ndarray
    errors: np.ndarray
    reason: str = ""

    @classmethod
    def smooth(cls, value: float, draws: np.ndarray) -> Self:
        return cls(np.array([value]), np.stack([value - draws] * 2))

    @classmethod
    def undefined(cls, reason: str, draws: int) -> Self:
        return cls(np.array([np.nan]), np.zeros((2, draws)), reason)

    @classmethod
    def over_seeds(cls, seeds: Sequence[Self]) -> Self:
        per_seed = np.concatenate([seed.per_seed for seed in seeds])
        errors = np.mean([seed.errors for seed in seeds], axis=0)
        return cls(per_seed, errors, join_reasons(seed.reason for seed in seeds))

    def __add__(self, other: "Estimate") -> "Estimate":
        reason = join_reasons([self.reason, other.reason])
        return Estimate(self.per_seed + other.per_seed, self.errors + other.errors, reason)

    def __rmul__(self, factor: float) -> "Estimate":
        bounds = self.errors if factor >= 0 else self.errors[::-1]
        return Estimate(factor * self.per_seed, factor * bounds, self.reason)

    def __neg__(self) -> "Estimate":
        return -1 * self

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self + -other

    def figure(self, smallest: float = -math.inf, largest: float = math.inf) -> Figure:
        """limit = mean − median error ∓ √(sampling margin² + seed margin²), kept in range."""
        per_seed = tuple(self.per_seed.tolist())
        if self.reason:
            return Figure(math.nan, math.nan, math.nan, self.reason, per_seed)
        value, seeds = float(self.per_seed.mean()), seed_margin(self.per_seed)
        lower, median, upper = np.quantile(self.errors, [TAIL, 0.5, 1 - TAIL], axis=1)
        low = value - median[1] - math.hypot(upper[1] - median[1], seeds)
        high = value - median[0] + math.hypot(median[0] - lower[0], seeds)
        low, high = min(max(low, smallest), value), max(min(high, largest), value)
        return Figure(value, float(low), float(high), "", per_seed)


def seed_margin(per_seed: np.ndarray) -> float:
    """t(0.975, S − 1) · s / √S. One seed says nothing about seeds, and gives 0."""
    seeds = len(per_seed)
    if seeds == 1:
        return 0.0
    return float(stdtrit(seeds - 1, 1 - TAIL) * per_seed.std(ddof=1) / math.sqrt(seeds))


def join_reasons(reasons: Iterable[str]) -> str:
    parts = (part for reason in reasons if reason for part in reason.split("; "))
    return "; ".join(dict.fromkeys(parts))
