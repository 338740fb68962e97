"""The interface between a method and the training loop."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from renata.spec import Kind, Spec
from renata.training.examples import Batch
from renata.training.networks import Classifier
from renata.training.recipe import Recipe, Sampling
from renata.training.thresholds import GroupThresholds

if TYPE_CHECKING:
    from renata.training.loop import Loop


@dataclass(frozen=True)
class Task:
    recipe: Recipe
    groups: int


class Method(nn.Module):
    """Plain training on cross entropy. A method overrides what it changes, usually just `loss`."""

    Settings: ClassVar[type[Spec]] = Spec  # the keys of a run's line that belong to the method
    kinds: ClassVar[tuple[Kind, ...]] = ("table", "images")
    has_fairness_term: ClassVar[bool] = False  # which `filtered` keeps synthetic rows out of
    needs_every_cell: ClassVar[bool] = False
    needs_group_at_inference: ClassVar[bool] = False
    sees_excluded: ClassVar[bool] = False
    sees_protected_columns: ClassVar[bool] = True
    sampling: ClassVar[Sampling | None] = None  # replaces the recipe's

    def __init__(self, network: Classifier, settings: Spec, task: Task) -> None:
        super().__init__()
        self.network, self.settings, self.task = network, settings, task
        self.thresholds: GroupThresholds | None = None

    @staticmethod
    def aims_at(settings: Any) -> str | None:
        """The gap on scores that these settings set out to close, for reports to check."""
        return None

    def loss(self, batch: Batch) -> Tensor:
        """The objective. On validation data, in eval mode, it also picks the epoch to keep."""
        return F.cross_entropy(self.network(batch.inputs), batch.labels)

    def step(self, batch: Batch, optimizer: torch.optim.Optimizer) -> Tensor:
        """One update of the network. Returns the loss."""
        loss = self.loss(batch)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss

    def after_epoch(self, loop: "Loop") -> None:
        """Runs between an epoch's last step and its validation."""

    def fit(self, loop: "Loop") -> None:
        """The whole training. Override it to add a stage before or after."""
        loop.train(self)


def positive_score(logits: Tensor) -> Tensor:
    return logits.softmax(dim=1)[:, 1]


def mean_where(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of the masked rows, and zero when there are none."""
    return (values * mask).sum() / mask.sum().clamp(min=1)


Criterion = Literal["dp", "eo"]  # demographic parity, or equalised odds
SOFT_GAP = {"dp": "dpd_soft", "eo": "eod_sum_soft"}


def compared_rows(batch: Batch, criterion: Criterion) -> Iterator[list[Tensor]]:
    """Each group's row positions, on the CPU: once for dp, and once per label for eo.

    A comparison with fewer than two groups, as with an excluded cell, is left out.
    """
    batch = batch.on_host
    strata = (
        [batch.fair] if criterion == "dp" else [batch.fair & (batch.labels == y) for y in (0, 1)]
    )
    for stratum in strata:
        present = batch.groups[stratum].unique()
        if len(present) > 1:
            yield [(stratum & (batch.groups == group)).nonzero()[:, 0] for group in present]
