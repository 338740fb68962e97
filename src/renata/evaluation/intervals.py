"""95% intervals that cover both test sampling and seed variation.

A gap is the largest of several differences between two rates. A maximum is not smooth at a tie and
its estimate is biased upward there, so a percentile interval never covers a true gap of zero.
Its upper limit is sound, as a maximum is convex. Only the lower one needs other draws.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

DRAWS, TAIL = 1000, 0.025
LIMIT_Z = 1.96  # the surest pair has the highest 95% lower limit
CONTENDING_Z = 2.5  # a difference within this many standard errors might truly be the largest
PAIRS_AT_ONCE = 512


@dataclass(frozen=True)
class Interval:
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
    def of(cls, value: float, *draws: np.ndarray) -> Self:
        """From one seed's bootstrap draws, or from those of an upper and then a lower bound."""
        return cls(np.array([value]), np.broadcast_to(value - np.array(draws), (2, len(draws[0]))))

    @classmethod
    def undefined(cls, reason: str) -> Self:
        return cls(np.array([np.nan]), np.zeros((2, DRAWS)), reason)

    @classmethod
    def over_seeds(cls, seeds: Sequence[Self]) -> Self:
        per_seed = np.concatenate([seed.per_seed for seed in seeds])
        errors = np.mean([seed.errors for seed in seeds], axis=0)
        return cls(per_seed, errors, join_reasons(seed.reason for seed in seeds))

    @classmethod
    def mean(cls, parts: Sequence[Self]) -> Self:
        per_seed = np.mean([part.per_seed for part in parts], axis=0)
        errors = sum((part.errors for part in parts[1:]), parts[0].errors) / len(parts)
        return cls(per_seed, errors, join_reasons(part.reason for part in parts))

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

    @property
    def quantiles(self) -> np.ndarray:
        """The lower, median and upper error, by row: all that an interval takes from the draws."""
        return np.quantile(self.errors, [TAIL, 0.5, 1 - TAIL], axis=1).T

    def figure(self, smallest: float = -math.inf, largest: float = math.inf) -> Interval:
        """limit = mean − median error ∓ √(sampling margin² + seed margin²), kept in range."""
        per_seed = tuple(self.per_seed.tolist())
        if self.reason:
            return Interval(math.nan, math.nan, math.nan, self.reason, per_seed)
        value, seeds = float(self.per_seed.mean()), seed_margin(self.per_seed)
        lower, median, upper = self.quantiles.T
        low = value - median[1] - math.hypot(upper[1] - median[1], seeds)
        high = value - median[0] + math.hypot(median[0] - lower[0], seeds)
        low, high = min(max(low, smallest), value), max(min(high, largest), value)
        return Interval(value, float(low), float(high), "", per_seed)

    def lower_limit(self, tail: float) -> float:
        """The limit that lies above the truth with probability `tail`. NaN if undefined.

        Few draws lie that far out, so the 95% sampling margin is widened as a normal one would be.
        """
        _, median, upper = self.quantiles[1]
        sampling = (upper - median) * ndtri(tail) / ndtri(TAIL)
        margin = math.hypot(sampling, seed_margin(self.per_seed, tail))
        return float(self.per_seed.mean() - median - margin)


class Summary(Estimate):
    """An estimate whose `errors` are only their quantiles. Its limits are the same."""

    @property
    def quantiles(self) -> np.ndarray:
        return self.errors

    def __add__(self, other: Estimate) -> Estimate:
        raise TypeError("quantiles don't add: a sum needs the draws")

    def __rmul__(self, factor: float) -> "Summary":
        bounds = self.errors if factor >= 0 else self.errors[::-1, ::-1]
        return Summary(factor * self.per_seed, factor * bounds, self.reason)


def seed_margin(per_seed: np.ndarray, tail: float = TAIL) -> float:
    """t(1 − tail, S − 1) · s / √S. One seed says nothing about seeds, and gives 0."""
    seeds = len(per_seed)
    if seeds == 1:
        return 0.0
    return float(stdtrit(seeds - 1, 1 - tail) * per_seed.std(ddof=1) / math.sqrt(seeds))


def join_reasons(reasons: Iterable[str]) -> str:
    parts = (part for reason in reasons if reason for part in reason.split("; "))
    return "; ".join(dict.fromkeys(parts))


def with_unseen_outcomes(draws: np.ndarray, people: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """(n · rate + a) / (n + a + b), with a, b ~ Gamma(½): Jeffreys' interval for a proportion.

    Reweighting can't produce an outcome that the sample lacks. Without this, 5 right out of 5
    would have the interval [1, 1], and one row on which two models differ would decide a verdict.
    """
    hits, misses = prior
    return (people[..., None] * draws + hits) / (people[..., None] + hits + misses)


def gap(values: np.ndarray, draws: np.ndarray, at_least: np.ndarray | None = None) -> Estimate:
    """max over rates r and groups g, h of (r_g − r_h). `values` is indexed by rate and group.

    For rates that aren't smooth, `draws` bound them from above and `at_least` from below.
    """
    rates, groups = values.shape
    top, bottom = np.nonzero(np.kron(np.eye(rates), 1 - np.eye(groups)))
    bounds = np.array([draws] if at_least is None else [at_least, draws])
    rows = bounds.reshape(-1, draws.shape[-1])
    surest = _surest_difference(rows, top, len(rows) - values.size + bottom)
    widest = (draws.max(axis=1) - bounds[0].min(axis=1)).max(axis=0)
    return Estimate.of(np.ptp(values, axis=1).max(), widest, surest)


def minimum(values: np.ndarray, draws: np.ndarray) -> Estimate:
    """min_g r_g = −max_g (0 − r_g)."""
    groups, zero = np.arange(len(values)), np.full(len(values), len(values))
    at_most = -_surest_difference(np.vstack([draws, np.zeros_like(draws[0])]), zero, groups)
    return Estimate.of(values.min(), at_most, draws.min(axis=0))


def lowest_ratio(values: np.ndarray, draws: np.ndarray) -> Estimate:
    """min over rates r and groups g, h of r_g / r_h, which is exp(−the gap in log r)."""
    at_least, at_most = np.exp(gap(np.zeros_like(values), np.log(draws)).errors)
    return Estimate.of((values.min(axis=1) / values.max(axis=1)).min(), at_most, at_least)


def _surest_difference(draws: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Draws of a lower bound on max_p (rate[top_p] − rate[bottom_p]).

    The maximum is at least any one pair's difference. The surest pair is picked by the data, so it
    is charged the worst standardised error among the pairs that contend with it. With no other
    contender, these are that pair's own draws.
    """
    means, covariance = draws.mean(axis=1), np.cov(draws)
    centre = means[top] - means[bottom]
    variance = covariance[top, top] + covariance[bottom, bottom] - 2 * covariance[top, bottom]
    spread = np.sqrt(np.maximum(variance, 1e-24))

    surest = np.argmax(centre - LIMIT_Z * spread)
    contenders = np.flatnonzero(centre[surest] - centre <= CONTENDING_Z * (spread[surest] + spread))
    worst = np.full(draws.shape[1], -np.inf)
    for block in np.array_split(contenders, 1 + len(contenders) // PAIRS_AT_ONCE):
        errors = centre[block, None] - (draws[top[block]] - draws[bottom[block]])
        worst = np.maximum(worst, (errors / spread[block, None]).max(axis=0))
    return centre[surest] - spread[surest] * worst
