"""Compositional risk minimisation (Mahajan et al., 2025), on the model of training/additive.py.

    B*(z) = log of the mean over training rows of r(x, z),   for every cell, seen or not
    p(y | x) = Σ_a softmax over cells of  e(x, z) − B*(z) + log q(y)

q is the labels' prior, and the groups count equally.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from renata.spec import Spec
from renata.training.additive import Additive, energies, log_prior, seen_cells
from renata.training.learner import Learner, Model, Rows, Task
from renata.training.linear import LinearModel

if TYPE_CHECKING:
    from renata.training.method import NetworkModel


@dataclass(frozen=True)
class CellModel(Model):
    scores: "LinearModel | NetworkModel"  # the labels' and then the groups'
    bias: np.ndarray  # by label and group

    def probabilities(self, rows: Rows) -> np.ndarray:
        cells = energies(self.scores.logits(rows), len(self.bias)) + self.bias
        return softmax(cells, axis=(1, 2)).sum(axis=2)


class CompositionalRiskMinimisation(Learner):
    description = "compositional risk minimisation: a score for the label plus one for the group"
    assumption = "the label shows in the same way in every group, on top of how the groups differ"
    prior = "equal"

    @classmethod
    def learn(cls, task: Task, settings: Spec) -> CellModel:
        additive = Additive.fit(task, seen_cells(task, "`crm`"))
        prior = log_prior(task, task.train.labels)[:, None]
        return CellModel(additive.scores, additive.equal_bias(task.train) + prior)
