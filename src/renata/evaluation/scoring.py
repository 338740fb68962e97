"""Scorecards for several models on the same test people."""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np
from tqdm import tqdm

from renata.evaluation.by_group import RateMeter, Rates, people_behind
from renata.evaluation.estimates import Estimate
from renata.evaluation.metrics import Metrics
from renata.evaluation.names import OVERALL, largest_value
from renata.evaluation.resampling import DRAWS, block_width, draw_weights, with_unseen_outcomes
from renata.evaluation.sample import Predictions, Sample
from renata.evaluation.scorecard import Scorecard

Model = Sequence[Predictions]  # one per seed
Estimates = dict[tuple[str, str], Estimate]

FEW_PEOPLE = 10


def score_models(samples: Sequence[Sample], models: Sequence[Model]) -> list[Scorecard]:
    """`samples` holds each seed's test rows. A person has one code in all of them."""
    by_seed = list(_estimates_by_seed(samples, models))
    return [
        _scorecard(samples, model, [seed[index] for seed in by_seed])
        for index, model in enumerate(models)
    ]


def _estimates_by_seed(
    samples: Sequence[Sample], models: Sequence[Model]
) -> Iterator[list[Estimates]]:
    population = 1 + max(int(sample.persons.max()) for sample in samples)
    width = block_width(max(population, *(len(sample.labels) for sample in samples)))
    fingerprints = [_fingerprint(model) for model in models]
    total = len(samples) * DRAWS
    with tqdm(total=total, desc="resampling", unit="draw", delay=2, leave=False) as progress:
        for seed, sample in enumerate(samples):
            meters = [RateMeter(sample, model[seed]) for model in models]
            blocks = []
            for weights in draw_weights(sample, population, width):
                blocks.append([meter.rates(weights) for meter in meters])
                progress.update(weights.shape[1])
            equal_weights = np.ones((len(sample.labels), 1))
            estimates = []
            for index, meter in enumerate(meters):
                drawn = _join([block[index] for block in blocks])
                if not models[index][seed].have_one_score:  # a constant has no unseen outcomes
                    drawn = _allow_for_unseen(drawn, sample, fingerprints[index])
                estimates.append(Metrics(sample, meter.rates(equal_weights), drawn).estimates())
            yield estimates


def _join(blocks: list[Rates]) -> Rates:
    return {rate: np.hstack([block[rate] for block in blocks]) for rate in blocks[0]}


def _fingerprint(model: Model) -> int:
    """Seeds the prior: shared by a model's seeds, and independent between different models."""
    return zlib.crc32(np.concatenate([model[0].scores, model[0].decisions], dtype=np.float64).data)


def _allow_for_unseen(drawn: Rates, sample: Sample, fingerprint: int) -> Rates:
    random = np.random.default_rng([1, fingerprint])
    return {
        rate: with_unseen_outcomes(draws, people_behind(rate, sample), random)
        for rate, draws in drawn.items()
    }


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
