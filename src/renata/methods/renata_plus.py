"""RENATA+: learn the label where the group can't give it away (docs/renata-plus.md).

    min_F  E[ w(Y, S) · L(F(X · exp(c_S′ − c_S)), Y) ],   S′ a random group

w makes the label independent of the group, and c_S is a group's log colour. One threshold is then
set for everyone, to serve the worst cell of validation scores in which the missing one is imputed.
"""

import numpy as np
import torch
from pydantic import PositiveFloat
from scipy.special import expit
from torch import Tensor
from torch.nn import functional as F

from renata.cells import Cells
from renata.errors import InputError
from renata.spec import Spec
from renata.training.examples import Batch, Examples
from renata.training.loop import Loop, probabilities
from renata.training.method import Method, Task
from renata.training.networks import Classifier

PARTS = {"weigh": "cell weights", "recolour": "recolouring", "move_threshold": "its threshold"}
THRESHOLDS_TRIED = 400
MEAN_WEIGHT = 0.25  # beside the worst cell's: a slight gain there isn't worth any loss elsewhere
SMOOTHING = 0.1  # of a decision, in deviations of the scores within a cell
FULL_CELL = 20  # validation rows. What a cell lacks of them is made up by imputed ones
ROUNDS = 3  # over the classes, where there are more than two


class RenataPlus(Method):
    class Settings(Spec):
        weigh: bool = True
        incomplete_weight: PositiveFloat = 1 / 3  # of a group that lacks real rows of a label
        recolour: bool = True
        move_threshold: bool = True

    settings: Settings
    description = "ours: cell weights, recolouring and a threshold for the worst cell"
    kinds = ("images",)
    weights: Tensor
    colours: Tensor

    def __init__(self, network: Classifier, settings: Settings, task: Task) -> None:
        super().__init__(network, settings, task)
        self.register_buffer("weights", torch.ones(task.cells.shape))
        self.register_buffer("colours", torch.zeros(task.groups, 3))
        self.prior = "equal" if settings.weigh else "drawn"

    @classmethod
    def describe(cls, settings: Settings) -> str:
        lacks = " or ".join(part for key, part in PARTS.items() if not getattr(settings, key))
        return f"renata_plus without {lacks}" if lacks else cls.description

    @staticmethod
    def is_ablation(settings: Settings) -> bool:
        return not all(getattr(settings, key) for key in PARTS)

    def loss(self, batch: Batch) -> Tensor:
        if not self.training:
            return super().loss(batch)
        others = torch.randint_like(batch.groups, self.task.groups)
        gains = (self.colours[others] - self.colours[batch.groups]).exp()
        logits = self.network(batch.inputs * gains[:, :, None, None])
        losses = F.cross_entropy(logits, batch.labels, reduction="none")
        return (self.weights[batch.labels, batch.groups] * losses).mean()

    def fit(self, loop: Loop) -> None:
        settings, cells = self.settings, self.task.cells
        if settings.weigh:
            weights = cell_weights(loop.examples, cells, settings.incomplete_weight)
            self.weights.copy_(torch.from_numpy(weights))
        if settings.recolour:
            self.colours.copy_(torch.from_numpy(group_colours(loop.examples, cells)))
        loop.train(self)
        if settings.move_threshold:
            rows = loop.validation
            logits = np.log(probabilities(self.network, rows).clip(min=1e-12))
            self.network.move_logits(worst_cell_shift(logits, rows.labels, rows.groups, cells))


def cell_weights(examples: Examples, cells: Cells, incomplete_weight: float) -> np.ndarray:
    """Per row, by label and group. Each label gets an equal share, divided over its groups."""
    labels, groups, real = examples.labels, examples.groups, examples.is_real
    sizes, real_sizes = cells.count(labels, groups), cells.count(labels[real], groups[real])
    shares = (sizes > 0) * np.where(real_sizes.all(axis=0), 1, incomplete_weight)
    totals = shares.sum(axis=1, keepdims=True).clip(min=1e-12)
    return len(examples) / cells.classes * shares / totals / sizes.clip(min=1)


def group_colours(examples: Examples, cells: Cells) -> np.ndarray:
    """Each group's log red, green and blue, up to a constant, from real images."""
    means = [batch.inputs.mean(dim=(2, 3)) for batch in examples.in_order(torch.device("cpu"))]
    colours, real = np.log(torch.cat(means).numpy() + 1 / 255), examples.is_real
    return group_effects(colours[real], examples.labels[real], examples.groups[real], cells)


def group_effects(
    values: np.ndarray, labels: np.ndarray, groups: np.ndarray, cells: Cells
) -> np.ndarray:
    """b in value ≈ a_label + b_group, which compares groups only on labels that they share."""
    count, seen = len(cells.groups), np.unique(labels)
    design = np.column_stack([np.eye(count)[groups], labels[:, None] == seen[1:]])
    if np.linalg.matrix_rank(design) < len(np.unique(groups)) + max(len(seen) - 1, 1):
        raise InputError(
            "`renata_plus` needs groups with real rows of several labels, to link them all, in "
            "training and in validation. Thin a cell with `keep` instead of excluding it, or "
            "remove the run"
        )
    return np.linalg.lstsq(design, values, rcond=None)[0][:count]


def worst_cell_shift(
    logits: np.ndarray, labels: np.ndarray, groups: np.ndarray, cells: Cells
) -> np.ndarray:
    """What to add to the logits to maximise the worst cell's accuracy, and a little the mean's.

    With two classes this is one threshold. With more, the classes are moved one at a time.
    """
    logits = logits - logits[:, :1]
    effects = group_effects(logits, labels, groups, cells)
    neutral, seen = logits - effects[groups], np.unique(labels)
    spread = np.sqrt(np.mean([neutral[labels == y, 1:].var(axis=0).mean() for y in seen]))

    def accuracy(rows: np.ndarray, label: int, moved: int, moves: np.ndarray) -> np.ndarray:
        lead = rows[:, [label]] - rows
        lead[:, label] = np.inf
        if moved == label:
            margins = lead.min(axis=1, keepdims=True) + moves
        else:
            unmoved = np.delete(lead, moved, axis=1).min(axis=1, keepdims=True)
            margins = np.minimum(unmoved, lead[:, [moved]] - moves)
        return expit(margins / (SMOOTHING * spread + 1e-9)).mean(axis=0)

    def cell_accuracy(label: int, group: int, moved: int, moves: np.ndarray) -> np.ndarray:
        """An imputed row is one of the same label, moved from its own group to this one."""
        real = logits[(labels == label) & (groups == group)]
        imputed, trust = neutral[labels == label] + effects[group], min(len(real) / FULL_CELL, 1)
        parts = [(trust, real), (1 - trust, imputed)]
        return np.sum([w * accuracy(x + shift, label, moved, moves) for w, x in parts if w], axis=0)

    shift = np.zeros(cells.classes)
    for moved in [1] if cells.classes == 2 else np.tile(seen, ROUNDS):
        now = logits + shift
        behind = np.delete(now, moved, axis=1).max(axis=1) - now[:, moved]
        moves = np.append(0, np.linspace(behind.min(), behind.max(), THRESHOLDS_TRIED))
        by_cell = [cell_accuracy(y, g, moved, moves) for y in seen for g in np.unique(groups)]
        merit = np.min(by_cell, axis=0) + MEAN_WEIGHT * np.mean(by_cell, axis=0)
        shift[moved] += moves[merit.argmax()]
    return shift
