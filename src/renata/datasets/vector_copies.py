"""Finding the embeddings that lie far closer together than chance allows, as near-copies' do."""

import numpy as np

from renata.datasets.neighbours import in_small_sets, nearest

SAMPLED_ROWS = 4096
# With fewer columns of many values, it is a table, in which different people can be all but equal.
FEWEST_COLUMNS, FEWEST_VALUES = 64, 32
WIDTH = 128  # wider vectors are projected, which keeps distances to about 6%
CLOSE, NEIGHBOURS = 8, 16  # a copy is among the closest, and the rest show what is usual there
MOST_RATIO = 0.5  # of a copy's distance to that of the first neighbour after the closest
MOST_CHANCE = 1e-3  # that a row has so close a neighbour by luck


def near_copies(vectors: np.ndarray, distinct: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Pairs of positions in `distinct`, which picks the rows. `people` codes those from 0."""
    sample = vectors[distinct[:: 1 + len(distinct) // SAMPLED_ROWS]]
    columns = np.count_nonzero(np.diff(np.sort(sample, axis=0), axis=0), axis=0) >= FEWEST_VALUES
    if columns.sum() < FEWEST_COLUMNS:
        return np.empty((0, 2), int)
    centre, spread = sample[:, columns].mean(axis=0), sample[:, columns].std(axis=0, dtype=float)
    draws = np.random.default_rng(0).normal(size=(len(spread), min(len(spread), WIDTH)))
    axes = (np.linalg.qr(draws)[0] / spread[:, None]).astype("float32")
    parts = np.array_split(distinct, 1 + len(distinct) // SAMPLED_ROWS)
    points = np.concatenate([(vectors[part][:, columns] - centre) @ axes for part in parts])

    found, distances = nearest(points, NEIGHBOURS, np.arange(len(points)))
    reach = _reach(distances[:, CLOSE:].clip(min=1e-9), found)
    looseness = distances[:, :CLOSE] / np.minimum(reach[:, None], reach[found[:, :CLOSE]])
    rows, ranks = np.nonzero(looseness < 1)
    return in_small_sets(np.c_[rows, found[rows, ranks]], looseness[rows, ranks], people)


def _reach(usual: np.ndarray, found: np.ndarray) -> np.ndarray:
    """How near each row a copy must lie: r, where CLOSE · (r / usual₀)^d = MOST_CHANCE.

    d is the dimension that the rows fill, since the k-th distance grows as k^(1/d).
    It is the lower of that among the row's neighbours and that of the whole data set.
    """
    growth = np.log(usual[:, -1] / usual[:, 0]) / np.log((NEIGHBOURS - 0.5) / (CLOSE + 0.5))
    ratio = (MOST_CHANCE / CLOSE) ** np.maximum(growth[found].mean(axis=1), np.median(growth))
    return (usual[:, 0] * np.minimum(ratio, MOST_RATIO)).clip(min=1e-30)
