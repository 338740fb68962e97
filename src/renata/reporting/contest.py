"""Models on one test set, judged against a baseline. A study and an audit both come to this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from renata.evaluation.intervals import Figure
from renata.evaluation.metrics import OVERALL
from renata.evaluation.scoring import Scorecard
from renata.evaluation.verdicts import Verdict, improvements, verdict
from renata.reporting.blocks import Cell


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    card: Scorecard
    setting: str = ""
    caveats: tuple[str, ...] = ()
    is_reference: bool = False  # there to give the scale, and never a winner
    ranks_people: bool = True  # if not, its AP and AUC are low by construction

    @property
    def cell(self) -> Cell:
        detail = "; ".join(filter(None, [self.setting, *self.caveats]))
        return Cell(self.name, detail, run=self.name)

    def __str__(self) -> str:
        return str(self.cell)


@dataclass(frozen=True)
class Contest:
    entries: list[Entry]  # the baseline is first
    alphas: Sequence[float]
    quality: str = "acc"
    gap: str = "acc_gap"

    @property
    def baseline(self) -> Entry:
        return self.entries[0]

    @property
    def alpha(self) -> float:
        """The α that verdicts are given at."""
        return self.alphas[0]

    @property
    def is_cai(self) -> bool:
        return (self.quality, self.gap) == ("acc", "acc_gap")

    def measure(self, alpha: float) -> str:
        """The metric α (fall in gap) + (1 − α) (rise in quality). For accuracy, it is CAI."""
        return f"{'cai' if self.is_cai else 'gain'}_{alpha:g}"

    def is_comparable(self, entry: Entry) -> bool:
        return entry.ranks_people or self.quality == "acc"

    def judge(self, entry: Entry, alpha: float) -> Verdict:
        return verdict(entry.card, self.baseline.card, alpha, self.quality, self.gap)

    @cached_property
    def verdicts(self) -> dict[Entry, Verdict]:
        return {entry: self.judge(entry, self.alpha) for entry in self.entries[1:]}

    @cached_property
    def ranked(self) -> list[Entry]:
        """The baseline's rivals: those that are clearly better, then the rest, each by its gain."""

        def merit(entry: Entry) -> tuple[bool, bool, bool, float]:
            found = self.verdicts[entry]
            gain = found.improvement.value if found.improvement.defined else -float("inf")
            return (
                found.outcome == "better",
                not entry.card.constant,
                self.is_comparable(entry),
                gain,
            )

        rivals = [entry for entry in self.entries[1:] if not entry.is_reference]
        return sorted(rivals, key=merit, reverse=True)

    def figures(self, entry: Entry) -> dict[str, Figure]:
        """The overall metrics and, for all but the baseline, CAI and CAUCI."""
        overall = {metric: entry.card.figure(metric) for metric in OVERALL}
        if entry is self.baseline:
            return overall
        return overall | improvements(entry.card, self.baseline.card, self.alphas)
