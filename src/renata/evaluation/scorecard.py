"""All that is known about one model, over its seeds, on one test set."""

from dataclasses import dataclass, field

import numpy as np

from renata.errors import InputError, nearest
from renata.evaluation.estimates import Estimate, Figure


@dataclass(frozen=True, eq=False)
class Scorecard:
    figures: dict[tuple[str, str], Figure] = field(repr=False)  # by metric and group
    errors: dict[str, np.ndarray] = field(repr=False)  # each overall metric's error draws
    cells: dict[str, tuple[int, int]]  # each group's negatives and positives, per seed
    n_test: int
    notes: list[str]
    constant: bool  # whether everyone gets the same decision, in at least half of the seeds

    @property
    def groups(self) -> list[str]:
        return list(self.cells)

    @property
    def seeds(self) -> int:
        return len(self.figure("acc").per_seed)

    def figure(self, metric: str, group: str = "") -> Figure:
        """An overall metric, or a by-group metric of the named group."""
        if group and group not in self.cells:
            raise InputError(f"no group '{group}': did you mean '{nearest(group, self.cells)}'?")
        if (metric, group) not in self.figures:
            valid = [name for name, of_group in self.figures if of_group == group]
            raise InputError(f"no metric '{metric}' here: choose from {', '.join(valid)}")
        return self.figures[metric, group]

    def estimate(self, metric: str) -> Estimate:
        """An overall metric in the form that paired comparisons need."""
        figure = self.figure(metric)
        return Estimate(np.array(figure.per_seed), self.errors[metric], figure.reason)

    def worst_group(self, metric: str = "acc") -> str:
        """The group with the lowest mean, or "" if any group's is undefined."""
        values = np.array([self.figure(metric, group).value for group in self.groups])
        return "" if np.isnan(values).any() else self.groups[values.argmin()]
