"""The additive model of cells (Mahajan et al., 2025), and the softmax fit that it rests on.

    e(x, z) = w_y · f(x) + v_a · f(x),   for a cell z = (y, a)
    l(x, z) = e(x, z) − B(z) + log p(z),   trained by cross entropy over the seen cells
    log r(x, z) = e(x, z) − logsumexp over seen z′ of l(x, z′),   for every cell

r(x, z) is, but for a factor per cell, the density of x in z over its density in training. On tables
and features f is the input itself, and on images it is the recipe's network.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from pydantic import ConfigDict
from scipy.optimize import minimize
from scipy.special import logsumexp
from torch import Tensor, nn
from torch.nn import functional as F

from renata.cells import Cells, are_linked
from renata.errors import InputError
from renata.spec import Spec
from renata.training.device import torch_defaults
from renata.training.examples import Batch
from renata.training.learner import Rows, Task
from renata.training.loop import hidden_features, logits
from renata.training.method import Method, NetworkModel
from renata.training.networks import Classifier
from renata.training.recipe import Recipe

INVERSE_PENALTIES = np.logspace(-3.5, 2, 12)  # scikit-learn's C, from the strongest penalty
CLIPPED_SHARE = 0.005  # of the validation rows: those with the highest density ratios
LOWEST_SHARE = 1e-4  # of a label in a group
LINEAR = Recipe(network="mlp")


class Softmax(Spec):
    """A cross entropy over outcomes, on the logits  scores(x) · design + bias + offsets[group]."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    design: np.ndarray  # (scores, outcomes)
    outcomes: np.ndarray  # of a row, by its label and group
    offsets: np.ndarray  # (groups, outcomes)
    weights: np.ndarray  # of a row, by its label and group. With 0, the row is left out

    @classmethod
    def over_labels(cls, weights: np.ndarray) -> Self:
        """Plain classification."""
        design, labels = np.eye(len(weights)), np.indices(weights.shape)[0]
        return cls(design=design, outcomes=labels, offsets=0.0 * labels.T, weights=weights)

    @classmethod
    def within_groups(cls, sizes: np.ndarray, weights: np.ndarray) -> Self:
        """Classification that is given log p(label | group), and so learns nothing from it."""
        shares = sizes * weights / (sizes * weights).sum(axis=0).clip(min=1e-12)
        offsets = np.log(shares.clip(min=LOWEST_SHARE)).T
        return cls.over_labels(weights).model_copy(update={"offsets": offsets})

    @classmethod
    def over_cells(cls, seen: np.ndarray) -> Self:
        """The scores are the labels' and then the groups'. A cell's logit adds one of each."""
        (classes, count), (labels, groups) = seen.shape, np.nonzero(seen)
        design = np.vstack([np.eye(classes)[:, labels], np.eye(count)[:, groups]])
        outcomes, offsets = seen.cumsum().reshape(seen.shape) - 1, np.zeros((count, len(labels)))
        return cls(design=design, outcomes=outcomes, offsets=offsets, weights=seen)

    def targets(self, rows: Rows) -> np.ndarray:
        """Shaped (outcomes, rows): each row's weight, at its outcome."""
        cells = rows.labels, rows.groups
        return np.eye(self.design.shape[1])[:, self.outcomes[cells]] * self.weights[cells]

    def first_bias(self, rows: Rows) -> np.ndarray:
        """The outcomes' log shares, unless the offsets hold them."""
        shares = self.targets(rows).mean(axis=1)
        return np.log(shares / shares.mean() + 1e-9) * (not self.offsets.any())

    def _used(self, rows: Rows) -> Rows:
        if not len(used := rows.where(self.weights[rows.labels, rows.groups] > 0)):
            raise InputError(
                "no validation row is in a cell that this method learns from: raise "
                "`split.validation_share`"
            )
        return used

    def fit(self, task: Task) -> tuple[NetworkModel, np.ndarray]:
        """The scores' model, and the bias."""
        if task.train.real.ndim == 2:
            weights, bias = self.fit_linear(task.train, task.validation)
            return linear_model(weights), bias
        train, validation = self._used(task.train), self._used(task.validation)
        task = replace(task, train=train, validation=validation, equal_priors=False)
        method = _FineTuning.trained(task, self)
        return NetworkModel(method.network, task.recipe, ()), method.bias.detach().cpu().numpy()

    @torch_defaults()
    def fit_linear(self, train: Rows, validation: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Weights and bias, at the ridge penalty with the best likelihood on validation rows."""
        train, validation = self._used(train), self._used(validation)
        centre = train.inputs().mean(axis=0)  # centred inputs need far fewer steps
        fitted, judged = (_LinearLoss(self, rows, centre) for rows in (train, validation))
        best = np.append(np.zeros(len(centre) * len(self.design)), self.first_bias(train))
        lowest = np.inf
        for inverse_penalty in INVERSE_PENALTIES:
            found = minimize(
                fitted, best, (inverse_penalty,), "L-BFGS-B", jac=True, options={"ftol": 1e-5}
            ).x
            loss, _ = judged(found, np.inf)
            if loss > lowest:
                break
            best, lowest = found, loss
        weights, bias = fitted.unpack(best)
        return weights, bias - centre @ weights @ self.design


class _LinearLoss:
    """The mean cross entropy plus ‖W‖² / (2 C rows), and its gradient."""

    def __init__(self, softmax: Softmax, rows: Rows, centre: np.ndarray) -> None:
        # Torch multiplies, since a recipe sets its threads. Outcomes come first: they are few.
        self.inputs = torch.from_numpy(rows.inputs() - centre).float()
        self.design = torch.from_numpy(softmax.design).float()
        self.offsets = torch.from_numpy(softmax.offsets.T[:, rows.groups]).float()
        self.targets = torch.from_numpy(softmax.targets(rows)).float().contiguous()

    def unpack(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, outcomes = self.design.shape
        return values[:-outcomes].reshape(scores, -1).T, values[-outcomes:]

    def __call__(self, values: np.ndarray, inverse_penalty: float) -> tuple[float, np.ndarray]:
        weights, bias = map(torch.from_numpy, self.unpack(values.astype("float32")))
        scores, rows = weights.T @ self.inputs.T, len(self.inputs)
        logs = (self.design.T @ scores + bias[:, None] + self.offsets).log_softmax(dim=0)
        errors = logs.exp() * self.targets.sum(dim=0) - self.targets
        loss = weights.square().sum() / (2 * inverse_penalty) - (logs * self.targets).sum()
        slopes = self.design @ errors @ self.inputs + weights.T / inverse_penalty
        gradient = torch.cat([slopes.flatten(), errors.sum(dim=1)])
        return loss.item() / rows, gradient.double().numpy() / rows


class _FineTuning(Method):
    sampling = "rows"  # the bias and the offsets are those of the rows' own shares
    design: Tensor
    outcomes: Tensor
    offsets: Tensor
    weights: Tensor

    def __init__(self, network: Classifier, softmax: Softmax, task: Task) -> None:
        super().__init__(network, softmax, task)
        self.register_buffer("design", torch.from_numpy(softmax.design).float())
        self.register_buffer("outcomes", torch.from_numpy(softmax.outcomes))
        self.register_buffer("offsets", torch.from_numpy(softmax.offsets).float())
        self.register_buffer("weights", torch.from_numpy(softmax.weights).float())
        self.bias = nn.Parameter(torch.from_numpy(softmax.first_bias(task.train)).float())

    @classmethod
    def outputs(cls, task: Task, settings: Softmax) -> int:
        return len(settings.design)

    def learnt_parameters(self) -> list[nn.Parameter]:
        return list(self.parameters())

    def loss(self, batch: Batch) -> Tensor:
        scores = self.network(batch.inputs) @ self.design + self.bias + self.offsets[batch.groups]
        cells = batch.labels, batch.groups
        losses = F.cross_entropy(scores, self.outcomes[cells], reduction="none")
        return (self.weights[cells] * losses).mean()


def on_features(task: Task, network: Classifier) -> Task:
    """With each row's inputs replaced by what the network's last layer reads."""
    train, validation = (
        replace(
            Rows.of_inputs(hidden_features(network, rows), rows.labels, rows.groups),
            persons=rows.people,
        )
        for rows in (task.train, task.validation)
    )
    return replace(task, train=train, validation=validation)


def linear_model(weights: np.ndarray) -> NetworkModel:
    """inputs · weights, as a network with no hidden layer."""
    layer = {"output.weight": weights.T, "output.bias": np.zeros(weights.shape[1])}
    return NetworkModel.restore({"recipe": LINEAR, "column_widths": [len(weights)], **layer})


def seen_cells(task: Task, user: str, whole: bool = False) -> np.ndarray:
    """Those with training rows, by label and group. `user` is refused unless they are linked.

    Unless `whole`, a label or a group with no row at all is passed over.
    """
    cells = task.cells
    seen = cells.count(task.train.labels, task.train.groups) > 0
    if not are_linked(seen if whole else seen[seen.any(axis=1)][:, seen.any(axis=0)]):
        names = ", ".join(cells.name(*cell) for cell in np.argwhere(seen))
        raise InputError(
            f"{user} can't tell the label from the group, since the cells with training rows "
            f"({names}) don't link every label and group. Add rows of another cell, or merge "
            "labels or groups"
        )
    return seen


def log_shares(labels: np.ndarray, classes: int) -> np.ndarray:
    return np.log(np.bincount(labels, minlength=classes).clip(min=1e-9) / len(labels))


def log_prior(task: Task, labels: np.ndarray) -> np.ndarray:
    """What the task wants in the logits, up to a constant: these labels' shares, or equal ones."""
    shares = log_shares(labels, task.classes)
    return np.where(np.isin(range(task.classes), labels) & task.equal_priors, 0, shares)


def group_effects(
    values: np.ndarray, labels: np.ndarray, groups: np.ndarray, cells: Cells
) -> np.ndarray:
    """b in value ≈ a_label + b_group, which compares groups only on labels that they share.

    Its mean over the rows is zero, and so is b of a group with no rows.
    """
    members = np.eye(len(cells.groups))[groups]
    for label in np.unique(labels):  # which takes a_label out of the least squares
        members[labels == label] -= members[labels == label].mean(axis=0)
    effects = np.linalg.pinv(members.T @ members, rcond=1e-9) @ (members.T @ values)
    return (effects - effects[groups].mean(axis=0)) * members.any(axis=0)[:, None]


def energies(scores: np.ndarray, classes: int) -> np.ndarray:
    """e(x, z), shaped (rows, labels, groups), from the labels' scores and then the groups'."""
    return scores[:, :classes, None] + scores[:, None, classes:]


@dataclass(frozen=True)
class Additive:
    scores: NetworkModel
    bias: np.ndarray  # log p(z) − B(z) by label and group, and −∞ in a cell that is not seen

    @classmethod
    def fit(cls, task: Task, seen: np.ndarray) -> Self:
        bias = np.full(seen.shape, -np.inf)
        scores, bias[seen] = Softmax.over_cells(seen).fit(task)
        return cls(scores, bias)

    def log_ratios(self, rows: Rows) -> np.ndarray:
        """log r(x, z), shaped (rows, labels, groups)."""
        cells = energies(logits(self.scores.network, rows), len(self.bias))
        return cells - logsumexp(cells + self.bias, axis=(1, 2), keepdims=True)

    def equal_bias(self, train: Rows) -> np.ndarray:
        """−B*(z), under which all cells are as likely. −∞ for a label or a group with no row."""
        seen = np.isfinite(self.bias)
        is_known = np.outer(seen.any(axis=1), seen.any(axis=0))
        return np.where(is_known, -logsumexp(self.log_ratios(train), axis=0), -np.inf)


def density_ratios(task: Task, rows: Rows | None = None) -> np.ndarray:
    """r(x, z) of these rows, or of the validation rows, on a scale of each cell's own.

    It is shaped (rows, labels, groups).
    Weighted by it, they stand in for the rows of cell z, whether or not training has any.
    """
    real = task.without_synthetic()
    logs = Additive.fit(real, seen_cells(real, "a forecast", whole=True)).log_ratios(
        rows or task.validation
    )
    # The model is linear, so a row with an extreme input could otherwise take all of the weight.
    highest = np.quantile(logs, 1 - CLIPPED_SHARE, axis=0, method="higher")
    return np.exp(np.minimum(logs - highest, 0))
