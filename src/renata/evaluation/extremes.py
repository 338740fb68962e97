"""Gaps and minima over groups, with errors that stay valid where groups tie.

Each is the largest of several differences between two rates. A maximum is not smooth at a tie and
its estimate is biased upward there, so a percentile interval never covers a true gap of zero.
Its upper limit is sound, as a maximum is convex. Only the lower one needs other draws.
"""

import numpy as np

from renata.evaluation.estimates import Estimate

LIMIT_Z = 1.96  # the surest pair has the highest 95% lower limit
CONTENDING_Z = 2.5  # a difference within this many standard errors might truly be the largest
PAIRS_AT_ONCE = 512


def gap(values: np.ndarray, draws: np.ndarray) -> Estimate:
    """max over rates r and groups g, h of (r_g − r_h). `values` is indexed by rate and group."""
    rates, groups = values.shape
    pairs = np.nonzero(np.kron(np.eye(rates), 1 - np.eye(groups)))
    return _between(
        value=np.ptp(values, axis=1).max(),
        at_least=_surest_difference(draws.reshape(values.size, -1), *pairs),
        at_most=np.ptp(draws, axis=1).max(axis=0),
    )


def minimum(values: np.ndarray, draws: np.ndarray) -> Estimate:
    """min_g r_g = −max_g (0 − r_g)."""
    groups, zero = np.arange(len(values)), np.full(len(values), len(values))
    at_most = -_surest_difference(np.vstack([draws, np.zeros_like(draws[0])]), zero, groups)
    return _between(values.min(), at_least=draws.min(axis=0), at_most=at_most)


def _between(value: float, at_least: np.ndarray, at_most: np.ndarray) -> Estimate:
    return Estimate(np.array([value]), value - np.stack([at_most, at_least]))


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
