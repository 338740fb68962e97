"""Whom a model serves: each cell's accuracy, measured on rows that it never saw, or forecast."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import betaincinv

from renata.cells import FEWEST_MEASURED, MOST_RARE
from renata.folds import Cohort
from renata.forecast import StandIns, forecast_limits
from renata.rule import Curves
from renata.training.learner import Stored

SURE_SIGNAL = 3  # standard errors. The folds share their training rows, so 2 would be too few


@dataclass(frozen=True)
class Tally(Stored):
    """Arrays by label and group."""

    rows: np.ndarray
    effective: np.ndarray  # the independent rows that would be as precise
    accuracy: np.ndarray
    plain: np.ndarray  # the accuracy of plain training, at equal priors

    @classmethod
    def measured(cls, cohort: Cohort, decisions: np.ndarray, plain: np.ndarray) -> Self:
        """A person's rows may all be alike, so they count as one (Kish's effective size)."""
        totals, size = cohort.totals(), cohort.cells.size
        pairs, pair = np.unique(cohort.people * size + cohort.cell, return_inverse=True)
        squares = np.bincount(pairs % size, np.bincount(pair, cohort.weights) ** 2, size)
        totals[totals == 0] = np.nan
        hits = (cohort.totals(each == cohort.labels) / totals for each in (decisions, plain))
        return cls(cohort.sizes, totals**2 / squares.reshape(totals.shape), *hits)

    @classmethod
    def forecast(cls, stand_ins: StandIns, logits: np.ndarray, plain: np.ndarray) -> Self:
        accuracy, errors = stand_ins.accuracy(logits), stand_ins.standard_error(logits)
        effective = (accuracy * (1 - accuracy)).clip(min=0.01) / np.square(errors).clip(min=1e-8)
        return cls(stand_ins.cohort.sizes, effective, accuracy, stand_ins.accuracy(plain))

    def line(self, cell: tuple[int, ...], is_forecast: bool) -> dict[str, Any]:
        """With a 95% interval: Clopper and Pearson's, where the cell is measured."""
        value, count = float(np.clip(self.accuracy[cell], 0, 1)), float(self.effective[cell])
        if is_forecast:
            low, high = forecast_limits(value, np.sqrt(max(value * (1 - value), 0.01) / count))
        else:
            right, wrong = value * count, (1 - value) * count
            low = betaincinv(right, wrong + 1, 0.025) if right else 0
            high = betaincinv(right + 1, wrong, 0.975) if wrong else 1
        limits = {"low": float(low), "high": float(high), "plain": float(self.plain[cell])}
        return {"accuracy": value, "forecast": is_forecast} | limits


@dataclass(frozen=True)
class Account(Stored):
    folds: Tally  # out of fold
    forecast: Tally
    test: Tally | None  # of the user's own test rows
    shares: np.ndarray  # of the cells, in the population
    has_signal: bool
    why_no_risks: str
    objective: dict[str, float]
    prevalence: dict[str, float]  # as given, by the group's name

    def cells(self, groups: list[str]) -> list[dict[str, Any]]:
        """A line for each cell, by its own rows wherever it has enough."""
        lines = []
        for cell, rows in np.ndenumerate(self.folds.rows):
            tallies = (t for t in (self.test, self.folds) if t and t.rows[cell] >= FEWEST_MEASURED)
            tally = next(tallies, self.forecast)
            line = tally.line(cell, tally is self.forecast)
            lines += [{"label": cell[0], "group": groups[cell[1]], "rows": int(rows)} | line]
        return lines

    def forecasts(self, groups: list[str]) -> list[dict[str, Any]]:
        """A line for each absent or rare cell, by the other cells' rows."""
        return [
            {"label": cell[0], "group": groups[cell[1]], "rows": int(rows)}
            | self.forecast.line(cell, True)
            for cell, rows in np.ndenumerate(self.folds.rows)
            if rows <= MOST_RARE and len(groups) > 1
        ]

    def at(self, curves: Curves, candidate: int, cut: int) -> Self:
        """Under another rule. The user's test rows are not kept, so they can't measure it."""
        folds = replace(self.folds, accuracy=curves.measured[candidate, ..., cut])
        forecast = replace(self.forecast, accuracy=curves.forecast[candidate, ..., cut])
        return replace(self, folds=folds, forecast=forecast, test=None)


def has_signal(scores: np.ndarray, cohort: Cohort) -> bool:
    """A score test, by person, of whether out-of-fold scores follow the label within groups."""
    totals, groups = cohort.totals(), cohort.groups
    members = totals.sum(axis=0)
    means = np.array([np.bincount(groups, cohort.weights * s) for s in scores.T]) / members
    centred = scores - means.T[groups]
    expected = np.einsum("ry,ry->r", centred, (totals / members).T[groups])
    gains = cohort.weights * (centred[np.arange(len(cohort)), cohort.labels] - expected)
    by_person = np.bincount(cohort.people, gains)
    return bool(by_person.sum() > SURE_SIGNAL * np.linalg.norm(by_person))
