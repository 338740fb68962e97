"""Gaps and minima over groups, with errors that stay valid where groups tie.

Each is the largest of several differences between two rates. A maximum is not smooth at a tie and
its estimate is biased upward there, so a percentile interval never covers a true gap of zero.
"""

import numpy as np

from renata.evaluation.estimates import Estimate

LIMIT_Z = 1.96
CONTENDING_Z = 2.5  # a difference within this many standard errors might truly be the largest
PAIRS_AT_ONCE = 512


def gap(values: np.ndarray, draws: np.ndarray) -> Estimate:
    """max over rates r and groups g, h of (r_g − r_h). `values` is indexed by rate and group."""
    rates, groups = values.shape
    pairs = np.nonzero(np.kron(np.eye(rates), 1 - np.eye(groups)))
    return _largest_difference(values.ravel(), draws.reshape(values.size, -1), *pairs)


def minimum(values: np.ndarray, draws: np.ndarray) -> Estimate:
    """min_g r_g = −max_g (0 − r_g)."""
    groups = np.arange(len(values))
    values, draws = np.append(values, 0), np.vstack([draws, np.zeros_like(draws[0])])
    return -_largest_difference(values, draws, np.full_like(groups, len(groups)), groups)


def _largest_difference(
    values: np.ndarray, draws: np.ndarray, top: np.ndarray, bottom: np.ndarray
) -> Estimate:
    """max_p (values[top_p] − values[bottom_p]), with the two bounds on its error."""
    value = (values[top] - values[bottom]).max()
    means, covariance = draws.mean(axis=1), np.cov(draws)
    centre = means[top] - means[bottom]
    variance = covariance[top, top] + covariance[bottom, bottom] - 2 * covariance[top, bottom]
    spread = np.sqrt(np.maximum(variance, 1e-24))

    # The truly largest pair lies under its own upper limit, and so under the highest of them.
    highest = np.argmax(centre + LIMIT_Z * spread)
    at_most = draws[top[highest]] - draws[bottom[highest]]

    # The maximum is at least any one pair's difference. The surest pair is picked by the data,
    # so it is charged the worst standardised error among the pairs that contend with it.
    surest = np.argmax(centre - LIMIT_Z * spread)
    contenders = np.flatnonzero(centre[surest] - centre <= CONTENDING_Z * (spread[surest] + spread))
    worst = np.full(draws.shape[1], -np.inf)
    for block in np.array_split(contenders, 1 + len(contenders) // PAIRS_AT_ONCE):
        errors = centre[block, None] - (draws[top[block]] - draws[bottom[block]])
        worst = np.maximum(worst, (errors / spread[block, None]).max(axis=0))
    at_least = centre[surest] - spread[surest] * worst

    return Estimate(np.array([value]), value - np.stack([at_most, at_least]))
