"""A study's entry under `augment` in params.yaml. The defaults are the paper's edit."""

from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from renata.errors import InputError
from renata.generative.stylegan.spec import scale_sizes
from renata.spec import Spec

Factor = Literal["label", "group"]


class Graft(Spec):
    strength: float | None = Field(None, gt=0)  # the share of an edit's change; unset is by rule


class Augment(Spec):
    change: Factor = "label"  # the factor that the edit moves
    hold: bool = False  # keep the other factor still, which the paper doesn't
    check: bool = False  # keep only edits whose image C1 puts in the cell, and draw again
    scales: list[PositiveInt] | None = Field(None, min_length=1)  # in px; unset is the finer half
    truncation: float = Field(1, gt=0, le=1)  # ψ: shrinks all styles towards the mean style
    softmax: float = Field(0.9, gt=0.5, lt=1)  # the value of C2 at which a descent stops
    step: PositiveFloat = 0.02  # its length, in standard deviations per style coordinate
    max_steps: PositiveInt = 100
    count: PositiveInt | None = None  # per cell; unset matches the cell that the edits start from
    max_rounds: PositiveInt = 5  # of `count` edits each, under `check`
    samples: int = Field(8000, ge=16)  # generated images from which C2 learns
    jitter: float = Field(0, ge=0)  # noise on the styles that C2 learns from, in deviations
    seed: NonNegativeInt = 0
    graft: Graft = Graft()
    # For the `gan` stage alone: a `gan` folder to take in place of training one.
    generator: Path | None = Field(None, exclude=True)
    any_rows: bool = Field(False, exclude=True)  # even if it was trained on other rows

    @property
    def other(self) -> Factor:
        return "group" if self.change == "label" else "label"

    def for_grafts(self, size: int) -> "Augment":
        """A graft's edit moves every scale, and holds the other factor."""
        shared = {"change", "softmax", "step", "max_steps", "samples", "jitter", "seed", "graft"}
        return Augment(**self.model_dump(include=shared), hold=True, scales=scale_sizes(size))

    def edited_scales(self, size: int) -> list[int]:
        sizes = scale_sizes(size)
        if unknown := set(self.scales or ()) - set(sizes):
            raise InputError(f"`scales` has {min(unknown)}, but the GAN's scales are {sizes} px")
        return self.scales or sizes[len(sizes) // 2 :]
