"""AUC and average precision under many weightings at once, with scikit-learn's rules for ties."""

import numpy as np

from renata.evaluation.resampling import summing_matrix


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
