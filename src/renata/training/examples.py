"""Rows to learn from, and the batches cut from them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from renata.training.device import send
from renata.training.recipe import Sampling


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


@dataclass(frozen=True)
class Examples:
    """`rows` are positions in `real`, and carry on past its end into `synthetic`."""

    real: np.ndarray  # an encoded table, or packed images that stay on disk
    rows: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    synthetic: np.ndarray | None = None
    filtered: bool = False

    @classmethod
    def of_images(
        cls, images: np.ndarray, rows: ArrayLike, labels: ArrayLike, groups: ArrayLike
    ) -> Self:
        rows, labels, groups = (np.array(values, "int64") for values in (rows, labels, groups))
        return cls(images, rows, labels, groups)

    @classmethod
    def of_inputs(cls, inputs: np.ndarray, labels: ArrayLike, groups: ArrayLike) -> Self:
        return cls.of_images(inputs, np.arange(len(inputs)), labels, groups)

    def __len__(self) -> int:
        return len(self.rows)

    def with_synthetic(
        self, images: np.ndarray, labels: ArrayLike, groups: ArrayLike, filtered: bool
    ) -> Self:
        return replace(
            self,
            rows=np.append(self.rows, len(self.real) + np.arange(len(images))),
            labels=np.append(self.labels, labels),
            groups=np.append(self.groups, groups),
            synthetic=images,
            filtered=filtered,
        )

    @property
    def is_real(self) -> np.ndarray:
        return self.rows < len(self.real)

    @property
    def fair(self) -> np.ndarray:
        return self.is_real | (not self.filtered)

    def batch(self, chosen: np.ndarray, device: torch.device) -> Batch:
        rows = self.rows[chosen]
        is_real = rows < len(self.real)
        values = self.real[np.where(is_real, rows, self.rows[0])]
        if self.synthetic is not None:
            values[~is_real] = self.synthetic[rows[~is_real] - len(self.real)]
        inputs = send(values, device)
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
        size = max(32, 2**21 // self.real[0].size)
        for chosen in np.array_split(np.arange(len(self)), math.ceil(len(self) / size)):
            yield self.batch(chosen, device)


def draw_batches(
    examples: Examples, sampling: Sampling, size: int, steps: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Positions for one epoch: shuffled passes, or equal numbers from each group or cell."""
    if sampling == "rows":
        return islice(_shuffled_passes(len(examples), size, rng), steps)
    strata = examples.groups * 2 + (examples.labels if sampling == "cells" else 0)
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    each = max(1, size // len(members))
    return (np.concatenate([rng.choice(rows, each) for rows in members]) for _ in range(steps))


def _shuffled_passes(rows: int, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        # Even batches, since a last batch of one row would break batch normalisation.
        yield from np.array_split(rng.permutation(rows), math.ceil(rows / size))
