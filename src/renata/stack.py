"""The model of `renata_plus`: cross-fitted scorers under one rule (docs/renata-plus.md).

columns ─► folds ─┬─► f: the label, within groups ─┬─► stand-ins ─► the rule, risks, figures
                  ├─► h: the group, within labels ─┤
                  └─► the label, plainly ──────────┘
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from pydantic import PositiveFloat
from scipy.special import softmax
from tqdm import tqdm

from renata.calibration import Risks
from renata.columns import Inputs
from renata.folds import Cohort, common_rows, held_out_rows
from renata.forecast import StandIns
from renata.rule import Curves, Objective, Rule, Scores, best_of_many_labels, own_share
from renata.scorers import Blend, CrossFit, Target
from renata.spec import Spec
from renata.training.learner import Model, Rows, Task

GROUP_ROWS, ROWS_A_GROUP = 20_000, 200  # h learns from so many rows, whichever is more
ROWS_AT_ONCE = 50_000


class Settings(Spec):
    weigh: bool = True
    align: bool = True
    move_threshold: bool = True
    # For a fine-tuned network:
    recolour: bool = True
    incomplete_weight: PositiveFloat = 1 / 3  # of a group that lacks real rows of a label


@dataclass(frozen=True)
class Stack(Model):
    levels: np.ndarray  # of the inputs
    label: Blend
    group: Blend | None
    plain: Blend | None
    rule: Rule
    # For a model that was fitted for use:
    curves: Curves | None = None
    risks: Risks | None = None

    def probabilities(self, rows: Rows) -> np.ndarray:
        return softmax(self.margins(rows.inputs()), axis=1)

    def margins(self, values: np.ndarray) -> np.ndarray:
        lean = self.lean()
        return lean.rule.margins(lean.scores(values))

    def with_risks(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assert self.risks
        scores = self.scores(values)
        return softmax(self.rule.margins(scores), axis=1), self.risks(scores)

    def lean(self) -> "Stack":
        """With only the scorers that the rule reads."""
        label = self.plain if self.rule.is_plain and self.plain else self.label
        group = self.group if self.rule.offsets.any() else None
        return Stack(self.levels, label, group, None, replace(self.rule, is_plain=False))

    def scores(self, values: np.ndarray) -> Scores:
        parts = np.array_split(values, 1 + len(values) // ROWS_AT_ONCE)

        def logits(scorer: Blend | None) -> Any:
            return scorer and np.concatenate([scorer.logits(Inputs(p, self.levels)) for p in parts])

        return Scores(logits(self.label), logits(self.group), logits(self.plain))


@dataclass(frozen=True)
class OutOfFold:
    """The scorers, and what they say of rows that they never saw."""

    stack: Stack  # under a rule that changes nothing
    scores: Scores
    stand_ins: StandIns
    unseen: np.ndarray  # f, wholly out of fold

    @classmethod
    def fit(
        cls,
        inputs: Inputs,
        cohort: Cohort,
        settings: Settings,
        seed: int,
        estimator: Any = None,
        threads: int = 0,
        has_plain: bool = True,
    ) -> Self:
        """Every label and group must have rows, in cells that link them all."""
        classes, groups = cohort.cells.shape
        held_out = held_out_rows(cohort, seed, may_repeat=estimator is None)
        nowhere = np.zeros(len(cohort), int)
        targets = {
            "label": Target.of(cohort.labels, cohort.groups * settings.weigh, cohort.weights)
        }
        if groups > 1:
            is_drawn = np.zeros(len(cohort))
            is_drawn[cohort.thinned(max(GROUP_ROWS, ROWS_A_GROUP * groups), seed)] = 1
            targets["group"] = Target.of(cohort.groups, cohort.labels, cohort.weights * is_drawn)
        if groups > 1 and settings.weigh and has_plain:
            targets["plain"] = Target.of(cohort.labels, nowhere, cohort.weights)

        steps, models, scores = len(held_out) + (estimator is None), {}, {}
        with fitting_bar(steps * len(targets)) as bar:
            fit = CrossFit(inputs, held_out, cohort.people, seed, threads, estimator, bar.update)
            for done, (name, target) in enumerate(targets.items(), 1):
                own = replace(fit, estimator=None) if name == "group" else fit
                models[name], scores[name] = own(target)
                bar.update(done * steps - bar.n)
        unseen, common = scores["label"], common_rows(inputs.values)
        scores = {name: undivided(scores[name], models[name], inputs, common) for name in scores}
        found = Scores(scores["label"], scores.get("group"), scores.get("plain"))
        rule = Rule(np.zeros((groups, classes)), np.zeros(classes))
        stack = Stack(
            inputs.levels, models["label"], models.get("group"), models.get("plain"), rule
        )
        return cls(stack, found, stand_ins_for(cohort, found), unseen)

    def decided(self, settings: Settings) -> Stack:
        """Under the rule for the worst cell. With `align` off, only f is kept."""
        scores, stack = self.scores, self.stack
        if not settings.align:
            scores, stack = replace(scores, plain=None), replace(stack, group=None, plain=None)
        rule, curves = chosen_rule(scores, self.stand_ins, settings)
        return replace(stack, rule=rule, curves=curves)


def undivided(scores: np.ndarray, model: Blend, inputs: Inputs, common: np.ndarray) -> np.ndarray:
    """Out-of-fold scores, but the model's own for the `common` rows, on which one has little say.

    The folds score such rows differently, so a cut could divide what the model must decide alike.
    """
    if len(common):
        scores = scores.copy()
        scores[common] = model.logits(inputs.take(common))
    return scores


def cohort_of(task: Task, *parts: Rows) -> Cohort:
    """Rows that name no people are each a person."""
    arrays = [(rows.labels, rows.groups, rows.people) for rows in parts]
    labels, groups, people = map(np.concatenate, zip(*arrays, strict=True))
    is_named = all(rows.persons is not None for rows in parts)
    return Cohort.of(labels, groups, people if is_named else np.arange(len(labels)), task.cells)


def rows_of(task: Task, *parts: Rows) -> tuple[Inputs, Cohort]:
    """Some of a task's rows, end to end. With no `column_levels`, every input is an amount."""
    values = np.concatenate([rows.inputs() for rows in parts], dtype="float32")
    levels = np.array(task.column_levels or [0] * values.shape[1])
    return Inputs(values, levels), cohort_of(task, *parts)


def stand_ins_for(cohort: Cohort, scores: Scores) -> StandIns:
    """For each cell that has too few rows to be judged by them alone."""
    groups = np.zeros((len(cohort), 1)) if scores.group is None else scores.group
    return StandIns.of(cohort, scores.label, groups, np.argwhere(own_share(cohort.sizes) < 1))


def chosen_rule(scores: Scores, stand_ins: StandIns, settings: Settings) -> tuple[Rule, Any]:
    """With the curves that it was chosen on, if there are two labels."""
    if stand_ins.cohort.cells.classes > 2:
        return best_of_many_labels(scores, stand_ins, settings.align, settings.move_threshold), None
    curves = Curves.of(scores, stand_ins, settings.align)
    shares = stand_ins.cohort.totals()
    return curves.rule(*curves.best(Objective(), shares, settings.move_threshold)), curves


def fitting_bar(steps: int) -> tqdm:
    """It shows only at a terminal, and only once a fit has taken a while."""
    return tqdm(total=steps, desc="fitting", unit="model", delay=2, leave=False, disable=None)
