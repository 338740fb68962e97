"""RENATA+: learn the label where the group can't give it away (docs/renata-plus.md).

    min_F  E[ w(Y, S) · L(F(X · exp(c_S′ − c_S)), Y) ],   S′ a random group

w makes the label independent of the group, and c_S is a group's log colour. One threshold is then
set for everyone, on validation scores in which the missing cell is imputed.
"""

from itertools import product

import numpy as np
import torch
from pydantic import PositiveFloat
from scipy.special import expit, logit
from torch import Tensor
from torch.nn import functional as F

from renata.errors import InputError
from renata.spec import Spec
from renata.training.examples import Batch, Examples
from renata.training.loop import Loop, probabilities
from renata.training.method import Method, Task
from renata.training.networks import Classifier

THRESHOLDS_TRIED = 400
MEAN_WEIGHT = 0.25  # beside the worst group's: a slight gain there isn't worth any loss elsewhere
SMOOTHING = 0.1  # of a decision, in deviations of the scores within a cell


class RenataPlus(Method):
    class Settings(Spec):
        weigh: bool = True
        incomplete_weight: PositiveFloat = 1 / 3  # of a group that lacks real rows of a label
        recolour: bool = True
        move_threshold: bool = True

    settings: Settings
    kinds = ("images",)
    weights: Tensor
    colours: Tensor

    def __init__(self, network: Classifier, settings: Settings, task: Task) -> None:
        super().__init__(network, settings, task)
        self.register_buffer("weights", torch.ones(2, task.groups))
        self.register_buffer("colours", torch.zeros(task.groups, 3))

    def loss(self, batch: Batch) -> Tensor:
        if not self.training:
            return super().loss(batch)
        others = torch.randint_like(batch.groups, self.task.groups)
        gains = (self.colours[others] - self.colours[batch.groups]).exp()
        logits = self.network(batch.inputs * gains[:, :, None, None])
        losses = F.cross_entropy(logits, batch.labels, reduction="none")
        return (self.weights[batch.labels, batch.groups] * losses).mean()

    def fit(self, loop: Loop) -> None:
        settings, groups = self.settings, self.task.groups
        if settings.weigh:
            weights = cell_weights(loop.examples, groups, settings.incomplete_weight)
            self.weights.copy_(torch.from_numpy(weights))
        if settings.recolour:
            self.colours.copy_(torch.from_numpy(group_colours(loop.examples, groups)))
        loop.train(self)
        if settings.move_threshold:
            rows = loop.validation
            scores = logit(probabilities(self.network, rows)[:, 1].clip(1e-12, 1 - 1e-12))
            # Kept in the bias, so that the saved model is a plain classifier.
            self.network.output.bias.data[1] -= fair_threshold(scores, rows.labels, rows.groups)


def cell_weights(examples: Examples, groups: int, incomplete_weight: float) -> np.ndarray:
    """Per row, by label and group. Each label gets half of the total, divided over its groups."""
    sizes, real_sizes = np.zeros((2, 2, groups))
    np.add.at(sizes, (examples.labels, examples.groups), 1)
    np.add.at(real_sizes, (examples.labels, examples.groups), examples.is_real)
    shares = (sizes > 0) * np.where(real_sizes.all(axis=0), 1, incomplete_weight)
    return len(examples) / 2 * shares / shares.sum(axis=1, keepdims=True) / sizes.clip(min=1)


def group_colours(examples: Examples, groups: int) -> np.ndarray:
    """Each group's log red, green and blue, up to a constant, from real images."""
    means = [batch.inputs.mean(dim=(2, 3)) for batch in examples.in_order(torch.device("cpu"))]
    colours, real = np.log(torch.cat(means).numpy() + 1 / 255), examples.is_real
    return group_effects(colours[real], examples.labels[real], examples.groups[real], groups)


def group_effects(
    values: np.ndarray, labels: np.ndarray, groups: np.ndarray, count: int
) -> np.ndarray:
    """b in value ≈ a_label + b_group, which compares groups only on labels that they share."""
    design = np.column_stack([np.eye(count)[groups], labels])
    if np.linalg.matrix_rank(design) <= len(np.unique(groups)):
        raise InputError(
            "`renata_plus` needs a group with real rows of both labels, in training and in "
            "validation. Thin a cell with `keep` instead of excluding it, or remove the run"
        )
    return np.linalg.lstsq(design, values, rcond=None)[0][:count]


def fair_threshold(scores: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> float:
    """The one that maximises the worst group's balanced accuracy, and a little the mean's.

    A missing cell's scores are the other groups' for that label, moved by the group's effect.
    """
    present, groups = np.unique(groups, return_inverse=True)
    effects = group_effects(scores, labels, groups, len(present))
    neutral = scores - effects[groups]
    spread = np.sqrt(np.mean([neutral[labels == label].var() for label in (0, 1)]))
    thresholds = np.linspace(scores.min(), scores.max(), THRESHOLDS_TRIED)
    accuracy = np.zeros((len(present), THRESHOLDS_TRIED))
    for label, group in product((0, 1), range(len(present))):
        cell = scores[(labels == label) & (groups == group)]
        if not len(cell):
            cell = neutral[labels == label] + effects[group]
        margins = (2 * label - 1) * (cell[:, None] - thresholds)
        accuracy[group] += expit(margins / (SMOOTHING * spread + 1e-9)).mean(axis=0) / 2
    merit = accuracy.min(axis=0) + MEAN_WEIGHT * accuracy.mean(axis=0)
    return float(thresholds[merit.argmax()])
