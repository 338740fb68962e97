"""The one training loop, for every method and kind of data."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from renata.checkpoint import Checkpoint
from renata.device import send
from renata.errors import InputError
from renata.training.examples import Batch, Examples, draw_batches
from renata.training.method import Method
from renata.training.optimizers import Schedule, make_optimizer
from renata.training.phase import Phase
from renata.training.recipe import Recipe

Step = Callable[[Batch], Tensor]  # makes one update, and returns its loss


class Loop:
    def __init__(
        self,
        recipe: Recipe,
        train: Examples,
        validation: Examples,
        seed: int,
        device: torch.device,
        work: Path | None = None,
    ) -> None:
        """Checkpoints go into `work`, which must belong to this training alone."""
        self.recipe, self.device = recipe, device
        self.examples, self.validation = train, validation
        self.steps_per_epoch = recipe.steps_per_epoch or math.ceil(len(train) / recipe.batch_size)
        self.history: list[dict[str, float]] = []
        # Methods' own passes get a stream of their own, so that all methods see the same batches.
        self._streams = self._rng, self._side_rng = np.random.default_rng(seed).spawn(2)
        self._checkpoints = (Checkpoint(work and work / f"phase{n}.pt") for n in count())

    def train(self, method: Method, burn_in: int = 0) -> None:
        """Train until the epochs or the patience run out, and keep the recipe's choice of epoch."""
        recipe = self.recipe
        parameters = [p for p in method.network.parameters() if p.requires_grad]
        optimizer = make_optimizer(parameters, recipe.optimizer, recipe.lr, recipe.weight_decay)
        schedule = Schedule(recipe, optimizer, self.steps_per_epoch)
        phase = self._begin(method, optimizer, *schedule.schedulers)
        progress = phase.progress

        def step(batch: Batch) -> Tensor:
            loss = method.step(batch, optimizer)
            schedule.after_step()
            return loss

        for epoch in range(progress.epoch, recipe.epochs + 1):
            method.train()
            train_loss = self._run_epoch(phase, step, self._rng)
            schedule.after_epoch(train_loss)
            method.after_epoch(self)

            loss = self._validation_loss(method)
            if not math.isfinite(train_loss + loss):
                raise InputError(f"training diverged in epoch {epoch}: lower `lr` or the strength")
            progress.history += [
                {"epoch": epoch, "train_loss": train_loss, "validation_loss": loss}
            ]
            if loss < progress.best_loss or progress.best_epoch <= burn_in:
                progress.best_loss, progress.best_epoch = loss, epoch
                progress.best_state = {name: v.clone() for name, v in method.state_dict().items()}
            if recipe.patience and epoch - progress.best_epoch >= recipe.patience:
                break

        self.history += progress.history
        if recipe.keep == "lowest_validation_loss":
            method.load_state_dict(progress.best_state)

    def pretrain(self, method: Method, step: Step, epochs: int) -> None:
        """Epochs of a method's own step, with checkpoints and no validation."""
        phase = self._begin(method)
        while phase.progress.epoch <= epochs:
            self._run_epoch(phase, step, self._side_rng)

    def extra_epoch(self) -> Iterator[Batch]:
        """An epoch of training batches for a method's own use."""
        return self._batches(self._side_rng)

    def _begin(self, method: Method, *others: object) -> Phase:
        phase = Phase(next(self._checkpoints), method, others, self.device)
        if states := phase.resume():
            for stream, state in zip(self._streams, states, strict=True):
                stream.bit_generator.state = state
        return phase

    def _run_epoch(self, phase: Phase, step: Step, rng: np.random.Generator) -> float:
        """The mean loss. Reading it is the epoch's only wait for a GPU."""
        progress, streams = phase.progress, [s.bit_generator.state for s in self._streams]
        for batch in self._batches(rng, skip=len(progress.losses)):
            progress.losses.append(step(batch).detach())
            if phase.checkpoint.is_due():
                phase.save(streams)  # as the epoch began: a resumed one draws its batches again
        loss = torch.stack(progress.losses).mean().item()
        progress.epoch, progress.losses = progress.epoch + 1, []
        return loss

    def _batches(self, rng: np.random.Generator, skip: int = 0) -> Iterator[Batch]:
        recipe, examples = self.recipe, self.examples
        draws = draw_batches(
            examples, recipe.sampling, recipe.batch_size, self.steps_per_epoch, rng
        )
        for index, chosen in enumerate(draws):
            flips = (
                rng.random(len(chosen)) < 0.5 if recipe.flip and recipe.kind == "images" else None
            )
            if index >= skip:
                batch = examples.batch(chosen, self.device)
                yield batch if flips is None else _flipped(batch, flips)

    @torch.no_grad()
    def _validation_loss(self, method: Method) -> float:
        method.eval()
        batches = self.validation.in_order(self.device)
        return float(sum(method.loss(b) * len(b.labels) for b in batches)) / len(self.validation)


def _flipped(batch: Batch, flips: np.ndarray) -> Batch:
    images, chosen = batch.inputs, send(flips, batch.inputs.device).view(-1, 1, 1, 1)
    return replace(batch, inputs=torch.where(chosen, images.flip(3), images))
