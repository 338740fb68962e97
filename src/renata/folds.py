"""The rows that a model learns from, and their folds. A person is never on both sides of one."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from renata.cells import Cells
from renata.datasets.neighbours import linked_sets
from renata.training.learner import folds_by_person

FOLDS = 4
MOST_REPEATS, REPEATED_ROWS = 3, 3000  # small data is dealt into folds several times
COMMON_SHARE, COMMON_ROWS = 0.02, 30
LARGEST_TIE = 0.05  # of the rows. So many identical ones are a common kind of person


@dataclass(frozen=True)
class Cohort:
    """Each row's label, group and person as codes, and its weight."""

    labels: np.ndarray
    groups: np.ndarray
    people: np.ndarray
    weights: np.ndarray
    cells: Cells

    @classmethod
    def of(cls, labels: Any, groups: Any, people: Any, cells: Cells, weights: Any = None) -> Self:
        codes = np.asarray(labels, int), np.asarray(groups, int), pd.factorize(people)[0]
        weights = np.ones(len(labels)) if weights is None else weights / np.mean(weights)
        return cls(*codes, weights, cells)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> Self:
        arrays = ("labels", "groups", "people", "weights")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})

    @property
    def cell(self) -> np.ndarray:
        """Each row's position in a flattened array by label and group."""
        return self.labels * self.cells.shape[1] + self.groups

    @property
    def sizes(self) -> np.ndarray:
        return self.cells.count(self.labels, self.groups)

    def totals(self, values: Any = 1) -> np.ndarray:
        """The weighted sum in each cell."""
        sums = np.bincount(self.cell, self.weights * values, self.cells.size)
        return sums.reshape(self.cells.shape)

    def thinned(self, rows: int, seed: int) -> np.ndarray:
        """The positions of about so many rows. The largest cells give up theirs first."""
        sizes = np.sort(self.sizes.ravel())
        caps = (rows - sizes.cumsum() + sizes) / np.arange(len(sizes), 0, -1)
        chances = caps.max() / self.sizes.ravel()[self.cell]
        return np.flatnonzero(np.random.default_rng(seed).random(len(self)) < chances)


def held_out_rows(cohort: Cohort, seed: int, may_repeat: bool = True) -> list[np.ndarray]:
    """A mask for each fold, stratified by cell. Every row is held out equally often."""
    repeats = int(np.clip(REPEATED_ROWS // len(cohort), 1, MOST_REPEATS)) if may_repeat else 1
    random, masks = np.random.default_rng(seed), []
    for _ in range(repeats):
        order, folds = random.permutation(len(cohort)), np.empty(len(cohort), int)
        folds[order] = folds_by_person(cohort.people[order], cohort.cell[order], FOLDS)
        masks += [folds == fold for fold in np.unique(folds)]
    return masks


def first_twins(frame: pd.DataFrame) -> np.ndarray:
    """For each row, the first that is identical to it, unless chance would explain that.

    With a few coarse columns, many different people are alike, and a model may learn from that.
    """
    twins = pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0]
    copies = np.bincount(twins)[twins]
    if copies.max() == 1:
        return np.arange(len(frame))
    log_expected = np.log(len(frame))  # of such rows, if the columns were independent
    for _, values in frame.items():
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        log_expected += np.log(np.bincount(codes) / len(frame))[codes]
    is_copy = (log_expected < 0) & (copies <= max(LARGEST_TIE * len(frame), 2))
    return np.where(is_copy, np.unique(twins, return_index=True)[1][twins], np.arange(len(frame)))


def common_rows(values: np.ndarray) -> np.ndarray:
    """The positions of those whose inputs many people share, as with a few coarse columns."""
    hashes = pd.util.hash_pandas_object(pd.DataFrame(values, copy=False), index=False)
    kinds = pd.factorize(hashes)[0]
    return np.flatnonzero(np.bincount(kinds)[kinds] >= max(COMMON_SHARE * len(kinds), COMMON_ROWS))


def joined_people(people: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Codes from 0, in which the people of each pair of rows are one."""
    codes, distinct = pd.factorize(people)
    return linked_sets(codes[pairs], len(distinct))[codes].astype(int)
