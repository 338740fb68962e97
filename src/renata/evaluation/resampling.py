"""Draws of the test population: Rubin's Bayesian bootstrap over people."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse

from renata.evaluation.sample import Sample

DRAWS = 1000
WEIGHTS_AT_ONCE = 2**19  # 4 MB: blocks that stay in the cache are faster, and bound the memory
NARROWEST_BLOCK = 8  # one cache line per row


def draw_weights(sample: Sample, population: int, width: int) -> Iterator[np.ndarray]:
    """w_person ~ Exp(1), as (rows, width) blocks that together hold all draws.

    A person's weights depend only on their code, `population` and `width`, so they are the same
    for every run and seed. No weight is zero, so no draw loses a small group.
    """
    random = np.random.default_rng(0)
    for start in range(0, DRAWS, width):
        weights = random.standard_exponential((population, min(width, DRAWS - start)))
        weights = weights[sample.persons]
        yield _hold_cell_sizes(weights, sample) if sample.balanced else weights


def block_width(rows: int) -> int:
    return int(np.clip(WEIGHTS_AT_ONCE // rows, NARROWEST_BLOCK, DRAWS))


def summing_matrix(
    bins: np.ndarray, rows: np.ndarray, shape: tuple[int, int], values: np.ndarray | float = 1.0
) -> sparse.csr_array:
    """The matrix M for which (M @ weights)[b] = Σ value · weight, over the rows in bin b."""
    entries = np.broadcast_to(values, rows.shape).astype(np.float64)
    return sparse.csr_array((entries, (bins, rows)), shape=shape)


def _hold_cell_sizes(weights: np.ndarray, sample: Sample) -> np.ndarray:
    sizes, rows = sample.rows_per_cell.ravel(), np.arange(len(weights))
    totals = summing_matrix(sample.cells, rows, (len(sizes), len(rows))) @ weights
    return weights * sizes[sample.cells, None] / totals[sample.cells]


def draw_priors(rates: Iterable[str], sample: Sample, fingerprint: int) -> dict[str, np.ndarray]:
    """a, b ~ Gamma(½) for each rate, group and draw: the weights of one more hit and miss."""
    random = np.random.default_rng([1, fingerprint])
    return {rate: random.standard_gamma(0.5, (2, len(sample.members), DRAWS)) for rate in rates}


def with_unseen_outcomes(draws: np.ndarray, people: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """(n · rate + a) / (n + a + b), which for a plain proportion gives Jeffreys' interval.

    Reweighting can't produce an outcome that the sample lacks. Without this, 5 right out of 5
    would have the interval [1, 1], and one row on which two models differ would decide a verdict.
    """
    hits, misses = prior
    return (people[:, None] * draws + hits) / (people[:, None] + hits + misses)
