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
from renata.training.examples import Batch
from renata.training.learner import Rows, Task
from renata.training.loop import logits
from renata.training.method import Method, NetworkModel
from renata.training.networks import Classifier
from renata.training.recipe import Recipe

INVERSE_PENALTIES = np.logspace(-3.5, 2, 12)  # scikit-learn's C, from the strongest penalty
LINEAR = Recipe(network="mlp")


class Softmax(Spec):
    """A cross entropy over outcomes, on the logits  scores(x) · design + bias + offsets[group]."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    design: np.ndarray  # (scores, outcomes)
    outcomes: np.ndarray  # of a row, by its label and group. With −1, the row is left out
    offsets: np.ndarray  # (groups, outcomes)

    @classmethod
    def over_labels(cls, used: np.ndarray, offsets: np.ndarray | None = None) -> Self:
        """Plain classification, of the rows in the cells that are `used`."""
        outcomes = np.where(used, np.arange(len(used))[:, None], -1)
        offsets = np.zeros(used.T.shape) if offsets is None else offsets
        return cls(design=np.eye(len(used)), outcomes=outcomes, offsets=offsets)

    @classmethod
    def over_cells(cls, seen: np.ndarray) -> Self:
        """The scores are the labels' and then the groups'. A cell's logit adds one of each."""
        (classes, count), (labels, groups) = seen.shape, np.nonzero(seen)
        design = np.vstack([np.eye(classes)[:, labels], np.eye(count)[:, groups]])
        outcomes = np.where(seen, seen.cumsum().reshape(seen.shape) - 1, -1)
        return cls(design=design, outcomes=outcomes, offsets=np.zeros((count, len(labels))))

    def of(self, rows: Rows) -> np.ndarray:
        return self.outcomes[rows.labels, rows.groups]

    def _used(self, rows: Rows) -> Rows:
        if not len(used := rows.where(self.of(rows) >= 0)):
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

    def fit_linear(self, train: Rows, validation: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Weights and bias, at the ridge penalty with the best likelihood on validation rows."""
        train, validation = self._used(train), self._used(validation)
        centre = train.inputs().mean(axis=0)  # centred inputs need far fewer steps
        fitted, judged = (_LinearLoss(self, rows, centre) for rows in (train, validation))
        best, lowest = fitted.start(), np.inf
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
        self.hits = torch.eye(self.design.shape[1])[:, softmax.of(rows)]

    def start(self) -> np.ndarray:
        bias = np.log(self.hits.mean(dim=1).numpy() + 1e-9) * (not self.offsets.any())
        return np.append(np.zeros(self.inputs.shape[1] * len(self.design)), bias)

    def unpack(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, outcomes = self.design.shape
        return values[:-outcomes].reshape(scores, -1).T, values[-outcomes:]

    def __call__(self, values: np.ndarray, inverse_penalty: float) -> tuple[float, np.ndarray]:
        weights, bias = map(torch.from_numpy, self.unpack(values.astype("float32")))
        scores, rows = weights.T @ self.inputs.T, len(self.inputs)
        logs = (self.design.T @ scores + bias[:, None] + self.offsets).log_softmax(dim=0)
        errors = logs.exp() - self.hits
        loss = weights.square().sum() / (2 * inverse_penalty) - (logs * self.hits).sum()
        slopes = self.design @ errors @ self.inputs + weights.T / inverse_penalty
        gradient = torch.cat([slopes.flatten(), errors.sum(dim=1)])
        return loss.item() / rows, gradient.double().numpy() / rows


class _FineTuning(Method):
    sampling = "rows"  # the bias and the offsets are those of the rows' own shares
    design: Tensor
    outcomes: Tensor
    offsets: Tensor

    def __init__(self, network: Classifier, softmax: Softmax, task: Task) -> None:
        super().__init__(network, softmax, task)
        self.register_buffer("design", torch.from_numpy(softmax.design).float())
        self.register_buffer("outcomes", torch.from_numpy(softmax.outcomes))
        self.register_buffer("offsets", torch.from_numpy(softmax.offsets).float())
        shares = np.bincount(softmax.of(task.train), minlength=self.design.shape[1]) + 1.0
        start = np.log(shares / shares.mean()) * (not softmax.offsets.any())
        self.bias = nn.Parameter(torch.from_numpy(start).float())

    @classmethod
    def outputs(cls, task: Task, settings: Softmax) -> int:
        return len(settings.design)

    def learnt_parameters(self) -> list[nn.Parameter]:
        return list(self.parameters())

    def loss(self, batch: Batch) -> Tensor:
        scores = self.network(batch.inputs) @ self.design + self.bias + self.offsets[batch.groups]
        return F.cross_entropy(scores, self.outcomes[batch.labels, batch.groups])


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


def density_ratios(task: Task, rows: Rows | None = None) -> np.ndarray:
    """r(x, z) of these rows, or of the validation rows, on a scale of each cell's own.

    It is shaped (rows, labels, groups).
    Weighted by it, they stand in for the rows of cell z, whether or not training has any.
    """
    real = replace(task, train=task.train.where(task.train.is_real))
    logs = Additive.fit(real, seen_cells(real, "a forecast", whole=True)).log_ratios(
        rows or task.validation
    )
    return np.exp(logs - logs.max(axis=0))
