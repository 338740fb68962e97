"""Every metric, with intervals and verdicts, for any models' predictions held in memory."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from renata.errors import InputError
from renata.evaluation.intervals import Figure
from renata.evaluation.metrics import BY_GROUP, OVERALL
from renata.evaluation.sample import Predictions, Sample, constant_predictions
from renata.evaluation.scoring import Scorecard, score_models
from renata.evaluation.verdicts import Verdict, difference, improvements, verdict

MAX_GROUPS = 256
VALUES_SHOWN = 10


@dataclass(frozen=True)
class Audit:
    """The intervals cover test sampling. They say nothing about training the models again."""

    baseline: str
    models: dict[str, Scorecard]
    constant: Scorecard  # the reference that gives everyone the commoner label
    alphas: tuple[float, ...]

    def figures(self, name: str) -> dict[str, Figure]:
        """A model's overall metrics, and its CAI and CAUCI against the baseline."""
        return self._figures(self.models[name])

    def verdict(self, name: str, alpha: float = 0.5) -> Verdict:
        return verdict(self.models[name], self.models[self.baseline], alpha)

    def to_dict(self) -> dict[str, Any]:
        """Everything, in types that JSON takes. An undefined number is None."""
        baseline = self.models[self.baseline]
        figures = {name: self.figures(name) for name in self.models}
        rivals = {name: card for name, card in self.models.items() if name != self.baseline}
        return {
            "models": {name: _plain(found) for name, found in figures.items()},
            "baseline": self.baseline,
            "rows": baseline.n_test,
            "cells": {g: {"negatives": n, "positives": p} for g, (n, p) in baseline.cells.items()},
            "groups": {
                name: {g: _plain({m: card.figure(m, g) for m in BY_GROUP}) for g in card.groups}
                for name, card in self.models.items()
            },
            "differences": {
                name: _plain({metric: difference(card, baseline, metric) for metric in OVERALL})
                for name, card in rivals.items()
            },
            "verdicts": {name: self._plain_verdicts(name) for name in rivals},
            "undefined": {
                name: {metric: figure.reason for metric, figure in found.items() if figure.reason}
                for name, found in figures.items()
            },
            "notes": {name: card.notes for name, card in self.models.items()},
            "constant": _plain(self._figures(self.constant)),
        }

    def _figures(self, card: Scorecard) -> dict[str, Figure]:
        gains = improvements(card, self.models[self.baseline], self.alphas)
        return {metric: card.figure(metric) for metric in OVERALL} | gains

    def _plain_verdicts(self, name: str) -> dict[str, dict[str, str]]:
        verdicts = {f"cai_{alpha:g}": self.verdict(name, alpha) for alpha in self.alphas}
        return {key: {"outcome": v.outcome, "detail": v.detail} for key, v in verdicts.items()}


def _plain(figures: dict[str, Figure]) -> dict[str, dict[str, float | None]]:
    return {
        metric: {"value": figure.value, "ci_low": figure.low, "ci_high": figure.high}
        if figure.defined
        else dict.fromkeys(["value", "ci_low", "ci_high"])
        for metric, figure in figures.items()
    }


def audit(
    labels: ArrayLike,
    scores: Mapping[str, ArrayLike],
    groups: ArrayLike,
    persons: ArrayLike | None = None,
    *,
    positive: Collection[Any] | None = None,
    threshold: float = 0.5,
    alphas: Sequence[float] = (0.5, 0.75),
) -> Audit:
    """Compare models on the same rows. The first entry of `scores` is the baseline.

    Labels are 0 and 1, or any values with the `positive` ones named. A decision is positive when
    its score is at least `threshold`. Rows of one person are resampled together.
    """
    if not isinstance(scores, Mapping | pd.DataFrame) or not list(scores):
        raise InputError("give the scores of at least one model, as {name: scores}")
    if not math.isfinite(threshold):
        raise InputError(f"threshold is {threshold}: give a number")
    if not all(0 <= alpha <= 1 for alpha in alphas):
        raise InputError(f"alphas are {list(alphas)}: give weights between 0 and 1")
    binary = _binary(_column(labels, "labels"), positive)
    rows = len(binary)
    people = np.arange(rows) if persons is None else _column(persons, "persons", rows)
    codes, names = _group_codes(_column(groups, "groups", rows))
    sample = Sample(binary, codes, pd.factorize(people)[0], names)

    numbers = [_numbers(values, f"scores '{name}'", rows) for name, values in scores.items()]
    models = [Predictions(values, values >= threshold) for values in numbers]
    models.append(constant_predictions(int(binary.mean() > 0.5), rows))
    *cards, constant = score_models([sample], [[model] for model in models])
    return Audit(next(iter(scores)), dict(zip(scores, cards, strict=True)), constant, (*alphas,))


def _column(values: Any, name: str, rows: int | None = None) -> pd.Series:
    if np.ndim(values) != 1 or not len(values):
        raise InputError(f"{name} has the shape {np.shape(values)}: give one value per row")
    if rows is not None and len(values) != rows:
        raise InputError(f"{name} has {len(values)} rows and labels has {rows}: give as many")
    column = pd.Series(values)
    if len(missing := np.flatnonzero(column.isna() | column.isin([""]))):
        raise InputError(
            f"{name} is missing in {len(missing)} of {len(column)} rows, first at position "
            f"{missing[0]}: fill or drop those rows"
        )
    return column


def _binary(labels: pd.Series, positive: Collection[Any] | None) -> np.ndarray:
    found = labels.unique().tolist()
    listed = ", ".join(sorted(map(str, found))[:VALUES_SHOWN])
    listed += f" and {len(found) - VALUES_SHOWN} more" if len(found) > VALUES_SHOWN else ""
    if positive is None:
        if not set(found) <= {0, 1}:
            raise InputError(
                f"labels has the values {listed}, not just the numbers 0 and 1: "
                "name the positive ones with positive=[...]"
            )
        return labels.to_numpy(np.int64)
    chosen = labels.isin([positive] if np.isscalar(positive) else list(positive))
    if not chosen.any():
        raise InputError(f"no label is among positive={positive!r}: the values are {listed}")
    return chosen.to_numpy(np.int64)


def _group_codes(groups: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, names = pd.factorize(groups.astype(str), sort=True)
    if len(names) > MAX_GROUPS:
        raise InputError(
            f"there are {len(names):,} groups and the limit is {MAX_GROUPS}: "
            "cut a numeric column into bands, or merge the small groups"
        )
    return codes, names.tolist()


def _numbers(values: ArrayLike, name: str, rows: int) -> np.ndarray:
    column = _column(values, name, rows)
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(np.float64)
    if len(bad := np.flatnonzero(~np.isfinite(numbers))):
        raise InputError(
            f"{name} holds '{column.iloc[bad[0]]}' at position {bad[0]}: give finite numbers"
        )
    return numbers
