"""A linear head on features from which the groups' mean differences are projected out.

    f(x) ≈ a_label + b_group,   P = I − the projection onto the span of b,   min L(W P f(X), Y)

f is the input itself on tables and features, and on images the baseline's last hidden layer.
"""

import numpy as np
import torch
from scipy.linalg import orth
from torch import nn

from renata.spec import Spec
from renata.training.additive import Softmax, group_effects, linear_model, seen_cells
from renata.training.learner import Learner, Rows, Task
from renata.training.loop import logits
from renata.training.method import Method, NetworkModel


class Erase(Learner):
    description = "a linear head on features with the groups' mean differences taken out"
    assumption = "the groups differ by a fixed shift, and the label can be read without it"
    prior = "drawn"

    @classmethod
    def learn(cls, task: Task, settings: Spec) -> NetworkModel:
        seen = seen_cells(task, "`erase`")
        if task.train.real.ndim == 2:
            weights, bias = erased_head(task, seen, task.train.inputs(), task.validation.inputs())
            model = linear_model(weights)
        else:
            model = Method.fit_model(task)
            body = nn.Sequential(model.network.encoder, model.network.neck)
            features = logits(body, task.train), logits(body, task.validation)
            weights, bias = erased_head(task, seen, *features)
            layer = {"weight": torch.from_numpy(weights.T), "bias": torch.zeros(task.classes)}
            model.network.output.load_state_dict(layer)
        model.network.move_logits(bias)
        return model


def erased_head(
    task: Task, seen: np.ndarray, train: np.ndarray, validation: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and bias for these features as they are, since the projection is in the weights."""
    real = task.train.where(task.train.is_real)
    effects = group_effects(train[task.train.is_real], real.labels, real.groups, task.cells)
    basis = orth(effects.T, rcond=1e-6).astype("float32")
    parts = (
        Rows.of_inputs(values - values @ basis @ basis.T, rows.labels, rows.groups)
        for values, rows in ((train, task.train), (validation, task.validation))
    )
    weights, bias = Softmax.over_labels(seen).fit_linear(*parts)
    return weights - basis @ (basis.T @ weights), bias
