"""Every metric of one model in one seed, from its groups' rates."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from renata.evaluation.intervals import Estimate, gap, join_reasons, minimum, summing_matrix
from renata.evaluation.sample import Predictions, Sample

PARITY_GAPS = ("dpd", "eop", "eod_sum", "eod_max")
SOFT_GAPS = tuple(f"{name}_soft" for name in PARITY_GAPS)
GAPS = ("acc_gap", "auc_gap", *PARITY_GAPS, *SOFT_GAPS)

OVERALL = ("acc", "acc_gap", "acc_min", "auc", "auc_gap", "auc_min", "ap", *PARITY_GAPS, *SOFT_GAPS)

# `tpr` and `tnr` are the accuracies in a group's two cells.
BY_GROUP = ("acc", "auc", "ap", "positive_rate", "tpr", "tnr")


def largest_value(metric: str) -> float:
    """Every metric starts at 0. All end at 1, except the sums of two gaps."""
    return 2.0 if metric.startswith("eod_sum") else 1.0


class Ranking:
    """The chosen rows, sorted once into levels: the positives' distinct scores, highest first."""

    def __init__(self, labels: np.ndarray, scores: np.ndarray, rows: np.ndarray) -> None:
        positives, negatives = rows[labels[rows] == 1], rows[labels[rows] == 0]
        levels, own_level = np.unique(-scores[positives], return_inverse=True)
        # A negative is a false positive from the first level at or below its score. Those below
        # every level go in one last bin.
        first_level = np.searchsorted(levels, -scores[negatives])
        tied = np.append(levels, np.nan)[first_level] == -scores[negatives]

        shape = (len(levels), len(labels))
        self._positives = summing_matrix(own_level, positives, shape)
        self._negatives = summing_matrix(first_level, negatives, (len(levels) + 1, len(labels)))
        self._tied = summing_matrix(first_level[tied], negatives[tied], shape)

    def auc_and_ap(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """AUC = 1 − Σ p (FP − tied / 2) / (P · N), and AP = Σ p · TP / (TP + FP) / P.

        The sums run over levels. p is a level's positive weight, and TP and FP are the weights at
        or above it. NaN where P or N is needed and is zero.
        """
        at_level = self._positives @ weights
        true_positives = at_level.cumsum(axis=0)
        running = (self._negatives @ weights).cumsum(axis=0)
        false_positives, negative_weight = running[:-1], running[-1]
        positive_weight = at_level.sum(axis=0)

        misordered = _dot(at_level, false_positives) - _dot(at_level, self._tied @ weights) / 2
        precision = true_positives / (true_positives + false_positives)
        with np.errstate(invalid="ignore"):
            auc = 1 - misordered / (positive_weight * negative_weight)
            return auc, _dot(at_level, precision) / positive_weight


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ld,ld->d", left, right)


# A rate's array has a row per group and a last row for everyone, and a column per weighting.
Rates = dict[str, np.ndarray]

NEGATIVES, POSITIVES, EITHER = range(3)  # the columns of Sample.people
RESTS_ON = {
    "acc": [EITHER],
    "auc": [NEGATIVES, POSITIVES],
    "ap": [POSITIVES],
    "positive_rate": [EITHER],
    "tpr": [POSITIVES],
    "tnr": [NEGATIVES],
    "positive_rate_soft": [EITHER],
    "tpr_soft": [POSITIVES],
    "tnr_soft": [NEGATIVES],
}


class RateMeter:
    """One model on one sample. Sorting happens here, once; `rates` is linear in the rows."""

    def __init__(self, sample: Sample, predictions: Predictions) -> None:
        self.sample, self.predictions = sample, predictions
        rows = np.arange(len(sample.labels))
        shape = (sample.rows_per_cell.size, len(rows))
        summands = (1.0, predictions.decisions, predictions.scores)
        self._cell_sums = sparse.vstack(
            [summing_matrix(sample.cells, rows, shape, values) for values in summands], "csc"
        )
        self._rankings = [Ranking(sample.labels, predictions.scores, m) for m in sample.members]
        self._are_probabilities = predictions.are_probabilities

    def observed(self) -> Rates:
        return self.rates(np.ones((len(self.sample.labels), 1)))

    def rates(self, weights: np.ndarray) -> Rates:
        """Every rate under each column of `weights`. NaN where a group lacks the rows for it."""
        sums = (self._cell_sums @ weights).reshape(3, -1, 2, weights.shape[1])
        size, decided, scored = np.concatenate([sums, sums.sum(axis=1, keepdims=True)], axis=1)
        if not self._are_probabilities:
            scored = np.full_like(scored, np.nan)
        auc, ap = np.stack([ranking.auc_and_ap(weights) for ranking in self._rankings], axis=1)
        with np.errstate(invalid="ignore"):
            return {
                "acc": (decided[:, 1] + size[:, 0] - decided[:, 0]) / size.sum(axis=1),
                "auc": auc,
                "ap": ap,
                **_outcome_rates(decided, size, ""),
                **_outcome_rates(scored, size, "_soft"),
            }


def _outcome_rates(outcome: np.ndarray, size: np.ndarray, suffix: str) -> Rates:
    """E[ŷ | g], E[ŷ | g, y = 1] and 1 − E[ŷ | g, y = 0], from sums indexed by group and label."""
    return {
        f"positive_rate{suffix}": outcome.sum(axis=1) / size.sum(axis=1),
        f"tpr{suffix}": outcome[:, 1] / size[:, 1],
        f"tnr{suffix}": 1 - outcome[:, 0] / size[:, 0],
    }


def people_behind(rate: str, sample: Sample) -> np.ndarray:
    """How many people each group's rate rests on. For AUC, those of the rarer label."""
    return sample.people[:, RESTS_ON[rate]].min(axis=1)


def why_undefined(rate: str, group: int, sample: Sample) -> str:
    """The reason for a NaN in a rate's array. Group −1 is everyone."""
    name, people = [*sample.group_names, "the data"][group], sample.people[group]
    if not people[EITHER]:
        return f"{name} has no rows"
    for kind in RESTS_ON[rate]:
        if not people[kind]:
            return f"{name} has no {'positives' if kind == POSITIVES else 'negatives'}"
    return "the scores are not between 0 and 1"


EVERYONE = -1


@dataclass(frozen=True)
class Metrics:
    sample: Sample
    observed: Rates  # one column, from equal weights
    drawn: Rates

    def estimates(self) -> dict[tuple[str, str], Estimate]:
        """Keyed by metric and group. The group is "" for an overall figure or a gap."""
        overall = self.overall()
        return {(metric, ""): overall[metric] for metric in OVERALL} | {
            (metric, name): self._rate(metric, group)
            for metric in BY_GROUP
            for group, name in enumerate(self.sample.group_names)
        }

    def overall(self) -> dict[str, Estimate]:
        found = {rate: self._rate(rate, EVERYONE) for rate in ("acc", "auc", "ap")}
        for rate in ("acc", "auc"):
            found[f"{rate}_gap"] = self._gap(rate)
            found[f"{rate}_min"] = self._minimum(rate)
        for twin in ("", "_soft"):
            found[f"dpd{twin}"] = self._gap(f"positive_rate{twin}")
            found[f"eop{twin}"] = self._gap(f"tpr{twin}")
            found[f"eod_sum{twin}"] = found[f"eop{twin}"] + self._gap(f"tnr{twin}")
            found[f"eod_max{twin}"] = self._gap(f"tpr{twin}", f"tnr{twin}")
        return found

    def _rate(self, rate: str, group: int) -> Estimate:
        value = self.observed[rate][group, 0]
        if np.isnan(value):
            return self._undefined(why_undefined(rate, group, self.sample))
        return Estimate.smooth(value, self.drawn[rate][group])

    def _gap(self, *rates: str) -> Estimate:
        """The largest group's rate minus the smallest's. For several rates, the widest gap."""
        if len(self.sample.group_names) == 1:
            return self._undefined("there is only one group")
        if reason := self._missing(*rates):
            return self._undefined(reason)
        return gap(
            np.stack([self.observed[rate][:EVERYONE, 0] for rate in rates]),
            np.stack([self.drawn[rate][:EVERYONE] for rate in rates]),
        )

    def _minimum(self, rate: str) -> Estimate:
        if reason := self._missing(rate):
            return self._undefined(reason)
        return minimum(self.observed[rate][:EVERYONE, 0], self.drawn[rate][:EVERYONE])

    def _missing(self, *rates: str) -> str:
        return join_reasons(
            why_undefined(rate, int(group), self.sample)
            for rate in rates
            for group in np.flatnonzero(np.isnan(self.observed[rate][:EVERYONE, 0]))
        )

    def _undefined(self, reason: str) -> Estimate:
        return Estimate.undefined(reason, self.drawn["acc"].shape[1])


def plain_metrics(sample: Sample, predictions: Predictions) -> dict[str, float]:
    """The overall metrics' values alone, with no resampling. NaN where undefined."""
    observed = RateMeter(sample, predictions).observed()
    no_spread = {rate: values.repeat(2, axis=1) for rate, values in observed.items()}
    overall = Metrics(sample, observed, no_spread).overall()
    return {metric: float(overall[metric].per_seed[0]) for metric in OVERALL}
