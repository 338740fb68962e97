"""Every metric of one model in one seed, from its groups' rates."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from renata.evaluation.intervals import Estimate, gap, join_reasons, minimum, summing_matrix
from renata.evaluation.sample import UNNAMED, Predictions, Sample

PARITY_GAPS = ("dpd", "eop", "eod_sum", "eod_max")
SOFT_GAPS = tuple(f"{name}_soft" for name in PARITY_GAPS)
GAPS = ("acc_gap", "auc_gap", *PARITY_GAPS, *SOFT_GAPS)

CELL_SUMMARIES = ("cell_min", "cell_mean")
OVERALL = (
    *("acc", "acc_gap", "acc_min", "auc", "auc_gap", "auc_min", "ap"),
    *(*PARITY_GAPS, *SOFT_GAPS, *CELL_SUMMARIES),
)
BY_GROUP = ("acc", "auc", "ap", "positive_rate", "tpr", "tnr")
TWO_CLASSES_ONLY = (*PARITY_GAPS, *SOFT_GAPS, "positive_rate", "tpr", "tnr")
CELL, MISSING_CELL, FORECAST = "cell_acc", "cell_missing", "cell_forecast"

Key = tuple[str, str, str]  # metric, group, label; the last two are "" where they don't apply

POOLED_LEVELS = 512


def largest_value(metric: str) -> float:
    """Every metric starts at 0. All end at 1, except the sums of two gaps."""
    return 2.0 if metric.startswith("eod_sum") else 1.0


class Ranking:
    """The chosen rows, sorted once into levels: the positives' distinct scores, highest first."""

    def __init__(
        self, labels: np.ndarray, scores: np.ndarray, rows: np.ndarray, pools: np.ndarray | None
    ) -> None:
        positives, negatives = rows[labels[rows] == 1], rows[labels[rows] == 0]
        ranked = -scores[positives]
        levels, own_level = np.unique(
            ranked if pools is None else _rounded_up(ranked), return_inverse=True
        )
        # A negative is a false positive from the first level at or below its score. Those below
        # every level go in one last bin.
        first_level = np.searchsorted(levels, -scores[negatives])
        tied = np.append(levels, np.nan)[first_level] == -scores[negatives]

        if pools is not None:
            positives, negatives = pools[positives], pools[negatives]
        shape = (len(levels), len(labels) if pools is None else 1 + pools.max())
        self._positives = summing_matrix(own_level, positives, shape)
        self._negatives = summing_matrix(first_level, negatives, (len(levels) + 1, shape[1]))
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


def _rounded_up(values: np.ndarray) -> np.ndarray:
    """To POOLED_LEVELS of them, finest at both ends, where a good model's few errors lie."""
    if len(values) <= POOLED_LEVELS:
        return values
    shares = expit(np.log(2 * len(values)) * np.linspace(-1, 1, POOLED_LEVELS))
    levels = np.sort(values)[(shares * len(values)).astype(int)]
    return levels[np.searchsorted(levels, values)]


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ld,ld->d", left, right)


# A rate's array has a row per group and a last row for everyone, and a column per weighting.
Rates = dict[str, np.ndarray]

EVERYONE = ANY_LABEL = -1  # the last row and the last column of Sample.people


def recalls(classes: int) -> list[str]:
    """The names of the rates that are a group's accuracy in each of its cells."""
    return ["tnr", "tpr"] if classes == 2 else [f"recall_{label}" for label in range(classes)]


def rests_on(classes: int) -> dict[str, list[int]]:
    """Each rate, and the labels whose people it needs."""
    if classes > 2:
        every = list(range(classes))
        by_label = {rate: [label] for label, rate in enumerate(recalls(classes))}
        return {"acc": [ANY_LABEL], "auc": every, "ap": every, **by_label}
    outcomes = {"positive_rate": [ANY_LABEL], "tpr": [1], "tnr": [0]}
    soft = {f"{rate}_soft": labels for rate, labels in outcomes.items()}
    return {"acc": [ANY_LABEL], "auc": [0, 1], "ap": [1], **outcomes, **soft}


class RateMeter:
    """One model on one sample. Sorting happens here, once; `rates` is linear in the rows.

    Given each row's pool, it takes a weight per pool in place of one per row. AUC and AP then rest
    on rounded scores, which is enough for their spread but not for their values.
    """

    def __init__(
        self, sample: Sample, predictions: Predictions, pools: np.ndarray | None = None
    ) -> None:
        self.sample, self.predictions = sample, predictions
        labels, scores, rows = sample.labels, predictions.scores, np.arange(len(sample.labels))
        columns = rows if pools is None else pools
        summands: list[np.ndarray | float] = [1.0, predictions.decisions == labels]
        if sample.grid.classes == 2:
            summands.append(scores if predictions.are_probabilities else np.nan)
            against_rest = [(labels, scores)]
        else:
            against_rest = [(labels == c, scores[:, c]) for c in range(sample.grid.classes)]
        shape = (sample.grid.size, 1 + columns.max())
        self._cell_sums = sparse.vstack(
            [summing_matrix(sample.cells, columns, shape, values) for values in summands], "csc"
        )
        self._rankings = [
            [Ranking(*pair, m, pools) for m in sample.members] for pair in against_rest
        ]

    def observed(self) -> Rates:
        return self.rates(np.ones((self._cell_sums.shape[1], 1)))

    def rates(self, weights: np.ndarray) -> Rates:
        """Every rate under each column of `weights`. NaN where a group lacks the rows for it."""
        classes, groups = self.sample.grid.shape
        sums = (self._cell_sums @ weights).reshape(-1, groups, classes, weights.shape[1])
        size, right, *scored = np.concatenate([sums, sums.sum(axis=1, keepdims=True)], axis=1)
        ranked = [[ranking.auc_and_ap(weights) for ranking in each] for each in self._rankings]
        auc, ap = np.mean(ranked, axis=0).swapaxes(0, 1)
        with np.errstate(invalid="ignore"):
            rates = {"acc": right.sum(axis=1) / size.sum(axis=1), "auc": auc, "ap": ap}
            rates |= dict(zip(recalls(classes), (right / size).swapaxes(0, 1), strict=True))
            by_group = (right / size)[:EVERYONE].mean(axis=1)
            rates["cell_mean"] = np.vstack([by_group, by_group.mean(axis=0)])
            rates |= (
                {}
                if classes > 2
                else {
                    "positive_rate": (right[:, 1] + size[:, 0] - right[:, 0]) / size.sum(axis=1),
                    "positive_rate_soft": scored[0].sum(axis=1) / size.sum(axis=1),
                    "tpr_soft": scored[0][:, 1] / size[:, 1],
                    "tnr_soft": 1 - scored[0][:, 0] / size[:, 0],
                }
            )
        if self.sample.balanced:  # a group's mix of labels is then by design, and needs them all
            for rate in rates.keys() & {"acc", "ap", "positive_rate", "positive_rate_soft"}:
                rates[rate][:EVERYONE][~self.sample.rows_per_cell.all(axis=1)] = np.nan
        return rates


def people_behind(rate: str, sample: Sample) -> np.ndarray:
    """How many people each group's rate rests on. For AUC, those of the rarest label."""
    if rate == "cell_mean":  # as many as would give a plain accuracy the same variance
        cells = sample.people[:EVERYONE, :ANY_LABEL].clip(min=1)
        return np.array([each.size**2 / (1 / each).sum() for each in (*cells, cells)])
    return sample.people[:, rests_on(sample.grid.classes)[rate]].min(axis=1)


def why_undefined(rate: str, group: int, sample: Sample) -> str:
    """The reason for a NaN in a rate's array."""
    name, people = [*sample.group_names, "the data"][group], sample.people[group]
    if not people[ANY_LABEL]:
        return f"{name} has no rows"
    lacks = [f"rows labelled {label}" for label in sample.label_names]
    lacks = ["negatives", "positives"] if sample.label_names == UNNAMED else lacks
    needed = rests_on(sample.grid.classes)[rate]
    if sample.balanced and not rate.endswith(("tpr_soft", "tnr_soft")):
        needed = [*needed, *range(len(lacks))]
    for label in needed:
        if not people[label]:
            return f"{name} has no {lacks[label]}"
    return "the scores are not between 0 and 1"


@dataclass(frozen=True)
class Metrics:
    sample: Sample
    observed: Rates  # one column, from equal weights
    drawn: Rates

    def estimates(self) -> dict[Key, Estimate]:
        groups, labels = [*enumerate(self.sample.group_names)], self.sample.label_names
        overall = self.overall()
        found = {(metric, "", ""): overall[metric] for metric in OVERALL}
        for metric in (metric for metric in BY_GROUP if metric in self.observed):
            found |= {(metric, name, ""): self._rate(metric, group) for group, name in groups}
        for label, rate in zip(labels, recalls(len(labels)), strict=True):
            found |= {(CELL, name, label): self._rate(rate, group) for group, name in groups}
        return found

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
        found["cell_min"] = lowest = self._minimum(*recalls(self.sample.grid.classes))
        found["cell_mean"] = lowest if lowest.reason else self._rate("cell_mean", EVERYONE)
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
        return gap(*self._by_group(rates))

    def _minimum(self, *rates: str) -> Estimate:
        if reason := self._missing(*rates):
            return self._undefined(reason)
        return minimum(*map(np.concatenate, self._by_group(rates)))

    def _by_group(self, rates: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The values and their draws, indexed by rate and group."""
        values = np.stack([self.observed[rate][:EVERYONE, 0] for rate in rates])
        return values, np.stack([self.drawn[rate][:EVERYONE] for rate in rates])

    def _missing(self, *rates: str) -> str:
        if not self.observed.keys() >= set(rates):
            return "it needs a label of two classes"
        return join_reasons(
            why_undefined(rate, int(group), self.sample)
            for rate in rates
            for group in np.flatnonzero(np.isnan(self.observed[rate][:EVERYONE, 0]))
        )

    def _undefined(self, reason: str) -> Estimate:
        return Estimate.undefined(reason, self.drawn["acc"].shape[1])


def plain_metrics(
    sample: Sample, predictions: Predictions, equal_labels: bool = False
) -> dict[str, float]:
    """The overall metrics' values alone, with no resampling. NaN where undefined.

    With `equal_labels`, `acc` is the mean of the labels' accuracies.
    """
    observed = RateMeter(sample, predictions).observed()
    no_spread = {rate: values.repeat(2, axis=1) for rate, values in observed.items()}
    overall = Metrics(sample, observed, no_spread).overall()
    values = {metric: float(overall[metric].per_seed[0]) for metric in OVERALL}
    if equal_labels:
        by_label = [observed[rate][EVERYONE, 0] for rate in recalls(sample.grid.classes)]
        values["acc"] = float(np.nanmean(by_label))
    return values
