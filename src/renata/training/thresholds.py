"""A randomised decision rule per group, as plain numbers that can be saved with a model."""

import numpy as np
from pydantic import BaseModel


class Threshold(BaseModel):
    group: int
    chance: float  # of this threshold being the one that decides
    above: float


class GroupThresholds(BaseModel):
    thresholds: list[Threshold]

    def __call__(self, scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Each row's chance of a positive decision."""
        chances = [t.chance * ((groups == t.group) & (scores > t.above)) for t in self.thresholds]
        return np.sum(chances, axis=0).clip(0, 1)
