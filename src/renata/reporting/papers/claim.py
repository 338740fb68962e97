"""A paper's claim as one figure, and what our interval says of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from renata.evaluation.intervals import Figure
from renata.evaluation.verdicts import ROUNDING

Standing = Literal["reproduced", "not reproduced", "inconclusive", "not tested at this size"]
UNTESTED: Standing = "not tested at this size"


@dataclass(frozen=True)
class Claim:
    """That a figure is above `bar`."""

    text: str
    measure: str  # the figure, in words
    metric: str  # which gives its unit
    runs: tuple[str, ...]
    figure: Callable[..., Figure]  # from those runs' scorecards
    theirs: float = math.nan  # NaN where the paper only draws it
    bar: float = 0

    def standing(self, ours: Figure) -> tuple[Standing, str]:
        """With a remark on the size, where our interval leaves out the paper's figure."""
        is_smaller, is_larger = ours.high < self.theirs, ours.low > self.theirs
        if ours.low > self.bar + ROUNDING:
            return "reproduced", "but smaller" if is_smaller else "and larger" if is_larger else ""
        if ours.high < self.bar - ROUNDING:
            return "not reproduced", "the opposite holds"
        if is_smaller:
            return "not reproduced", "any effect is smaller"
        return "inconclusive", ""
