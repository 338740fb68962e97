"""RENATA+: learn the label where the group can't give it away (docs/renata-plus.md).

    min_F  E[ w(Y, S) · L(F(X · exp(c_S′ − c_S)), Y) ],   S′ a random group
    score(x) = F(x) − Σ_s p(s | x) · b_s + t

w weighs the cells, and c_S is a group's log colour. On tables and features F is linear, and is
given log p(Y | S) in place of new colours. b_s is how far group s moves F on the labels that groups
share, and t serves the worst cell. The additive model gives p(s | x), and a missing cell's rows.
An estimator can't be given log p(Y | S), so as F it sees only groups that have all of its labels.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from pydantic import PositiveFloat
from scipy.special import expit, softmax
from torch import Tensor
from torch.nn import functional as F

from renata.cells import Cells
from renata.spec import Spec
from renata.training.additive import (
    Additive,
    Softmax,
    energies,
    group_effects,
    log_prior,
    on_features,
    seen_cells,
)
from renata.training.estimator import fit_estimator
from renata.training.examples import Batch, Examples
from renata.training.learner import Learner, Model, Rows, Task, folds_by_person
from renata.training.loop import hidden_features, logits
from renata.training.method import Method, NetworkModel
from renata.training.networks import Classifier

PARTS = {
    "weigh": "cell weights",
    "recolour": "recolouring",
    "align": "alignment",
    "move_threshold": "its threshold",
}
THRESHOLDS_TRIED = 100  # at even steps, and as many again at the scores' quantiles
MEAN_WEIGHT = 0.25  # beside the worst cell's: a slight gain there isn't worth any loss elsewhere
MEAN_GIVEN_UP = 0.005  # the most that the worst cell may cost the cells' mean accuracy
SMOOTHING = 0.1  # of a decision, in deviations of the scores within a label
FULL_CELL = 20  # rows. What a cell lacks of them is made up by others
FOLDS = 4
ROUNDS = 3  # over the classes, where there are more than two
LEAST_CHANCE = 1e-3  # added to an estimator's probabilities, which may be 0, before their logarithm
NEVER = -30.0  # the logit of a label with no rows


@dataclass(frozen=True)
class EstimatorHead(Model):
    """An estimator for each set of labels that a group has, and the logits that agree with all."""

    parts: list[Model]
    mixing: np.ndarray  # (parts, classes, classes)
    bias: np.ndarray

    def logits(self, rows: Rows) -> np.ndarray:
        logs = [np.log(part.probabilities(rows) + LEAST_CHANCE) for part in self.parts]
        return sum(map(np.matmul, logs, self.mixing)) + self.bias

    def probabilities(self, rows: Rows) -> np.ndarray:
        return softmax(self.logits(rows), axis=1)

    def state(self) -> dict[str, Any]:
        parts = {f"part{number}": part for number, part in enumerate(self.parts)}
        return {"mixing": self.mixing, "bias": self.bias, **parts}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        parts = [state[f"part{number}"] for number in range(len(state["mixing"]))]
        return cls(parts, state["mixing"], state["bias"])


Head = NetworkModel | EstimatorHead


def head_logits(head: Head, rows: Rows) -> np.ndarray:
    return head.logits(rows) if isinstance(head, EstimatorHead) else logits(head.network, rows)


@dataclass(frozen=True)
class AlignedModel(Model):
    labels: Head
    cells: NetworkModel  # the additive model's scores, from the features of `labels`
    cell_bias: np.ndarray
    effects: np.ndarray  # b, by group and label
    shift: np.ndarray

    def scores(self, features: Rows) -> np.ndarray:
        cells = energies(logits(self.cells.network, features), len(self.shift)) + self.cell_bias
        groups = softmax(cells, axis=(1, 2)).sum(axis=1)
        return self._label_scores(features) - groups @ self.effects + self.shift

    def _label_scores(self, features: Rows) -> np.ndarray:
        if isinstance(self.labels, EstimatorHead):
            return self.labels.logits(features)
        output = self.labels.network.output
        weights, bias = (part.detach().cpu().double().numpy() for part in output.parameters())
        return features.inputs() @ weights.T + bias

    def probabilities(self, rows: Rows) -> np.ndarray:
        if isinstance(self.labels, NetworkModel):
            features = hidden_features(self.labels.network, rows)
            rows = Rows.of_inputs(features, rows.labels, rows.groups)
        return softmax(self.scores(rows), axis=1)


class RenataPlus(Learner):
    class Settings(Spec):
        weigh: bool = True
        incomplete_weight: PositiveFloat = 1 / 3  # of a group that lacks real rows of a label
        recolour: bool = True
        align: bool = True
        move_threshold: bool = True

    description = "ours: the groups' scores are aligned, and one threshold serves the worst cell"
    assumption = (
        "belonging to a group moves the model's score by the same amount, whatever the label"
    )
    recommended_for = ("table", "features", "images")
    takes_estimator = True
    prior = "equal"

    @classmethod
    def describe(cls, settings: Settings) -> str:
        lacks = " or ".join(part for key, part in PARTS.items() if not getattr(settings, key))
        return f"renata_plus without {lacks}" if lacks else cls.description

    @staticmethod
    def is_ablation(settings: Settings) -> bool:
        return not all(getattr(settings, key) for key in PARTS)

    @classmethod
    def learn(cls, task: Task, settings: Settings) -> Model:
        real = task.without_synthetic()
        seen, is_flat = seen_cells(real, "`renata_plus`"), task.train.real.ndim == 2
        labels = (
            fit_head(task, task.train, settings) if is_flat else _Recoloured.learn(task, settings)
        )
        if not (settings.align or settings.move_threshold):
            return labels
        overfit = np.zeros((len(real.train), task.classes))  # a network is too slow to refit
        if is_flat:
            overfit = overfit_of(labels, real, settings)
        if isinstance(labels, NetworkModel):
            real = on_features(real, labels.network)
        return aligned(labels, real, overfit, seen, settings)


def fit_head(task: Task, rows: Rows, settings: RenataPlus.Settings) -> Head:
    """Fitted on `rows`, which are some or all of the task's training rows."""
    return (estimator_head if task.uses_estimator else linear_head)(task, rows, settings)


def estimator_head(task: Task, rows: Rows, settings: RenataPlus.Settings) -> EstimatorHead:
    """With two classes there is one part, fitted on the groups that have both."""
    sizes = task.cells.count(rows.labels, rows.groups)
    seen, is_known = sizes > 0, sizes.any(axis=1)
    label_sets = np.unique(seen.T[seen.sum(axis=0) > 1], axis=0)
    parts: list[Model] = []
    contrasts = []
    for has in label_sets if len(label_sets) else [np.asarray(is_known)]:
        used = rows.where(has[rows.labels] & seen[has][:, rows.groups].all(axis=0))
        weights = np.ones(len(used))
        if settings.weigh:
            # A group's cells weigh alike, and little if one is small enough to learn by heart.
            shares = np.where(seen[is_known].all(axis=0), 1, settings.incomplete_weight)
            shares = shares / (1 / sizes[has].clip(min=1)).sum(axis=0)
            weights = shares[used.groups] / sizes[used.labels, used.groups]
        totals = np.bincount(used.labels, weights, task.classes).clip(min=1e-9)
        parts.append(replace(fit_estimator(task, used, weights), shift=-np.log(totals)))
        effective_rows = weights.sum() ** 2 / np.square(weights).sum()
        contrasts.append(effective_rows * (np.diag(has) - np.outer(has, has) / has.sum()))
    # Least squares, on the differences between the logits within each set.
    mixing = np.array(contrasts) @ np.linalg.pinv(np.sum(contrasts, axis=0), rcond=1e-9)
    prior = 0 if settings.weigh else log_prior(task, task.train.labels)
    return EstimatorHead(parts, mixing, np.where(is_known, prior, NEVER))


def linear_head(task: Task, rows: Rows, settings: RenataPlus.Settings) -> NetworkModel:
    sizes = task.cells.count(task.train.labels, task.train.groups)
    weights = sizes > 0
    if settings.weigh:
        weights = cell_weights(task.train, task.cells, settings.incomplete_weight)
        task = replace(task, equal_priors=True)
    model, bias = Softmax.within_groups(sizes, weights).fit(replace(task, train=rows))
    model.network.move_logits(bias + log_prior(task, task.train.labels))
    return model


def overfit_of(head: Head, task: Task, settings: RenataPlus.Settings) -> np.ndarray:
    """What each training row's logits owe to the row itself, by heads fitted without it.

    Only a group with several labels can be overfitted, so this would pass for a group's effect.
    """
    rows, overfit = task.train, np.zeros((len(task.train), task.classes))
    cells = task.cells.index(rows.labels, rows.groups)
    folds = folds_by_person(rows.people, cells, FOLDS)
    is_rare = np.bincount(np.unique(cells * FOLDS + folds) // FOLDS)[cells] < FOLDS
    stays = np.isin(rows.people, rows.people[is_rare])  # so that no head loses a whole cell
    for fold in range(FOLDS):
        is_out = (folds == fold) & ~stays
        if is_out.any():
            other, out = fit_head(task, rows.where(~is_out), settings), rows.where(is_out)
            overfit[is_out] = head_logits(head, out) - head_logits(other, out)
    return overfit


class _Recoloured(Method):
    weights: Tensor
    colours: Tensor

    def __init__(self, network: Classifier, settings: RenataPlus.Settings, task: Task) -> None:
        super().__init__(network, settings, task)
        weights, colours = np.ones(task.cells.shape), np.zeros((task.groups, 3))
        if settings.weigh:
            weights = cell_weights(task.train, task.cells, settings.incomplete_weight)
        if settings.recolour:
            colours = group_colours(task.train, task.cells)
        self.register_buffer("weights", torch.from_numpy(weights).float())
        self.register_buffer("colours", torch.from_numpy(colours).float())
        self.prior = "equal" if settings.weigh else "drawn"

    def loss(self, batch: Batch) -> Tensor:
        if not self.training:
            return super().loss(batch)
        others = torch.randint_like(batch.groups, self.task.groups)
        gains = (self.colours[others] - self.colours[batch.groups]).exp()
        scores = self.network(batch.inputs * gains[:, :, None, None])
        losses = F.cross_entropy(scores, batch.labels, reduction="none")
        return (self.weights[batch.labels, batch.groups] * losses).mean()


def cell_weights(rows: Rows, cells: Cells, incomplete_weight: float) -> np.ndarray:
    """Per row, by label and group. Each label gets an equal share, divided over its groups."""
    labels, groups, real = rows.labels, rows.groups, rows.is_real
    sizes, real_sizes = cells.count(labels, groups), cells.count(labels[real], groups[real])
    is_complete = real_sizes[sizes.any(axis=1)].all(axis=0)
    shares = (sizes > 0) * np.where(is_complete, 1, incomplete_weight)
    totals = shares.sum(axis=1, keepdims=True).clip(min=1e-12)
    return len(rows) / sizes.any(axis=1).sum() * shares / totals / sizes.clip(min=1)


def group_colours(rows: Rows, cells: Cells) -> np.ndarray:
    """Each group's log red, green and blue, up to a constant, from real images."""
    real = Examples.of_rows(rows.where(rows.is_real))
    means = [batch.inputs.mean(dim=(2, 3)) for batch in real.in_order(torch.device("cpu"))]
    colours = np.log(torch.cat(means).numpy() + 1 / 255)
    return group_effects(colours, real.labels, real.groups, cells)


def aligned(
    head: Head,
    task: Task,
    overfit: np.ndarray,
    seen: np.ndarray,
    settings: RenataPlus.Settings,
) -> AlignedModel:
    """`task` holds what the head reads. Validation rows alone are too few for b and for t."""
    additive, cells = Additive.fit(task, seen), task.cells
    effects, shift = np.zeros((task.groups, task.classes)), np.zeros(task.classes)
    model = AlignedModel(head, additive.scores, additive.equal_bias(task.train), effects, shift)
    known = task.validation.where(seen[task.validation.labels, task.validation.groups])
    parts = ((rows.inputs(), rows.labels, rows.groups) for rows in (task.train, known))
    rows = Rows.of_inputs(*map(np.concatenate, zip(*parts, strict=True)))
    overfit = np.pad(overfit, ((0, len(known)), (0, 0)))
    if settings.align:
        effects = group_effects(model.scores(rows) - overfit, rows.labels, rows.groups, cells)
        # The groups with several labels are where F was learnt, so their scores stay in place.
        effects -= np.average(effects, axis=0, weights=(seen.sum(axis=0) - 1).clip(min=1e-9))
        model = replace(model, effects=effects)
    if settings.move_threshold:
        held_out = cells.count(known.labels, known.groups)
        weights = stand_ins(rows, additive.log_ratios(rows), held_out)
        shift = worst_cell_shift(model.scores(rows) - overfit, rows.labels, weights)
        model = replace(model, shift=shift)
    return model


def stand_ins(rows: Rows, log_ratios: np.ndarray, held_out: np.ndarray) -> dict[int, np.ndarray]:
    """For each label, the rows' weights in its cells: shaped (groups, rows), and summing to 1.

    A cell has its own rows if enough of them are `held_out`, since a model learns a few by heart.
    Next come all rows by their density ratio, and if those rest on too few, the label's rows.
    """
    groups, weights = np.unique(rows.groups), {}
    for label in np.unique(rows.labels):
        in_label = rows.labels == label
        own = in_label & (rows.groups == groups[:, None])
        ratios = softmax(log_ratios[:, label, groups].T, axis=1)
        mixed = in_label / in_label.sum()
        for better, count in (
            (ratios, 1 / np.square(ratios).sum(axis=1)),
            (own / own.sum(axis=1, keepdims=True).clip(min=1), held_out[label, groups]),
        ):
            trust = (count[:, None] / FULL_CELL).clip(max=1)
            mixed = trust * better + (1 - trust) * mixed
        weights[int(label)] = mixed
    return weights


def worst_cell_shift(
    scores: np.ndarray, labels: np.ndarray, weights: dict[int, np.ndarray]
) -> np.ndarray:
    """What to add to the logits for the worst cell's accuracy, at little cost to the mean's.

    With two classes this is one threshold. With more, the classes are moved one at a time.
    """
    seen, shift = list(weights), np.zeros(scores.shape[1])
    leads = scores[:, seen[1:]] - scores[:, seen[:1]]
    spread = np.sqrt(np.mean([leads[labels == label].var(axis=0).mean() for label in seen]))

    def accuracies(label: int, moved: int, moves: np.ndarray) -> np.ndarray:
        """By group and move."""
        counted = weights[label].max(axis=0) > 1e-3 / len(labels)
        now = scores[counted] + shift
        lead = now[:, [label]] - now
        lead[:, label] = np.inf
        if moved == label:
            margins = lead.min(axis=1, keepdims=True) + moves
        else:
            unmoved = np.delete(lead, moved, axis=1).min(axis=1, keepdims=True)
            margins = np.minimum(unmoved, lead[:, [moved]] - moves)
        return weights[label][:, counted] @ expit(margins / (SMOOTHING * spread + 1e-9))

    best_mean, turns = 0.0, seen[1:] if len(seen) == 2 else seen * ROUNDS
    for serves_worst in (False, True):  # the first pass finds the best mean
        for moved in turns:
            now = scores + shift
            behind = np.delete(now, moved, axis=1).max(axis=1) - now[:, moved]
            steps = np.linspace(0, 1, THRESHOLDS_TRIED)
            moves = np.r_[0, behind.min() + steps * np.ptp(behind), np.quantile(behind, steps)]
            by_cell = np.concatenate([accuracies(label, moved, moves) for label in seen])
            merit = mean = by_cell.mean(axis=0)
            if serves_worst:
                merit = by_cell.min(axis=0) + MEAN_WEIGHT * mean
                merit[mean < best_mean - MEAN_GIVEN_UP] = -np.inf
            else:
                best_mean = mean.max()
            shift[moved] += moves[merit.argmax()]
    return shift
