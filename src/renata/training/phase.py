"""One stretch of a training, with all that it takes to go on from any of its steps.

A resumed `Method.fit` runs from its first line again. Each phase then starts at its own last
checkpoint, so whatever a method computes between phases comes out as it did the first time.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from renata.checkpoint import Checkpoint, restore_torch_random_state, torch_random_state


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
