"""The batches of tensors that are cut from rows."""

import math
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
import torch
from torch import Tensor

from renata.cells import Cells
from renata.training.device import send
from renata.training.learner import Rows
from renata.training.recipe import Sampling

LEAST_SCORED_ON_CPU, LEAST_SCORED_ON_GPU = 32, 256  # rows in a batch


@dataclass(frozen=True)
class Batch:
    inputs: Tensor  # float (rows, columns), or float (rows, 3, size, size) in [0, 1]
    labels: Tensor
    groups: Tensor
    fair: Tensor  # the rows that a fairness term may use: filtering leaves synthetic ones out
    host_copy: "Batch | None" = None

    @property
    def on_host(self) -> "Batch":
        """With labels, groups and `fair` on the CPU, where picking rows waits for no GPU."""
        return self.host_copy or self


class Examples(Rows):
    """Rows that can be cut into batches of tensors."""

    @classmethod
    def of_rows(cls, rows: Rows) -> Self:
        return cls(**vars(rows))

    def batch(self, chosen: np.ndarray, device: torch.device) -> Batch:
        return self._sent(chosen, self.inputs(chosen), device)

    def batches(self, draws: Iterable[np.ndarray], device: torch.device) -> Iterator[Batch]:
        """While a GPU is given one batch's work, a thread gathers the next batch."""
        if device.type == "cpu":
            yield from (self.batch(chosen, device) for chosen in draws)
            return
        with ThreadPoolExecutor(1) as pool:
            gathering = ((chosen, pool.submit(self.inputs, chosen)) for chosen in draws)
            waiting = [*islice(gathering, 1)]
            while waiting:
                (chosen, inputs), waiting = waiting[0], [*islice(gathering, 1)]
                yield self._sent(chosen, inputs.result(), device)

    def _sent(self, chosen: np.ndarray, values: np.ndarray, device: torch.device) -> Batch:
        inputs, is_real = send(values, device), self.rows[chosen] < len(self.real)
        if inputs.ndim == 4:
            inputs = inputs.permute(0, 3, 1, 2) / 255
        arrays = (self.labels[chosen], self.groups[chosen], is_real | (not self.filtered))
        labels, groups, fair = map(torch.from_numpy, arrays)
        batch = Batch(inputs, labels, groups, fair)
        if inputs.is_cpu:
            return batch
        return Batch(inputs, send(labels, device), send(groups, device), send(fair, device), batch)

    def in_order(self, device: torch.device) -> Iterator[Batch]:
        """Every row once, in batches of a few million input values."""
        least = LEAST_SCORED_ON_CPU if device.type == "cpu" else LEAST_SCORED_ON_GPU
        count = math.ceil(len(self) / max(least, 2**21 // self.real[0].size))
        return self.batches(np.array_split(np.arange(len(self)), count), device)


def draw_batches(
    rows: Rows, cells: Cells, sampling: Sampling, size: int, steps: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Positions for one epoch: shuffled passes, or equal numbers from each group or cell."""
    if sampling == "rows":
        return islice(_shuffled_passes(len(rows), size, rng), steps)
    strata = rows.strata(sampling, cells)
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    each = max(1, size // len(members))
    return (np.concatenate([rng.choice(among, each) for among in members]) for _ in range(steps))


def _shuffled_passes(rows: int, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        # Even batches, since a last batch of one row would break batch normalisation.
        yield from np.array_split(rng.permutation(rows), math.ceil(rows / size))
