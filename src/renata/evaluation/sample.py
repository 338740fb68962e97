"""What metrics are computed from: test rows, and one model's predictions on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Sample:
    """Labels are 0 or 1. Groups and persons are codes that count from 0."""

    labels: np.ndarray
    groups: np.ndarray
    persons: np.ndarray
    group_names: list[str]
    balanced: bool = False  # whether the cells' sizes are fixed by design

    @cached_property
    def cells(self) -> np.ndarray:
        """Each row's cell: 2 · group + label."""
        return 2 * self.groups.astype(np.int64) + self.labels

    @cached_property
    def rows_per_cell(self) -> np.ndarray:
        """Counts, indexed by group and label."""
        return np.bincount(self.cells, minlength=2 * len(self.group_names)).reshape(-1, 2)

    @cached_property
    def members(self) -> list[np.ndarray]:
        """The rows of each group, and last all rows: the order of every by-group array."""
        by_group = np.argsort(self.groups, kind="stable")
        ends = self.rows_per_cell.sum(axis=1).cumsum()
        return [*np.split(by_group, ends[:-1]), np.arange(len(self.labels))]

    @cached_property
    def people(self) -> np.ndarray:
        """For each entry of `members`: how many people have label 0, label 1, and either."""

        def count(rows: np.ndarray) -> list[int]:
            persons, positive = self.persons[rows], self.labels[rows] == 1
            return [len(pd.unique(p)) for p in (persons[~positive], persons[positive], persons)]

        return np.array([count(rows) for rows in self.members])


@dataclass(frozen=True)
class Predictions:
    """Decisions come apart from scores, since a method may have its own thresholds."""

    scores: np.ndarray
    decisions: np.ndarray

    @property
    def are_probabilities(self) -> bool:
        return bool(self.scores.min() >= 0 and self.scores.max() <= 1)

    @property
    def have_one_score(self) -> bool:
        return bool(self.scores.min() == self.scores.max())

    @property
    def have_one_decision(self) -> bool:
        return bool(self.decisions.min() == self.decisions.max())


def constant_predictions(label: int, rows: int) -> Predictions:
    return Predictions(np.full(rows, float(label)), np.full(rows, label))
