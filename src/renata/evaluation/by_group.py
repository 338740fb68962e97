"""The core under every metric: each group's rates, under many weightings of the rows at once."""

import numpy as np
from scipy import sparse

from renata.evaluation.ranking import Ranking
from renata.evaluation.resampling import summing_matrix
from renata.evaluation.sample import Predictions, Sample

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
