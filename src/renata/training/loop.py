"""The one training loop, for every method and kind of data."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import lr_scheduler

from renata.errors import InputError
from renata.training.examples import Batch, Examples, draw_batches
from renata.training.method import Method
from renata.training.recipe import OptimizerName, Recipe


class Loop:
    def __init__(
        self, recipe: Recipe, train: Examples, validation: Examples, seed: int, device: torch.device
    ) -> None:
        self.recipe, self.device = recipe, device
        self.examples, self.validation = train, validation
        self.steps_per_epoch = recipe.steps_per_epoch or math.ceil(len(train) / recipe.batch_size)
        self.history: list[dict[str, float]] = []
        # Methods' own passes get a stream of their own, so that all methods see the same batches.
        self._rng, self._side_rng = np.random.default_rng(seed).spawn(2)

    def train(self, method: Method, burn_in: int = 0) -> None:
        """Train until the epochs or the patience run out, and keep the recipe's choice of epoch."""
        recipe = self.recipe
        parameters = [p for p in method.network.parameters() if p.requires_grad]
        optimizer = make_optimizer(parameters, recipe.optimizer, recipe.lr, recipe.weight_decay)
        schedule = _Schedule(recipe, optimizer, self.steps_per_epoch)
        best_loss, best_epoch, best_state = math.inf, 0, {}

        for epoch in range(1, recipe.epochs + 1):
            method.train()
            losses = []
            for batch in self._batches(self._rng):
                losses.append(method.step(batch, optimizer).detach())
                schedule.after_step()
            train_loss = torch.stack(losses).mean().item()
            schedule.after_epoch(train_loss)
            method.after_epoch(self)

            loss = self._validation_loss(method)
            if not math.isfinite(train_loss + loss):
                raise InputError(f"training diverged in epoch {epoch}: lower `lr` or the strength")
            self.history.append({"epoch": epoch, "train_loss": train_loss, "validation_loss": loss})
            if loss < best_loss or best_epoch <= burn_in:
                best_loss, best_epoch = loss, epoch
                best_state = {name: value.clone() for name, value in method.state_dict().items()}
            if recipe.patience and epoch - best_epoch >= recipe.patience:
                break

        if recipe.keep == "lowest_validation_loss":
            method.load_state_dict(best_state)

    def extra_epoch(self) -> Iterator[Batch]:
        """An epoch of training batches for a method's own use, such as pre-training."""
        return self._batches(self._side_rng)

    def _batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        recipe, examples = self.recipe, self.examples
        draws = draw_batches(
            examples, recipe.sampling, recipe.batch_size, self.steps_per_epoch, rng
        )
        for chosen in draws:
            batch = examples.batch(chosen, self.device)
            if recipe.flip and recipe.kind == "images":
                batch = replace(batch, inputs=_flip_half(batch.inputs, rng))
            yield batch

    @torch.no_grad()
    def _validation_loss(self, method: Method) -> float:
        method.eval()
        batches = self.validation.in_order(self.device)
        return float(sum(method.loss(b) * len(b.labels) for b in batches)) / len(self.validation)


def make_optimizer(
    parameters: Iterable[nn.Parameter], name: OptimizerName, lr: float, weight_decay: float = 0
) -> torch.optim.Optimizer:
    if name == "sgd":
        return torch.optim.SGD(parameters, lr, 0.9, weight_decay=weight_decay, nesterov=True)
    adam = torch.optim.AdamW if name == "adamw" else torch.optim.Adam
    return adam(parameters, lr, weight_decay=weight_decay, fused=True)


class _Schedule:
    def __init__(self, recipe: Recipe, optimizer: torch.optim.Optimizer, steps: int) -> None:
        self.cycle = self.plateau = None
        if recipe.schedule == "one_cycle":
            self.cycle = lr_scheduler.OneCycleLR(optimizer, recipe.lr, recipe.epochs * steps)
        if recipe.schedule == "plateau":
            # An absolute threshold, since an adversarial objective can be negative.
            self.plateau = lr_scheduler.ReduceLROnPlateau(
                optimizer, factor=0.1, patience=10, threshold_mode="abs"
            )

    def after_step(self) -> None:
        if self.cycle:
            self.cycle.step()

    def after_epoch(self, train_loss: float) -> None:
        if self.plateau:
            self.plateau.step(train_loss)


def _flip_half(images: Tensor, rng: np.random.Generator) -> Tensor:
    flipped = torch.from_numpy(rng.random(len(images)) < 0.5).to(images.device)
    return torch.where(flipped.view(-1, 1, 1, 1), images.flip(3), images)
