"""Drawing rows so that no person ends up on both sides of a split.

A pool is a frame with the columns person, label and group, sorted by person in random order.
Taking rows from the top of each cell then spends as few people as possible.
"""

import numpy as np
import pandas as pd


def shuffled(pool: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    place = rng.permutation(pool["person"].max() + 1)
    return pool.iloc[np.argsort(place[pool["person"]], kind="stable")]


def without_people(pool: pd.DataFrame, taken: pd.DataFrame) -> pd.DataFrame:
    return pool[~pool["person"].isin(taken["person"])]


def cell_sizes(rows: pd.DataFrame, groups: int) -> np.ndarray:
    """Row counts, shaped (label, group)."""
    return np.bincount(rows["label"] * groups + rows["group"], minlength=2 * groups).reshape(2, -1)


def take(pool: pd.DataFrame, quotas: np.ndarray) -> pd.DataFrame:
    """The first quotas[label, group] rows of each cell, or all that it has."""
    rank = pool.groupby(["label", "group"]).cumcount()
    return pool[rank < quotas[pool["label"], pool["group"]]]


def take_share(pool: pd.DataFrame, share: float) -> pd.DataFrame:
    """Whole people, until they hold this share of the rows."""
    return pool[pool["person"].isin(pool["person"].iloc[: round(share * len(pool))])]


def paper_proportions(rows: float, kept: np.ndarray) -> np.ndarray:
    """Half the rows for each label, spread over its cells by their weights in `kept`.

    With one of four cells excluded this is the paper's 2 : 1 : 1.
    """
    return np.floor(rows / 2 * kept / kept.sum(axis=1, keepdims=True) + 1e-9).astype(int)


def largest_balanced_test(sizes: np.ndarray, kept: np.ndarray) -> int:
    """Rows per cell: up to all of an excluded cell, two thirds of any other, a third overall."""
    spare = np.where(kept == 0, sizes, sizes * 2 // 3)
    return int(min(spare.min(), sizes.sum() // (3 * sizes.size)))
