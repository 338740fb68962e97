"""The one training loop, for every method and kind of data.

A resumed `Method.fit` runs from its first line again. Each phase then starts at its own last
checkpoint, so whatever a method computes between phases comes out as it did the first time.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import lr_scheduler

from renata.errors import InputError
from renata.training.checkpoint import Checkpoint, restore_torch_random_state, torch_random_state
from renata.training.device import full_float32, send, torch_defaults
from renata.training.examples import Batch, Examples, draw_batches
from renata.training.learner import Rows, Task
from renata.training.networks import Classifier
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


@dataclass
class Progress:
    epoch: int = 1
    losses: list[Tensor] = field(default_factory=list)  # of this epoch's steps so far
    history: list[dict[str, float]] = field(default_factory=list)
    best_loss: float = math.inf
    best_epoch: int = 0
    best_state: dict[str, Tensor] = field(default_factory=dict)


class Phase:
    def __init__(
        self, checkpoint: Checkpoint, method: nn.Module, others: Sequence[Any], device: torch.device
    ) -> None:
        """`others` have a state_dict. The method's own optimisers are found as its attributes."""
        attributes = (value for module in method.modules() for value in vars(module).values())
        optimizers = [value for value in attributes if isinstance(value, torch.optim.Optimizer)]
        self.checkpoint, self.device = checkpoint, device
        self.parts: list[Any] = [method, *optimizers, *others]
        self.progress = Progress()

    def save(self, streams: list[Any]) -> None:
        """`streams` are the states of the loop's random generators."""
        self.checkpoint.save(
            {
                "parts": [part.state_dict() for part in self.parts],
                "progress": vars(self.progress),
                "streams": streams,
                "torch": torch_random_state(self.device),
            }
        )

    def resume(self) -> list[Any] | None:
        """Restore the last checkpoint, if there is one, and return its `streams`."""
        if not (state := self.checkpoint.load()):
            return None
        for part, saved in zip(self.parts, state["parts"], strict=True):
            part.load_state_dict(saved)
        self.progress = Progress(**state["progress"])
        self.progress.losses = [loss.to(self.device) for loss in self.progress.losses]
        restore_torch_random_state(state["torch"], self.device)
        return state["streams"]


Step = Callable[[Batch], Tensor]  # makes one update, and returns its loss


class Trainee(nn.Module, ABC):
    """What the loop asks of a method. `renata.training.method.Method` explains each hook."""

    network: Classifier

    def learnt_parameters(self) -> list[nn.Parameter]:
        """Those that the recipe's optimiser moves."""
        return [p for p in self.network.parameters() if p.requires_grad]

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor: ...

    @abstractmethod
    def step(self, batch: Batch, optimizer: torch.optim.Optimizer) -> Tensor: ...

    @abstractmethod
    def after_epoch(self, loop: "Loop") -> None: ...

    @abstractmethod
    def after_training(self, loop: "Loop") -> None: ...


class Loop:
    def __init__(self, task: Task, device: torch.device) -> None:
        self.recipe = recipe = task.recipe
        self.cells, self.device, work = task.cells, device, task.next_work()
        self.examples, self.validation = map(Examples.of_rows, (task.train, task.validation))
        batches = math.ceil(len(task.train) / recipe.batch_size)
        self.steps_per_epoch = recipe.steps_per_epoch or batches
        self.history: list[dict[str, float]] = []
        # Methods' own passes get a stream of their own, so that all methods see the same batches.
        self._streams = self._rng, self._side_rng = np.random.default_rng(task.seed).spawn(2)
        self._checkpoints = (Checkpoint(work and work / f"phase{n}.pt") for n in count())

    def train(self, method: Trainee, burn_in: int = 0) -> None:
        """Train until the epochs or the patience run out, and keep the recipe's choice of epoch."""
        recipe, parameters = self.recipe, method.learnt_parameters()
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
            # `train` drops what a layer has cached of the last weights, as LeViT's do.
            method.train().load_state_dict(progress.best_state)
            method.eval()
        method.after_training(self)

    def pretrain(self, method: Trainee, step: Step, epochs: int) -> None:
        """Epochs of a method's own step, with checkpoints and no validation."""
        phase = self._begin(method)
        while phase.progress.epoch <= epochs:
            self._run_epoch(phase, step, self._side_rng)

    def extra_epoch(self) -> Iterator[Batch]:
        """An epoch of training batches for a method's own use."""
        return self._batches(self._side_rng)

    def _begin(self, method: Trainee, *others: object) -> Phase:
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
            examples, self.cells, recipe.sampling, recipe.batch_size, self.steps_per_epoch, rng
        )
        if not (recipe.flip and recipe.kind == "images"):
            return examples.batches(islice(draws, skip, None), self.device)
        drawn = [(chosen, rng.random(len(chosen)) < 0.5) for chosen in draws][skip:]
        batches = examples.batches((chosen for chosen, _ in drawn), self.device)
        return map(_flipped, batches, (flips for _, flips in drawn))

    @torch.no_grad()
    def _validation_loss(self, method: Trainee) -> float:
        method.eval()
        batches = self.validation.in_order(self.device)
        return float(sum(method.loss(b) * len(b.labels) for b in batches)) / len(self.validation)


def _flipped(batch: Batch, flips: np.ndarray) -> Batch:
    images, chosen = batch.inputs, send(flips, batch.inputs.device).view(-1, 1, 1, 1)
    return replace(batch, inputs=torch.where(chosen, images.flip(3), images))


@torch_defaults()
@torch.no_grad()
@full_float32()
def _applied(part: Callable[[Tensor], Tensor], network: Classifier, rows: Rows) -> Tensor:
    network.eval()
    batches = Examples.of_rows(rows).in_order(network.output.weight.device)
    return torch.cat([part(batch.inputs) for batch in batches]).cpu()


def hidden_features(network: Classifier, rows: Rows) -> np.ndarray:
    """What the last layer reads. Of a linear model, that is the inputs."""
    return _applied(network.features, network, rows).numpy()


def logits(network: Classifier, rows: Rows) -> np.ndarray:
    """Shaped (rows, outputs). In float64, where confident scores don't round to a tie."""
    return _applied(network, network, rows).double().numpy()


def probabilities(network: Classifier, rows: Rows) -> np.ndarray:
    return torch.from_numpy(logits(network, rows)).softmax(dim=1).numpy()
