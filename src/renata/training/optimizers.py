"""A recipe's optimiser and its learning-rate schedule."""

from collections.abc import Iterable

import torch
from torch import nn
from torch.optim import lr_scheduler

from renata.training.recipe import OptimizerName, Recipe


def make_optimizer(
    parameters: Iterable[nn.Parameter], name: OptimizerName, lr: float, weight_decay: float = 0
) -> torch.optim.Optimizer:
    if name == "sgd":
        return torch.optim.SGD(
            parameters, lr, 0.9, weight_decay=weight_decay, nesterov=True, fused=True
        )
    adam = torch.optim.AdamW if name == "adamw" else torch.optim.Adam
    return adam(parameters, lr, weight_decay=weight_decay, fused=True)


class Schedule:
    def __init__(self, recipe: Recipe, optimizer: torch.optim.Optimizer, steps: int) -> None:
        self.cycle = self.plateau = None
        if recipe.schedule == "one_cycle":
            self.cycle = lr_scheduler.OneCycleLR(optimizer, recipe.lr, recipe.epochs * steps)
        if recipe.schedule == "plateau":
            # An absolute threshold, since an adversarial objective can be negative.
            self.plateau = lr_scheduler.ReduceLROnPlateau(
                optimizer, factor=0.1, patience=10, threshold_mode="abs"
            )

    @property
    def schedulers(self) -> list[lr_scheduler.LRScheduler]:
        return [scheduler for scheduler in (self.cycle, self.plateau) if scheduler]

    def after_step(self) -> None:
        if self.cycle:
            self.cycle.step()

    def after_epoch(self, train_loss: float) -> None:
        if self.plateau:
            self.plateau.step(train_loss)
