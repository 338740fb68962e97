"""The named rules that choose a run's setting. They see validation figures only, and never α."""

import math
from collections.abc import Mapping
from typing import Literal

from pydantic import Field, field_validator

from renata.errors import nearest
from renata.evaluation.metrics import GAPS
from renata.spec import Spec

Validation = Mapping[str, Mapping[str, float]]  # setting → metric → mean over seeds


class Selection(Spec):
    rule: Literal["accuracy", "tradeoff"] = "accuracy"
    gap: str = "dpd"  # what `tradeoff` minimises, for a method that names no gap of its own
    ap_within: float = Field(0.02, ge=0, le=1)

    @field_validator("gap")
    @classmethod
    def _is_a_gap(cls, gap: str) -> str:
        if gap not in GAPS:
            raise ValueError(f"unknown gap '{gap}': did you mean '{nearest(gap, GAPS)}'?")
        return gap

    def choose_baseline(self, settings: Validation) -> tuple[str, str]:
        """The baseline is the yardstick, so a swept one is never chosen for its fairness."""
        if self.rule == "accuracy":
            return _highest(settings, "acc"), "the best validation accuracy"
        return _highest(settings, "ap"), "the best validation AP"

    def choose(
        self, settings: Validation, baseline_ap: float, aims_at: str | None = None
    ) -> tuple[str, str]:
        """The chosen setting and the reason in words. Ties go to the one listed first."""
        if self.rule == "accuracy":
            return self.choose_baseline(settings)
        gap, near = aims_at or self.gap, f"within {self.ap_within:g} of the baseline's AP"
        gaps = {
            setting: figures[gap]
            for setting, figures in settings.items()
            if figures["ap"] >= baseline_ap - self.ap_within
        }
        if not gaps:
            return _highest(settings, "ap"), f"the best validation AP, as no setting is {near}"
        if any(map(math.isnan, gaps.values())):
            why = f"the best validation AP, as {gap} is undefined on validation data"
            return _highest(settings, "ap"), why
        return min(gaps, key=gaps.__getitem__), f"the smallest validation {gap} {near}"


def _highest(settings: Validation, metric: str) -> str:
    return max(settings, key=lambda setting: settings[setting][metric])
