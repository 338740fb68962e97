"""What metrics are computed from: test rows, and one model's predictions on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from renata.cells import Cells

UNNAMED = ("negative", "positive")


@dataclass(frozen=True)
class Sample:
    """Labels, groups and persons are codes that count from 0."""

    labels: np.ndarray
    groups: np.ndarray
    persons: np.ndarray
    group_names: list[str]
    balanced: bool = False  # whether the cells' sizes are fixed by design
    label_names: Sequence[str] = UNNAMED

    @cached_property
    def grid(self) -> Cells:
        return Cells(labels=[*self.label_names], groups=self.group_names)

    @cached_property
    def cells(self) -> np.ndarray:
        """Each row's cell."""
        return self.grid.index(self.labels, self.groups.astype(np.int64))

    @cached_property
    def rows_per_cell(self) -> np.ndarray:
        """Counts, indexed by group and label."""
        return self.grid.count(self.labels, self.groups).T

    @cached_property
    def members(self) -> list[np.ndarray]:
        """The rows of each group, and last all rows: the order of every by-group array."""
        by_group = np.argsort(self.groups, kind="stable")
        ends = self.rows_per_cell.sum(axis=1).cumsum()
        return [*np.split(by_group, ends[:-1]), np.arange(len(self.labels))]

    @cached_property
    def has_a_row_per_person(self) -> bool:
        return bool(np.bincount(self.persons).max() == 1)

    @cached_property
    def people(self) -> np.ndarray:
        """For each entry of `members`: how many people have each label, and last any."""

        def count(rows: np.ndarray) -> list[int]:
            persons, labels = self.persons[rows], self.labels[rows]
            by_label = (persons[labels == label] for label in range(self.grid.classes))
            return [len(pd.unique(each)) for each in (*by_label, persons)]

        return np.array([count(rows) for rows in self.members])


@dataclass(frozen=True)
class Predictions:
    """Decisions come apart from scores, since a method may have its own thresholds."""

    scores: np.ndarray  # the second class's, or for more classes a column for each, or more
    decisions: np.ndarray

    @property
    def are_probabilities(self) -> bool:
        return bool(self.scores.min() >= 0 and self.scores.max() <= 1)

    @property
    def have_one_score(self) -> bool:
        return bool((self.scores == self.scores[0]).all())

    @property
    def have_one_decision(self) -> bool:
        return bool(self.decisions.min() == self.decisions.max())


def constant_predictions(label: int, rows: int, classes: int = 2) -> Predictions:
    scores = np.tile(np.eye(classes)[label], (rows, 1))
    return Predictions(scores[:, 1] if classes == 2 else scores, np.full(rows, label))
