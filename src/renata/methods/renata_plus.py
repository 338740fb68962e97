"""RENATA+: learn the label where the group can't give it away (docs/renata-plus.md).

    min_f  L(f(X) + log p(Y | S), Y)        min_h  L(h(X) + log p(S | Y), S)
    margin(x) = f(x) + Σ_s softmax h(x)_s · b_s + t

b and t serve the worst cell, with stand-ins for one that has no rows. On tables and features, f and
h are the cross-fitted scorers of stack.py. On images, they are two heads of one network.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from renata import stack
from renata.rule import Rule, Scores
from renata.spec import Kind
from renata.training.additive import refuse_unlinked
from renata.training.estimator import estimator_of
from renata.training.learner import Learner, Model, Rows, Task

PARTS = {
    "weigh": "learning within groups",
    "recolour": "recolouring",
    "align": "alignment",
    "move_threshold": "its threshold",
}


@dataclass(frozen=True)
class TwoHeads(Model):
    network: Model  # its logits are the labels' and then the groups'
    rule: Rule

    def scores(self, rows: Rows) -> Scores:
        logits, classes = self.network.logits(rows), len(self.rule.shift)  # type: ignore[attr-defined]
        return Scores(logits[:, :classes], logits[:, classes:], None)

    def probabilities(self, rows: Rows) -> np.ndarray:
        return softmax(self.rule.margins(self.scores(rows)), axis=1)


@dataclass(frozen=True)
class OfSomeLabels(Model):
    """A label that had no training rows is never predicted."""

    model: Model
    places: np.ndarray  # a row of the identity matrix for each label that had some

    def probabilities(self, rows: Rows) -> np.ndarray:
        return self.model.probabilities(rows) @ self.places


class RenataPlus(Learner):
    Settings = stack.Settings
    description = "ours: label and group are scored apart, under one rule for the worst cell"
    assumption = (
        "belonging to a group moves the model's score by the same amount, whatever the label"
    )
    recommended_for: ClassVar[tuple[Kind, ...]] = ("table", "features", "images")
    takes_estimator = True
    reads_columns = True
    prior = "equal"

    @classmethod
    def describe(cls, settings: stack.Settings) -> str:
        lacks = " or ".join(part for key, part in PARTS.items() if not getattr(settings, key))
        return f"renata_plus without {lacks}" if lacks else cls.description

    @staticmethod
    def is_ablation(settings: stack.Settings) -> bool:
        return not all(getattr(settings, key) for key in PARTS)

    @classmethod
    def learn(cls, task: Task, settings: stack.Settings) -> Model:
        real = task.without_synthetic().train
        seen = task.cells.count(real.labels, real.groups) > 0
        refuse_unlinked(seen, task.cells, "`renata_plus`")
        fit = _stacked if real.real.ndim == 2 else _fine_tuned
        model, out_of_fold = fit(task.among(seen), settings)
        labels, groups = seen.sum(axis=1) > 0, seen.sum(axis=0) > 0
        places = np.eye(task.classes)[labels]
        is_scored = labels[task.validation.labels] & groups[task.validation.groups]
        whole = model if len(places) == task.classes else OfSomeLabels(model, places)
        if out_of_fold is not None:
            found = whole.probabilities(task.validation)
            found[is_scored] = out_of_fold @ places
            task.out_of_fold.append(found)
        return whole


def _stacked(task: Task, settings: stack.Settings) -> tuple[Model, np.ndarray]:
    """It needs no validation rows, so it learns from them too, and scores them out of fold."""
    inputs, cohort = stack.rows_of(task, task.train, task.validation)
    options = task.seed, estimator_of(task), task.recipe.threads
    fitted = stack.OutOfFold.fit(inputs, cohort, settings, *options, has_plain=settings.align)
    model = fitted.decided(settings)
    margins = model.rule.margins(fitted.scores)[len(task.train) :]
    return model.lean(), softmax(margins, axis=1)


def _fine_tuned(task: Task, settings: stack.Settings) -> tuple[Model, None]:
    """A network is too slow to cross-fit, so the rule is chosen on the validation rows."""
    from renata.training.two_heads import TwoHeadTraining  # only this needs torch

    task = replace(task, train=replace(task.train, filtered=True))  # h sees no synthetic row
    unmoved = Rule(np.zeros((task.groups, task.classes)), np.zeros(task.classes))
    model = TwoHeads(TwoHeadTraining.learn(task, settings), unmoved)
    scores, cohort = model.scores(task.validation), stack.cohort_of(task, task.validation)
    rule, _ = stack.chosen_rule(scores, stack.stand_ins_for(cohort, scores), settings)
    return replace(model, rule=rule), None
