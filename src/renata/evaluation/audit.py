"""Every metric, with intervals and verdicts, for any models' predictions held in memory."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from renata.errors import InputError
from renata.evaluation.differences import difference, improvements
from renata.evaluation.intervals import Figure
from renata.evaluation.metrics import BY_GROUP, OVERALL
from renata.evaluation.sample import Predictions, Sample, constant_predictions
from renata.evaluation.scoring import Scorecard, score_models
from renata.evaluation.verdicts import Rule, Verdict, verdicts
from renata.partition.attributes import (
    TRUTH,
    Attribute,
    is_unknown,
    key,
    label_classes,
    listed,
    number_key,
)

MAX_GROUPS = 256
SMALL_GROUP = 30  # with fewer rows, a group's luck alone can set a gap
MAX_SPELLINGS = 20  # a column with more values than this beyond the labels' holds scores
ROUNDING = 1e-4  # how far a probability may stray from between 0 and 1

# The rates that each gap compares. EOD max is the wider of its two.
_RATES = {"dpd": ["positive_rate"], "eop": ["tpr"], "eod_sum": ["tpr", "tnr"]}
_RATES |= {"eod_max": _RATES["eod_sum"]}
_RATES |= {f"{gap}_soft": [f"{rate}_soft" for rate in rates] for gap, rates in _RATES.items()}
GAP_RATES = {"acc_gap": ["acc"], "auc_gap": ["auc"], **_RATES}


@dataclass(frozen=True)
class GapEnds:
    """The two groups between which a rate differs most."""

    rate: str
    lowest: str
    highest: str
    width: float


@dataclass(frozen=True)
class Audit:
    """The intervals cover test sampling. They say nothing about training the models again."""

    baseline: str
    models: dict[str, Scorecard]
    constant: Scorecard  # the reference that gives everyone the commoner label
    alphas: tuple[float, ...]
    threshold: float
    gaps: dict[str, dict[str, list[GapEnds]]]  # by model and gap; empty where it is undefined
    larger_groups: dict[str, Scorecard]  # without the small groups, if some are and two are not
    remarks: list[str]  # how the input was read

    @property
    def sizes(self) -> dict[str, int]:
        """The rows of each group."""
        return {group: sum(rows) for group, rows in self.models[self.baseline].cells.items()}

    def figures(self, name: str) -> dict[str, Figure]:
        """A model's overall metrics, and its CAI and CAUCI against the baseline."""
        return self._figures(self.models[name])

    def verdict(self, name: str) -> Verdict:
        """Against the baseline, allowing for the number of models."""
        rivals = {other: card for other, card in self.models.items() if other != self.baseline}
        found = verdicts([*rivals.values()], self.models[self.baseline], Rule.on_gap())
        return dict(zip(rivals, found, strict=True))[name]

    def to_dict(self) -> dict[str, Any]:
        """Everything, in types that JSON takes. An undefined number is None."""
        baseline = self.models[self.baseline]
        figures = {name: self.figures(name) for name in self.models}
        rivals = {name: card for name, card in self.models.items() if name != self.baseline}
        return {
            "models": {name: _plain(found) for name, found in figures.items()},
            "baseline": self.baseline,
            "threshold": self.threshold,
            "rows": baseline.n_test,
            "cells": {g: {"negatives": n, "positives": p} for g, (n, p) in baseline.cells.items()},
            "groups": {
                name: {g: _plain({m: card.figure(m, g) for m in BY_GROUP}) for g in card.groups}
                for name, card in self.models.items()
            },
            "gaps": {
                name: {gap: [*map(self._plain_ends, ends)] for gap, ends in gaps.items()}
                for name, gaps in self.gaps.items()
            },
            "gaps_among_larger_groups": {
                name: _plain({gap: card.figure(gap) for gap in GAP_RATES})
                for name, card in self.larger_groups.items()
            },
            "differences": {
                name: _plain({metric: difference(card, baseline, metric) for metric in OVERALL})
                for name, card in rivals.items()
            },
            "verdicts": {name: self._plain_verdict(name) for name in rivals},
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

    def _plain_ends(self, ends: GapEnds) -> dict[str, Any]:
        groups = {"lowest": ends.lowest, "highest": ends.highest}
        named = {end: {"group": group, "rows": self.sizes[group]} for end, group in groups.items()}
        return {"rate": ends.rate, **named}

    def _plain_verdict(self, name: str) -> dict[str, str]:
        found = self.verdict(name)
        return {"outcome": found.outcome, "detail": found.detail}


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
    threshold: float | None = None,
    alphas: Sequence[float] = (0.5, 0.75),
) -> Audit:
    """Compare models on the same rows. The first entry of `scores` is the baseline.

    Labels are 0 and 1, or any values with the `positive` ones named. A decision is positive when
    its score is at least `threshold`, which is 0.5 for probabilities. Decisions may stand in for
    scores, written like the labels. Rows of one person are resampled together.
    """
    if not isinstance(scores, Mapping | pd.DataFrame) or not list(scores):
        raise InputError("give the scores of at least one model, as {name: scores}")
    columns = {f"scores '{name}'": values for name, values in scores.items()}
    _refuse_other_orders({"labels": labels, **columns, "groups": groups, "persons": persons})
    truth = _column(labels, "labels")
    rows = len(truth)
    binary, remarks = _binary(truth, positive)
    cases = Cases(
        labels=truth,
        binary=binary,
        scores={name: _column(values, f"scores '{name}'", rows) for name, values in scores.items()},
        groups=_column(groups, "groups", rows),
        persons=None if persons is None else _column(persons, "persons", rows),
        remarks=remarks,
        code_advice="drop its rows",
    )
    return audit_cases(cases, threshold, alphas)


@dataclass(frozen=True, kw_only=True)
class Cases:
    """Columns of one length, with no value missing."""

    labels: pd.Series  # as they were written
    binary: np.ndarray
    scores: dict[str, pd.Series]  # numbers, or decisions
    groups: pd.Series
    persons: pd.Series | None
    remarks: list[str]
    code_advice: str  # what to do about a code, such as -999, that stands for no score


def audit_cases(cases: Cases, threshold: float | None, alphas: Sequence[float]) -> Audit:
    if threshold is not None and not math.isfinite(threshold):
        raise InputError(f"threshold is {threshold}: give a number")
    if not all(0 <= alpha <= 1 for alpha in alphas):
        raise InputError(f"alphas are {list(alphas)}: give weights between 0 and 1")
    sample = _sample(cases, np.ones(len(cases.binary), bool))
    read = {name: _predictions(cases, name, threshold) for name in cases.scores}
    models = {name: model for name, (model, _) in read.items()}

    commoner = constant_predictions(int(cases.binary.mean() > 0.5), len(cases.binary))
    *scored, constant = score_models([sample], [[model] for model in [*models.values(), commoner]])
    cards = dict(zip(models, map(_noting_reversal, scored), strict=True))
    return Audit(
        baseline=next(iter(models)),
        models=cards,
        constant=constant,
        alphas=(*alphas,),
        threshold=0.5 if threshold is None else threshold,
        gaps={name: dict(_gap_ends(cards[name], sample, models[name])) for name in models},
        larger_groups=_among_larger_groups(cases, sample, models),
        remarks=[*cases.remarks, *(remark for _, remark in read.values())],
    )


def _sample(cases: Cases, kept: np.ndarray) -> Sample:
    groups, names = _codes(cases.groups[kept])
    if len(names) > MAX_GROUPS:
        raise InputError(
            f"there are {len(names):,} groups and the limit is {MAX_GROUPS}: "
            "cut a numeric column into bands, or merge the small groups"
        )
    people = np.arange(len(groups)) if cases.persons is None else _codes(cases.persons[kept])[0]
    in_order = sorted(names)
    rank = np.array([in_order.index(name) for name in names])
    return Sample(cases.binary[kept], rank[groups], people, in_order)


def _codes(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """A code per row, and each code's first spelling. 1 and 1.0 are one value."""
    codes, spellings = pd.factorize(column.astype(str))
    values = spellings.str.replace(r"^(-?(?:0|[1-9][0-9]*))\.0+$", r"\1", regex=True)
    return pd.factorize(values)[0][codes], spellings[~values.duplicated()].tolist()


def _predictions(cases: Cases, name: str, threshold: float | None) -> tuple[Predictions, str]:
    """A model's column as scores and decisions, and a sentence on how it was read."""
    column = cases.scores[name]
    if decided := _as_decisions(cases, name, threshold):
        decisions, how = decided
        return Predictions(decisions.astype(float), decisions), f"'{name}' holds decisions, {how}."
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if not np.isfinite(numbers).all():
        known = column.isin(cases.labels.unique()).to_numpy(bool)
        faults = [np.flatnonzero(~np.isfinite(numbers) & rows) for rows in (~known, known)]
        first = np.concatenate(faults)[0]
        raise InputError(
            f"scores '{name}' holds '{column.iloc[first]}' at position {first}: give finite "
            "numbers, or decisions written like the labels"
        )
    span = f"The scores in '{name}' run from {numbers.min():g} to {numbers.max():g}"
    if threshold is None and (numbers.min() < -ROUNDING or numbers.max() > 1 + ROUNDING):
        raise InputError(
            f"{span}, so they are no probabilities. Give the lowest positive score with "
            f"`threshold`. If a code stands for no score, {cases.code_advice}."
        )
    cut = 0.5 if threshold is None else threshold
    return Predictions(numbers, numbers >= cut), f"{span}. The threshold is {cut:g}."


def _as_decisions(
    cases: Cases, name: str, threshold: float | None
) -> tuple[np.ndarray, str] | None:
    """Decisions are written like the labels, or else as 0/1, yes/no or true/false."""
    codes, spellings = pd.factorize(cases.scores[name])
    is_first = ~cases.labels.duplicated().to_numpy()
    labels = dict(zip(map(number_key, cases.labels[is_first]), cases.binary[is_first], strict=True))
    if len(spellings) > len(labels) + MAX_SPELLINGS:
        return None
    values = [*map(number_key, spellings)]
    are_truths = TRUTH.keys() >= set(values)
    # Against grades, numbers may be predicted grades, scores with a threshold, or plain 0/1.
    has_other_sense = len(labels) > 2 and (are_truths or threshold is not None)
    are_numbers = not any(isinstance(value, str) for value in values)
    if labels.keys() >= set(values) and not (are_numbers and has_other_sense):
        return np.array([labels[value] for value in values], bool)[codes], "read like the labels"
    if not are_truths:
        return None
    yes_is_negative = all(TRUTH.get(label) == 1 - code for label, code in labels.items())
    if yes_is_negative and threshold is None:
        raise InputError(
            f"'{name}' holds {listed([*map(str, spellings)])}, and the positive label means no, so "
            "a decision has two readings. Write them like the labels, or give a `threshold` of 0.5 "
            "if 1, yes or true is the positive one."
        )
    return np.array([TRUTH[v] for v in values], bool)[codes], "with 1, yes or true as positive"


def _noting_reversal(card: Scorecard) -> Scorecard:
    auc = card.figure("auc")
    if not auc.high < 0.5:
        return card
    note = (
        f"the scores look reversed, with an AUC of {auc.value:.2f}; check which label is positive"
    )
    return replace(card, notes=[note, *card.notes])


def _gap_ends(
    card: Scorecard, sample: Sample, model: Predictions
) -> Iterator[tuple[str, list[GapEnds]]]:
    def ends(rate: str) -> GapEnds:
        if rate.endswith("_soft"):  # a scorecard has these overall, but not by group
            label = {"tpr_soft": [1], "tnr_soft": [0]}.get(rate, [0, 1])
            rows = np.isin(sample.labels, label)
            scores = 1 - model.scores[rows] if label == [0] else model.scores[rows]
            values = np.bincount(sample.groups[rows], scores) / np.bincount(sample.groups[rows])
        else:
            values = np.array([card.figure(rate, group).value for group in card.groups])
        lowest, *_, highest = np.argsort(values, kind="stable")
        return GapEnds(rate, card.groups[lowest], card.groups[highest], float(np.ptp(values)))

    for gap, rates in GAP_RATES.items():
        found = [*map(ends, rates)] if card.figure(gap).defined else []
        if found and gap.startswith("eod_max"):
            found = [max(found, key=lambda each: each.width)]
        yield gap, found


def _among_larger_groups(
    cases: Cases, sample: Sample, models: dict[str, Predictions]
) -> dict[str, Scorecard]:
    is_large = np.bincount(sample.groups) >= SMALL_GROUP
    if is_large.all() or is_large.sum() < 2:
        return {}
    kept = is_large[sample.groups]
    parts = [[Predictions(model.scores[kept], model.decisions[kept])] for model in models.values()]
    return dict(zip(models, score_models([_sample(cases, kept)], parts), strict=True))


def _refuse_other_orders(columns: dict[str, Any]) -> None:
    """Pairing by index is as wrong for a Series made from an array as by position is for others."""
    indexes = {name: c.index for name, c in columns.items() if isinstance(c, pd.Series)}
    for (one, index), (other, its_index) in pairwise(indexes.items()):
        if len(index) == len(its_index) and not index.equals(its_index):
            raise InputError(
                f"{one} and {other} have different indexes. To pair them by index, pass "
                "`series.loc[labels.index]`. To pair them by position, pass `series.to_numpy()`."
            )


def _column(values: Any, name: str, rows: int | None = None) -> pd.Series:
    if np.ndim(values) != 1 or not len(values):
        raise InputError(f"{name} has the shape {np.shape(values)}: give one value per row")
    if rows is not None and len(values) != rows:
        raise InputError(f"{name} has {len(values)} rows and labels has {rows}: give as many")
    column = pd.Series(values).reset_index(drop=True)
    if len(missing := np.flatnonzero(column.isna() | column.isin([""]))):
        raise InputError(
            f"{name} is missing in {len(missing)} of {len(column)} rows, first at position "
            f"{missing[0]}: fill or drop those rows"
        )
    return column


def _binary(labels: pd.Series, positive: Collection[Any] | None) -> tuple[np.ndarray, list[str]]:
    """The labels as 0 and 1, and a remark on each class that holds several values."""
    found = labels.unique().tolist()
    values = listed(sorted(map(str, found)))
    if positive is None:
        if not set(found) <= {0, 1}:
            raise InputError(
                f"labels has the values {values}, not just the numbers 0 and 1: "
                "name the positive ones with positive=[...]"
            )
        return labels.to_numpy(np.int64), []
    chosen = labels.isin([positive] if np.isscalar(positive) else list(positive))
    if not chosen.any():
        raise InputError(f"no label is among positive={positive!r}: the values are {values}")
    named = [key(value) for value in labels[chosen].unique()]
    if (unknown := is_unknown(labels, but=named)).any():
        raise InputError(
            f"labels is '{labels[unknown.idxmax()]}' at position {unknown.idxmax()}, and an "
            f"unknown label is not a negative one: fill or drop such rows ({unknown.sum():,})"
        )
    classes = label_classes(labels.to_frame("labels"), Attribute(column="labels", positive=named))
    return classes.codes, [*classes.notes]
