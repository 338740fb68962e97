"""The Bayesian bootstrap over people, and the scorecards that it gives.

All models meet the same draws of weights, so their differences are paired.
"""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from tqdm import tqdm

from renata.errors import InputError, nearest
from renata.evaluation.intervals import DRAWS, Estimate, Interval, Summary, join_reasons
from renata.evaluation.metrics import (
    CELL,
    FORECAST,
    Key,
    Predictions,
    RateKey,
    RateMeter,
    Rates,
    Sample,
    estimates,
    summing_matrix,
)

Seeds = Sequence[Predictions]  # one model's, in each seed
Priors = Mapping[RateKey, np.ndarray]
CellName = tuple[str, str]  # label, group

FEW_PEOPLE, NEAR_CHANCE = 10, 0.05
# Every other metric lies between 0 and 1.
RANGES = {"eod_sum": (0, 2), "eod_sum_soft": (0, 2), "brier": (0, 2), "slope": (-np.inf, np.inf)}
WEIGHTS_AT_ONCE = 2**19  # 4 MB: blocks that stay in the cache are faster, and bound the memory
NARROWEST_BLOCK = 8  # one cache line per row
POOLS = 2**13  # so many give a standard error to within 1%, and the draws to within 2%


@dataclass(frozen=True, eq=False)
class Scorecard:
    """All that is known about one model on one test set, over its seeds."""

    figures: dict[Key, Interval] = field(repr=False)
    errors: dict[Key, np.ndarray] = field(repr=False)  # see `Estimate`
    labels: list[str]
    cells: dict[str, tuple[int, ...]]  # each group's rows of each label, per seed
    n_test: int
    notes: list[str]
    constant: bool  # whether everyone gets the same decision, in at least half of the seeds
    folds: dict[str, "Scorecard"] = field(default_factory=dict, repr=False)  # if it is their mean
    # In place of a figure's draws, the quantiles of the error of its change from the baseline.
    changes: dict[Key, np.ndarray] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, samples: Sequence[Sample], model: Seeds, **more: Any) -> Self:
        """As yet without figures."""
        counts, grid = np.mean([each.rows_per_cell for each in samples], axis=0), samples[0].grid
        return cls(
            figures={},
            errors={},
            labels=grid.labels,
            cells={g: tuple(map(round, rows)) for g, rows in zip(grid.groups, counts, strict=True)},
            n_test=round(counts.sum()),
            notes=[*_notes(samples, model)],
            constant=2 * sum(not np.ptp(1 * seed.decisions) for seed in model) >= len(model),
            **more,
        )

    def with_estimates(self, found: Mapping[Key, Estimate]) -> Self:
        """A copy with these figures too."""
        figures = {key: each.figure(*RANGES.get(key[0], (0, 1))) for key, each in found.items()}
        errors = {key: each.errors for key, each in found.items()}
        return replace(self, figures=self.figures | figures, errors=self.errors | errors)

    def condensed(self, drawn: Collection[Key], baseline: "Scorecard | None") -> Self:
        """With the draws of `drawn` alone. The others give way to their change from `baseline`."""
        compared = (k for k in self.figures if k in self.errors and (k[0] == CELL or not k[1]))
        changes = {
            key: self._less(baseline, [key]).quantiles
            for key in compared
            if baseline and key not in drawn
        }
        errors = {key: draws for key, draws in self.errors.items() if key in drawn}
        return replace(self, errors=errors, changes=changes)

    @property
    def groups(self) -> list[str]:
        return list(self.cells)

    @property
    def metrics(self) -> list[str]:
        """Those of the whole test set, as opposed to one group's or one cell's."""
        return [metric for metric, group, label in self.figures if not (group or label)]

    @property
    def cell_names(self) -> list[CellName]:
        return [(label, group) for label in self.labels for group in self.groups]

    @property
    def seeds(self) -> int:
        return len(self.figure("acc").per_seed)

    @property
    def chance(self) -> float:
        return 1 / len(self.labels)

    @cached_property
    def collapse(self) -> str:
        """How the model has collapsed in at least half of its seeds, or "" if it has not."""
        if self.folds:
            ways = [fold.collapse for fold in self.folds.values() if fold.collapse]
            return ways[0] if 2 * len(ways) >= len(self.folds) else ""
        if self.constant:
            return "gives everyone the same answer"
        cells = [[self.cell((y, g)).per_seed for y in self.labels] for g in self.groups]
        guesses = (np.abs(np.mean(cells, axis=1) - self.chance) <= NEAR_CHANCE).all(axis=0)
        return "does no better than guessing, in any group" if guesses.mean() >= 0.5 else ""

    def figure(self, metric: str, group: str = "", label: str = "") -> Interval:
        """An overall metric, one of the named group, or with a label too a cell's accuracy."""
        if group and group not in self.cells:
            raise InputError(f"no group '{group}': did you mean '{nearest(group, self.cells)}'?")
        if (metric, group, label) not in self.figures:
            valid = [key[0] for key in self.figures if key[1:] == (group, label)]
            raise InputError(f"no metric '{metric}' here: choose from {', '.join(valid)}")
        return self.figures[metric, group, label]

    def cell(self, name: CellName) -> Interval:
        return self.figure(*cell_key(name))

    def forecast(self, name: CellName) -> Interval | None:
        label, group = name
        return self.figures.get((FORECAST, group, label))

    def estimate(self, metric: str, group: str = "", label: str = "") -> Estimate:
        """An overall metric or a cell's accuracy, in the form that paired comparisons need."""
        figure = self.figure(metric, group, label)
        if (metric, group, label) not in self.errors:
            raise InputError(f"these results keep no draws of {metric}, which this figure needs")
        return Estimate(np.array(figure.per_seed), self.errors[metric, group, label], figure.reason)

    def over(self, cells: Sequence[CellName]) -> Estimate:
        """The mean accuracy of these cells."""
        return Estimate.mean([self.estimate(*cell_key(name)) for name in cells])

    def accuracy(self, cells: Sequence[CellName]) -> Interval:
        """The mean of these cells. That of one needs no draws."""
        return self.over(cells).figure(0, 1) if cells[1:] else self.cell(cells[0])

    def less(self, other: "Scorecard", what: str | Sequence[CellName]) -> Estimate:
        """self − other, in an overall metric or in the mean accuracy of some cells."""
        if (self.cells, self.seeds) != (other.cells, other.seeds):
            raise InputError("a paired comparison needs the same test rows and seeds on both sides")
        keys = [(what, "", "")] if isinstance(what, str) else [*map(cell_key, what)]
        return self._less(other, keys)

    def _less(self, other: "Scorecard", keys: Sequence[Key]) -> Estimate:
        key, *more = keys
        errs_as_baseline = key in other.changes and not other.changes[key].any()
        if errs_as_baseline and key in self.changes and not more:
            after, before = self.figures[key], other.figures[key]
            per_seed = np.subtract(after.per_seed, before.per_seed)
            return Summary(per_seed, self.changes[key], join_reasons([after.reason, before.reason]))
        ours, theirs = (Estimate.mean([card.estimate(*k) for k in keys]) for card in (self, other))
        # A gap's two error bounds wouldn't cancel, though a model equals itself exactly.
        is_same = np.array_equal(ours.errors, theirs.errors) and np.array_equal(
            ours.per_seed, theirs.per_seed
        )
        return 0 * ours if is_same else ours - theirs

    def worst_group(self, metric: str = "acc") -> str:
        """The group with the lowest mean, or "" if any group's is undefined."""
        values = np.array([self.figure(metric, group).value for group in self.groups])
        return "" if np.isnan(values).any() else self.groups[values.argmin()]

    def worst_cell(self) -> CellName | None:
        """The cell with the lowest mean, in the worst fold, unless any cell's is undefined."""
        if self.folds:
            return min(self.folds.values(), key=lambda f: f.figure("cell_min").value).worst_cell()
        values = np.array([self.cell(name).value for name in self.cell_names])
        return None if np.isnan(values).any() else self.cell_names[values.argmin()]

    def worst_measured_cell(self) -> CellName:
        measured = [name for name in self.cell_names if self.cell(name).defined]
        return min(measured, key=lambda name: self.cell(name).value)


def cell_key(name: CellName) -> Key:
    label, group = name
    return CELL, group, label


def _notes(samples: Sequence[Sample], model: Seeds) -> Iterator[str]:
    labels = samples[0].label_names
    names = ["the negative class", "the positive class"] if len(labels) == 2 else labels
    for label, name in enumerate(names):
        if count := sum(not (seed.decisions == label).any() for seed in model):
            how_often = f" in {count} of {len(model)} seeds" if count < len(model) else ""
            yield f"never predicts {name}{how_often}"
    people = np.array([sample.people[:-1, :-1] for sample in samples])
    is_small = ((people > 0) & (people < FEW_PEOPLE)).any(axis=(0, 2))
    if few := ", ".join(samples[0].group_names[group] for group in np.flatnonzero(is_small)):
        yield f"rough intervals: under {FEW_PEOPLE} people of one label in {few}"


def scorecards(samples: Sequence[Sample], models: Sequence[Seeds]) -> list[Scorecard]:
    """Of each model, over its seeds. A person has one code in all the seeds' `samples`."""
    people = 1 + max(int(sample.persons.max()) for sample in samples)
    rows, by_seed = max(len(sample.labels) for sample in samples), []
    # A model's seeds share their priors, since they tend to err alike. Different models don't.
    priors = [draw_priors(samples[0], model[0]) for model in models]
    for seed, sample in enumerate(tqdm(samples, "resampling", unit="seed", delay=5, leave=False)):
        meters = [RateMeter(sample, model[seed]) for model in models]
        weights = (_by_row(block, sample) for block in draw_weights(people, rows))
        by_seed.append([estimates(sample, rates) for rates in bootstrap(meters, weights, priors)])
    return [
        Scorecard.of(samples, model).with_estimates(
            {key: Estimate.over_seeds([seed[key] for seed in seeds]) for key in seeds[0]}
        )
        for model, *seeds in zip(models, *by_seed, strict=True)
    ]


def bootstrap(
    meters: Sequence[RateMeter], weights: Iterable[np.ndarray], priors: Sequence[Priors]
) -> list[Rates]:
    """Each model's rates with their draws, in one pass over the blocks of weights."""
    blocks = [[meter.measure(block) for meter in meters] for block in weights]
    by_model = zip(meters, priors, *blocks, strict=True)
    return [meter.rates(np.dstack(drawn), prior) for meter, prior, *drawn in by_model]


def draw_weights(people: int, rows: int = 0) -> Iterator[np.ndarray]:
    """w ~ Exp(1) by person and draw, in blocks of draws that stay small when given to `rows` rows.

    The same arguments give the same weights. No weight is zero, so no draw loses a small group.
    """
    width = max(WEIGHTS_AT_ONCE // max(people, rows), NARROWEST_BLOCK)
    random = np.random.default_rng(0)
    for start in range(0, DRAWS, width):
        yield random.standard_exponential((people, min(width, DRAWS - start)))


def _by_row(by_person: np.ndarray, sample: Sample) -> np.ndarray:
    """In a balanced sample, each cell keeps its size."""
    weights = by_person[sample.persons]
    if not sample.balanced:
        return weights
    sizes, rows = sample.rows_per_cell.ravel(), np.arange(len(weights))
    totals = summing_matrix(sample.cells, rows, (len(sizes), len(rows))) @ weights
    return weights * sizes[sample.cells, None] / totals[sample.cells]


def pool_people(persons: np.ndarray) -> np.ndarray:
    """Each row's pool. People are dealt at random into at most POOLS, which share a weight.

    Pools are independent draws just as people are, so weighting them estimates the same variance.
    They must ignore group and label: pools with one mix of those would hide the error in that mix.
    """
    people = 1 + int(persons.max())
    if people <= POOLS:
        return persons
    return np.random.default_rng(2).permutation(people)[persons] % POOLS


def draw_priors(sample: Sample, model: Predictions) -> Priors:
    """a, b ~ Gamma(½) for each rate, group and draw: the weights of one more hit and miss."""
    random, shape = np.random.default_rng([1, fingerprint(model)]), (2, len(sample.members), DRAWS)
    return defaultdict(lambda: random.standard_gamma(0.5, shape))


def fingerprint(model: Predictions) -> int:
    """A seed that, unlike a name or a position, doesn't change with the other models."""
    outputs = [model.scores.ravel(), model.decisions]
    return zlib.crc32(np.concatenate(outputs, dtype=np.float64).data)
