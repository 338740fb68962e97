"""The baseline with a randomised threshold per group (Hardt et al., 2016).

fairlearn sets the thresholds on validation rows. The model's score is then its chance of a
positive decision, and it needs each row's group at inference.
"""

from typing import Self

import numpy as np
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.base import BaseEstimator

from renata.errors import InputError
from renata.spec import Spec
from renata.training.loop import Loop, probabilities
from renata.training.method import SOFT_GAP, Criterion, Method
from renata.training.thresholds import GroupThresholds, Threshold

CONSTRAINTS = {"dp": "demographic_parity", "eo": "equalized_odds"}
ALWAYS = -1.0  # every score is above it


class GivenScores(BaseEstimator):
    """Hands fairlearn scores that are already computed."""

    def fit(self, *_: object) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0]


def fit_thresholds(
    scores: np.ndarray, labels: np.ndarray, groups: np.ndarray, criterion: Criterion
) -> GroupThresholds:
    optimizer = ThresholdOptimizer(
        estimator=GivenScores(), constraints=CONSTRAINTS[criterion], predict_method="predict"
    ).fit(scores[:, None], labels, sensitive_features=groups)
    thresholds = []
    for group, rule in optimizer.interpolated_thresholder_.interpolation_dict.items():
        ignored = rule.get("p_ignore", 0)
        chances = [
            ((1 - ignored) * rule.p0, rule.operation0.threshold),
            ((1 - ignored) * rule.p1, rule.operation1.threshold),
            (ignored * rule.get("prediction_constant", 0), ALWAYS),
        ]
        thresholds += [
            Threshold(group=group, chance=chance, above=np.clip(above, ALWAYS, 1))
            for chance, above in chances
        ]
    return GroupThresholds(thresholds=thresholds)


class Thresholds(Method):
    class Settings(Spec):
        criterion: Criterion = "eo"

    settings: Settings
    needs_every_cell = True
    needs_group_at_inference = True

    @staticmethod
    def aims_at(settings: Settings) -> str:
        return SOFT_GAP[settings.criterion]

    def fit(self, loop: Loop) -> None:
        labels, groups = loop.validation.labels, loop.validation.groups
        if len(np.unique(groups * 2 + labels)) < 2 * self.task.groups:
            raise InputError(
                "`thresholds` needs both labels of every group among the validation rows: "
                "raise `split.validation_share`"
            )
        loop.train(self)
        scores = probabilities(self.network, loop.validation)[:, 1]
        self.thresholds = fit_thresholds(scores, labels, groups, self.settings.criterion)
