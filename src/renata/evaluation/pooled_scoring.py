"""All that an audit measures of each model, from weights on pools of people."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import sparse

from renata.evaluation.calibration import Bin, CalibrationMeter
from renata.evaluation.group_rates import GroupRate, OutcomeMeter, added_estimates, scorecard_rates
from renata.evaluation.intervals import (
    block_width,
    draw_exponentials,
    draw_priors,
    pool_people,
)
from renata.evaluation.metrics import Metrics, RateMeter, rests_on
from renata.evaluation.sample import Predictions, Sample, constant_predictions
from renata.evaluation.scoring import Scorecard, drawn_rates, fingerprint, scorecard


@dataclass(frozen=True)
class ScoredModel:
    card: Scorecard  # with the audit's added metrics
    rates: list[GroupRate]
    confusion: np.ndarray  # rows, by group, label and decision
    calibration: dict[str, list[Bin]]


class PooledScorer:
    """Every model meets the same weights, so their differences are paired."""

    def __init__(self, sample: Sample) -> None:
        self._sample, self._pools = sample, pool_people(sample.persons)
        count = 1 + int(self._pools.max())
        self._weights = [*draw_exponentials(count, block_width(count))]

    def score(self, model: Predictions) -> ScoredModel:
        sample, (classes, groups) = self._sample, self._sample.grid.shape
        metrics, random = self._metrics(model), np.random.default_rng([3, fingerprint([model])])
        bins = CalibrationMeter(sample, model, self._pools)
        calibration = bins.measure(self._drawn(bins.sums), random)
        outcomes = OutcomeMeter(sample, model, self._pools)
        rates = [*scorecard_rates(metrics), *outcomes.rates(self._drawn(outcomes.sums), random)]
        rates.append(calibration.ece)

        added = added_estimates(rates, sample.group_names)
        card = scorecard([sample], [model], metrics.estimates() | added)
        fits = bins.fits(self._drawn)
        figures = {key: e.figure(0 if key[0] == "brier" else -np.inf) for key, e in fits.items()}
        card, added = replace(card, figures=card.figures | figures), added | fits
        paired = {key: estimate.errors for key, estimate in added.items() if not any(key[1:])}
        decided = model.decisions.clip(max=classes)  # last, any class that no row has
        width = max(classes, 1 + int(decided.max()))
        counts = np.bincount(sample.cells * width + decided, minlength=groups * classes * width)
        confusion = counts.reshape(groups, classes, width)
        return ScoredModel(
            replace(card, errors=card.errors | paired), rates, confusion, calibration.curves
        )

    def constant_card(self) -> Scorecard:
        """Of the reference that gives everyone the commonest label."""
        sample = self._sample
        commonest = int(np.bincount(sample.labels).argmax())
        model = constant_predictions(commonest, len(sample.labels), sample.grid.classes)
        return scorecard([sample], [model], self._metrics(model).estimates())

    def _metrics(self, model: Predictions) -> Metrics:
        sample = self._sample
        unrounded = None if model.have_one_score else RateMeter(sample, model).observed()
        meter = RateMeter(sample, model, self._pools)
        rounded, blocks = meter.observed(), [*map(meter.rates, self._weights)]
        exact = unrounded or rounded
        for block, rate in product(blocks, ("auc", "ap")):  # centred on the exact value
            block[rate] = (block[rate] + (exact[rate] - rounded[rate])).clip(0, 1)
        prior = draw_priors(rests_on(sample.grid.classes), sample, fingerprint([model]))
        return Metrics(sample, exact, drawn_rates(meter, blocks, prior))

    def _drawn(self, sums: sparse.csr_array | np.ndarray) -> np.ndarray:
        return np.hstack([sums @ block for block in self._weights])
