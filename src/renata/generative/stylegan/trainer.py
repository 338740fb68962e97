"""A GAN's training in progress: the game, how far it has come, and its random state."""

from typing import Any

import numpy as np
import torch

from renata.checkpoint import restore_torch_random_state, torch_random_state
from renata.errors import InputError
from renata.generative.stylegan.game import Game
from renata.generative.stylegan.pixels import to_tensor

STEPS_PER_CHECK = 100  # reading a loss waits for the GPU


class Trainer:
    def __init__(self, game: Game, images: np.ndarray, rows: np.ndarray) -> None:
        self.game, self.images, self.rows = game, images, rows
        self.steps = 0
        self.curve: list[float] = []  # the distance at each snapshot
        self._losses = torch.zeros((), device=game.device)
        self.reseed()

    def reseed(self) -> None:
        """From the number of steps, so that what a snapshot draws changes no training."""
        self._random = np.random.default_rng([self.game.spec.seed, self.steps])
        torch.manual_seed(int(self._random.integers(2**32)))

    def step(self) -> None:
        spec = self.game.spec
        real = self.images[self._random.choice(self.rows, spec.batch, replace=False)]
        if spec.mirror:
            real[::2] = real[::2, :, ::-1]
        self._losses += self.game.play(to_tensor(real, self.game.device), self.steps)
        self.steps += 1
        if self.steps % STEPS_PER_CHECK == 0:
            self.check()

    def check(self) -> None:
        if not self._losses.isfinite():
            raise InputError(
                f"the GAN diverged within {self.steps * self.game.spec.batch} images. "
                "Lower learning_rate in the preset's gan section."
            )

    def state(self) -> dict[str, Any]:
        self.check()
        return {
            "steps": self.steps,
            "curve": self.curve,
            "game": self.game.state_dict(),
            "optimizers": {name: o.state_dict() for name, o in self.game.optimizers.items()},
            "numpy": self._random.bit_generator.state,
            "torch": torch_random_state(self.game.device),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps, self.curve = state["steps"], state["curve"]
        self.game.load_state_dict(state["game"])
        for name, optimizer in self.game.optimizers.items():
            optimizer.load_state_dict(state["optimizers"][name])
        self._random.bit_generator.state = state["numpy"]
        restore_torch_random_state(state["torch"], self.game.device)
