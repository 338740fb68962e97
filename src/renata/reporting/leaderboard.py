"""Models on one test set, judged against a baseline. A study and an audit both come to this."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from renata.evaluation.intervals import Interval
from renata.evaluation.metrics import FORECAST, MISSING_CELL, OVERALL, TWO_CLASSES_ONLY
from renata.evaluation.scoring import CellName, Scorecard
from renata.evaluation.verdicts import (
    Rule,
    Verdict,
    difference,
    improvement,
    improvements,
    verdicts,
)
from renata.reporting.blocks import Cell
from renata.reporting.words import applying, cell_name, joined

ONE_GAN, CEILING_PLUS = "conditional on one GAN", "ceiling_plus"
COLLAPSED, MEASURED_MIN = "collapsed", "cell_measured_min"


@dataclass(frozen=True, eq=False)
class Entry:
    """One run at one setting, with its scores."""

    name: str
    card: Scorecard
    setting: str = ""
    caveats: tuple[str, ...] = ()
    is_reference: bool = False  # there to give the scale, and never a winner
    ranks_people: bool = True  # if not, its AP and AUC are low by construction
    is_ablation: bool = False  # judged like any run, and never the leader
    is_recommended: bool = False
    assumption: str = ""
    description: str = ""

    @property
    def cell(self) -> Cell:
        marks = applying({"ablation": self.is_ablation, COLLAPSED: self.has_collapsed})
        return Cell(self.name, joined(self.setting, *self.caveats, *marks), run=self.name)

    @property
    def has_collapsed(self) -> bool:
        """The reference that gives everyone one answer is meant to."""
        return bool(self.card.collapse) and not (self.is_reference and not self.ranks_people)

    def card_without(self, cell: CellName) -> Scorecard:
        """Under rotation, that of the fold that excludes this cell."""
        return self.card.folds.get(cell_name(cell), self.card)

    def accuracy(self, cell: CellName) -> tuple[Interval, bool]:
        """A cell's, and whether it has no rows. Then it is the forecast, if there is one."""
        measured = self.card_without(cell).cell(cell)
        forecast = None if measured.defined else self.card.forecast(cell)
        return forecast or measured, not measured.defined

    def __str__(self) -> str:
        return str(self.cell)


@dataclass(frozen=True)
class Leaderboard:
    """Runs on one test set, with their verdicts and their ranking."""

    entries: list[Entry]  # the baseline is first
    alphas: Sequence[float]
    quality: str = "acc"
    gap: str = "acc_gap"
    on_cells: bool = False  # training lacks a cell, so verdicts rest on the cells
    missing: tuple[CellName, ...] = ()  # which, if this test has training's groups
    failures: tuple[str, ...] = ()  # sentences on an augmentation that didn't reach its cell

    @property
    def baseline(self) -> Entry:
        return self.entries[0]

    @cached_property
    def runs(self) -> dict[str, Entry]:
        return {entry.name: entry for entry in self.entries}

    @property
    def alpha(self) -> float:
        """The α that the slider opens at."""
        return self.alphas[0]

    @property
    def is_cai(self) -> bool:
        return (self.quality, self.gap) == ("acc", "acc_gap")

    @property
    def rotates(self) -> bool:
        return bool(self.baseline.card.folds)

    @property
    def absent(self) -> list[CellName]:
        """The missing cells that have no test rows either."""
        return [cell for cell in self.missing if not self.baseline.card.cell(cell).defined]

    @property
    def has_equal_cells(self) -> bool:
        """If so, accuracy is their mean."""
        return len({n for counts in self.baseline.card.cells.values() for n in counts}) == 1

    @property
    def rule(self) -> Rule:
        return Rule.on_cells(self.missing) if self.on_cells else Rule.on_gap(self.quality, self.gap)

    def measure(self, alpha: float) -> str:
        """The metric α (fall in gap) + (1 − α) (rise in quality). For accuracy, it is CAI."""
        return f"{'cai' if self.is_cai else 'gain'}_{alpha:g}"

    def gain(self, entry: Entry, alpha: float) -> Interval:
        return improvement(entry.card, self.baseline.card, alpha, self.quality, self.gap)

    def change(self, entry: Entry, metric: str) -> Interval:
        """The paired difference from the baseline."""
        return difference(entry.card, self.baseline.card, metric)

    def is_comparable(self, entry: Entry) -> bool:
        return entry.ranks_people or self.quality == "acc"

    def applicable(self, metrics: Sequence[str]) -> list[str]:
        is_binary = len(self.baseline.card.labels) == 2
        return [metric for metric in metrics if is_binary or metric not in TWO_CLASSES_ONLY]

    @cached_property
    def verdicts(self) -> dict[Entry, Verdict]:
        """The rivals are judged together. A reference can't win, so each is judged alone."""
        others = self.entries[1:]
        families = [[entry for entry in others if not entry.is_reference]]
        families += [[entry] for entry in others if entry.is_reference]
        found: dict[Entry, Verdict] = {}
        for family in families:
            cards = [entry.card for entry in family]
            found |= zip(family, verdicts(cards, self.baseline.card, self.rule), strict=True)
        return {entry: found[entry] for entry in others}

    @cached_property
    def ranked(self) -> list[Entry]:
        return self.ranked_at(self.alpha)

    def ranked_at(self, alpha: float) -> list[Entry]:
        """The baseline's rivals: the better ones first, ablations last, and else by `_merit`."""

        def standing(entry: Entry) -> tuple[float, ...]:
            verdict, is_whole = self.verdicts[entry], not entry.is_ablation
            is_better, is_worse = verdict.outcome == "better", verdict.outcome == "worse"
            is_sound = not entry.card.collapse and self.is_comparable(entry)
            # A weighted gain doesn't see the cells, so one that sinks would go unnoticed.
            sinks = self.ranks_by_gain and verdict.sinks_a_cell
            return is_whole, is_better, is_sound, not is_worse, not sinks, self._merit(entry, alpha)

        rivals = [entry for entry in self.entries[1:] if not entry.is_reference]
        return sorted(rivals, key=standing, reverse=True)

    @property
    def methods(self) -> list[Entry]:
        """The ranked runs that are no ablations."""
        return [entry for entry in self.ranked if not entry.is_ablation]

    @property
    def leader(self) -> Entry | None:
        return next(iter(self.methods), None)

    @property
    def in_order(self) -> list[Entry]:
        """As tables list them."""
        return [self.baseline, *self.ranked, *(e for e in self.entries if e.is_reference)]

    @property
    def recommended(self) -> Entry | None:
        """For a missing cell. It is fixed beforehand, and so not chosen on these test rows."""
        methods = (e for e in self.entries[1:] if e.is_recommended and not e.is_ablation)
        return next(methods, None) if self.on_cells else None

    @property
    def featured(self) -> Entry | None:
        """The run that the finding is about."""
        return self.recommended or self.leader

    @property
    def ceiling(self) -> Entry | None:
        """`ceiling_plus`, if the study has it, since plain training is the weaker bound."""
        bounds = [entry for entry in self.entries if entry.is_reference and entry.ranks_people]
        return min(bounds, key=lambda entry: entry.name != CEILING_PLUS, default=None)

    def figures(self, entry: Entry) -> dict[str, Interval]:
        """The overall metrics and, for all but the baseline, those that are weighted by α."""
        found = {metric: entry.card.figure(metric) for metric in self.applicable(OVERALL)}
        found |= self.where_missing(entry)
        if entry is self.baseline:
            return found
        found |= improvements(entry.card, self.baseline.card, self.alphas)
        if not self.is_cai:
            found |= {self.measure(alpha): self.gain(entry, alpha) for alpha in self.alphas}
        return found

    def where_missing(self, entry: Entry) -> dict[str, Interval]:
        """The metrics that only a study with a missing or an absent cell has."""
        found = {}
        if self.rotates and (MISSING_CELL, "", "") in entry.card.figures:
            found[MISSING_CELL] = entry.card.figure(MISSING_CELL)
        elif self.missing:
            tested = [cell for cell in self.missing if cell not in self.absent]
            found[MISSING_CELL] = entry.card.accuracy(tested or self.missing)
        if self.absent:
            found[MEASURED_MIN] = entry.card.cell(entry.card.worst_measured_cell())
            if forecasts := [*filter(None, map(entry.card.forecast, self.absent))]:
                found[FORECAST] = min(forecasts, key=lambda f: f.value if f.defined else -1)
        return found

    def worst(self, entry: Entry) -> Interval:
        """The worst cell's accuracy. An absent cell counts by its forecast."""
        if not self.absent:
            return entry.card.figure("cell_min")
        found = self.where_missing(entry)
        forecast = found.get(FORECAST, entry.card.figure("cell_min"))
        return found[MEASURED_MIN] if found[MEASURED_MIN].value < forecast.value else forecast

    def hardest(self, labels: int, groups: int) -> tuple[list[str], list[str]]:
        """So many of each, in their own order: those of the missing cells, then of the worst.

        A cell counts at its lower accuracy, so that one which the featured method harms is shown.
        """
        card, compared = self.baseline.card, [self.baseline, self.featured or self.baseline]
        ease = {c: min(each.accuracy(c)[0].value for each in compared) for c in card.cell_names}
        cells = sorted(ease, key=lambda cell: -1 if cell in self.missing else ease[cell])
        by_label, by_group = ([*dict.fromkeys(names)] for names in zip(*cells, strict=True))
        return (
            [label for label in card.labels if label in by_label[:labels]],
            [group for group in card.groups if group in by_group[:groups]],
        )

    def only_the_hardest(self, labels: int, groups: int) -> str:
        """A sentence, if `hardest` leaves cells out."""
        shown = math.prod(map(len, self.hardest(labels, groups)))
        cells = len(self.baseline.card.cell_names)
        return f"These are the {shown} hardest of {cells} cells." * (shown < cells)

    @property
    def ranks_by_gain(self) -> bool:
        return not (self.on_cells or self.is_cai)

    def _merit(self, entry: Entry, alpha: float) -> float:
        """The worst cell, or in a trade-off between AP and a gap their weighted gain."""
        card = entry.card
        fallback = card.cell(card.worst_measured_cell()) if self.absent else card.figure("acc_min")
        figures = [self.gain(entry, alpha)] if self.ranks_by_gain else [self.worst(entry), fallback]
        return next((figure.value for figure in figures if figure.defined), -math.inf)
