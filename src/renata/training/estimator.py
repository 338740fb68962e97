"""A scikit-learn classifier in place of a network: its model, and plain training."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from renata.errors import InputError
from renata.training.estimator_file import dump_estimator, load_estimator
from renata.training.learner import Model, Rows, Task, chances, prior_shift, shifted
from renata.training.recipe import Sampling


@dataclass(frozen=True)
class EstimatorModel(Model):
    estimator: Any  # fitted on the labels' positions in `labels`
    labels: np.ndarray  # those that it had rows of. No other is ever predicted
    shift: np.ndarray  # of each class's logit
    threads: int | None  # a user's own estimator keeps its own

    def probabilities(self, rows: Rows) -> np.ndarray:
        found = np.zeros((len(rows), len(self.shift)))
        if len(rows):
            with threadpool_limits(self.threads, "openmp"):
                found[:, self.labels] = self.estimator.predict_proba(rows.inputs())
        return shifted(found, self.shift)

    def state(self) -> dict[str, Any]:
        return vars(self) | {"estimator": dump_estimator(self.estimator)}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        return cls(**state | {"estimator": load_estimator(state["estimator"])})


def plain_estimator(task: Task, sampling: Sampling) -> EstimatorModel:
    """With rows weighted as this sampling would draw them, and moved to equal priors if asked."""
    model = fit_estimator(task, task.train, chances(task.train, sampling, task))
    # The user's own may weigh the labels itself, as with `class_weight`.
    is_known = task.estimator is None or not len(task.validation)
    shift = prior_shift(task, "drawn" if is_known else "unknown", sampling, model.probabilities)
    return replace(model, shift=shift)


def fit_estimator(task: Task, rows: Rows, weights: np.ndarray | None = None) -> EstimatorModel:
    """A clone of the task's estimator, fitted on these rows. Only the weights' ratios count."""
    from renata.training.clones import boosting, fitted_clone  # slow, and networks don't need it

    estimator, threads = task.estimator, None
    if estimator is None:
        estimator, threads = boosting(task.recipe.boosting), task.recipe.threads
    labels, codes = np.unique(rows.labels, return_inverse=True)  # XGBoost allows no gap in them
    if len(labels) < 2:
        raise InputError("an estimator needs training rows of two labels or more")
    with threadpool_limits(threads, "openmp"):
        fitted = fitted_clone(estimator, rows.inputs(), codes, rows.people, weights, task.seed)
    return EstimatorModel(fitted, labels, np.zeros(task.classes), threads)
