"""Scorecards: all that is known about each model, over its seeds, on the same test people."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from tqdm import tqdm

from renata.errors import InputError, nearest
from renata.evaluation.intervals import (
    DRAWS,
    Estimate,
    Figure,
    block_width,
    draw_priors,
    draw_weights,
    with_unseen_outcomes,
)
from renata.evaluation.metrics import (
    OVERALL,
    RESTS_ON,
    Metrics,
    RateMeter,
    Rates,
    largest_value,
    people_behind,
)
from renata.evaluation.sample import Predictions, Sample


@dataclass(frozen=True, eq=False)
class Scorecard:
    figures: dict[tuple[str, str], Figure] = field(repr=False)  # by metric and group
    errors: dict[str, np.ndarray] = field(repr=False)  # each overall metric's error draws
    cells: dict[str, tuple[int, int]]  # each group's negatives and positives, per seed
    n_test: int
    notes: list[str]
    constant: bool  # whether everyone gets the same decision, in at least half of the seeds

    @property
    def groups(self) -> list[str]:
        return list(self.cells)

    @property
    def seeds(self) -> int:
        return len(self.figure("acc").per_seed)

    def figure(self, metric: str, group: str = "") -> Figure:
        """An overall metric, or a by-group metric of the named group."""
        if group and group not in self.cells:
            raise InputError(f"no group '{group}': did you mean '{nearest(group, self.cells)}'?")
        if (metric, group) not in self.figures:
            valid = [name for name, of_group in self.figures if of_group == group]
            raise InputError(f"no metric '{metric}' here: choose from {', '.join(valid)}")
        return self.figures[metric, group]

    def estimate(self, metric: str) -> Estimate:
        """An overall metric in the form that paired comparisons need."""
        figure = self.figure(metric)
        return Estimate(np.array(figure.per_seed), self.errors[metric], figure.reason)

    def worst_group(self, metric: str = "acc") -> str:
        """The group with the lowest mean, or "" if any group's is undefined."""
        values = np.array([self.figure(metric, group).value for group in self.groups])
        return "" if np.isnan(values).any() else self.groups[values.argmin()]


Model = Sequence[Predictions]  # one per seed
Estimates = dict[tuple[str, str], Estimate]

FEW_PEOPLE = 10


def score_models(samples: Sequence[Sample], models: Sequence[Model]) -> list[Scorecard]:
    """`samples` holds each seed's test rows. A person has one code in all of them."""
    population = 1 + max(int(sample.persons.max()) for sample in samples)
    width = block_width(max(population, *(len(sample.labels) for sample in samples)))
    # A model's seeds share a prior, since they tend to err alike. Different models don't.
    priors = [draw_priors(RESTS_ON, samples[0], _fingerprint(model)) for model in models]
    by_seed = []
    total = len(samples) * DRAWS
    with tqdm(total=total, desc="resampling", unit="draw", delay=5, leave=False) as progress:
        for sample, *predictions in zip(samples, *models, strict=True):
            meters = [RateMeter(sample, each) for each in predictions]
            blocks = []
            for weights in draw_weights(sample, population, width):
                blocks.append([meter.rates(weights) for meter in meters])
                progress.update(weights.shape[1])
            by_seed.append([*map(_estimates, meters, zip(*blocks, strict=True), priors)])
    return [
        _scorecard(samples, model, seeds) for model, *seeds in zip(models, *by_seed, strict=True)
    ]


def _fingerprint(model: Model) -> int:
    """Unlike a name or a position, it doesn't change with the other models in the study."""
    return zlib.crc32(np.concatenate([model[0].scores, model[0].decisions], dtype=np.float64).data)


def _estimates(meter: RateMeter, blocks: Sequence[Rates], prior: Rates) -> Estimates:
    drawn = {rate: np.hstack([block[rate] for block in blocks]) for rate in RESTS_ON}
    if not meter.predictions.have_one_score:  # a constant has no unseen outcomes
        drawn = {
            rate: with_unseen_outcomes(draws, people_behind(rate, meter.sample), prior[rate])
            for rate, draws in drawn.items()
        }
    return Metrics(meter.sample, meter.observed(), drawn).estimates()


def _scorecard(samples: Sequence[Sample], model: Model, seeds: list[Estimates]) -> Scorecard:
    estimates = {key: Estimate.over_seeds([seed[key] for seed in seeds]) for key in seeds[0]}
    cells = np.mean([sample.rows_per_cell for sample in samples], axis=0)
    return Scorecard(
        figures={key: e.figure(0, largest_value(key[0])) for key, e in estimates.items()},
        errors={metric: estimates[metric, ""].errors for metric in OVERALL},
        cells={
            name: (round(negatives), round(positives))
            for name, (negatives, positives) in zip(samples[0].group_names, cells, strict=True)
        },
        n_test=round(cells.sum()),
        notes=[*_collapse_notes(model), *_small_cell_notes(samples)],
        constant=2 * sum(seed.have_one_decision for seed in model) >= len(model),
    )


def _collapse_notes(model: Model) -> Iterator[str]:
    for decision, never in enumerate(["positive", "negative"]):
        count = sum(bool((seed.decisions == decision).all()) for seed in model)
        if count:
            how_often = f" in {count} of {len(model)} seeds" if count < len(model) else ""
            yield f"never predicts the {never} class{how_often}"


def _small_cell_notes(samples: Sequence[Sample]) -> Iterator[str]:
    smallest = np.min([sample.people[:-1, :2].min(axis=1) for sample in samples], axis=0)
    if few := [samples[0].group_names[group] for group in np.flatnonzero(smallest < FEW_PEOPLE)]:
        yield f"rough intervals: under {FEW_PEOPLE} people of one label in {', '.join(few)}"
