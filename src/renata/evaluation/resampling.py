"""Draws of the test population: Rubin's Bayesian bootstrap over people."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from renata.evaluation.sample import Sample

DRAWS = 1000
WEIGHTS_AT_ONCE = 2**23  # 64 MB, which bounds the memory at any number of rows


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
    return int(np.clip(WEIGHTS_AT_ONCE // rows, 1, DRAWS))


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


def with_unseen_outcomes(
    draws: np.ndarray, people: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """(n · rate + a) / (n + a + b), with a, b ~ Gamma(½): Jeffreys' prior.

    Reweighting can't produce an outcome that the sample lacks. Without this, 5 right out of 5
    would have the interval [1, 1], and one row on which two models differ would decide a verdict.
    """
    hits, misses = random.standard_gamma(0.5, (2, *draws.shape))
    return (people[:, None] * draws + hits) / (people[:, None] + hits + misses)
