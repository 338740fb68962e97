"""Every metric of one model in one seed, from its groups' rates."""

from dataclasses import dataclass

import numpy as np

from renata.evaluation import extremes
from renata.evaluation.by_group import RateMeter, Rates, why_undefined
from renata.evaluation.estimates import Estimate, join_reasons
from renata.evaluation.names import BY_GROUP, OVERALL
from renata.evaluation.sample import Predictions, Sample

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
        return extremes.gap(
            np.stack([self.observed[rate][:EVERYONE, 0] for rate in rates]),
            np.stack([self.drawn[rate][:EVERYONE] for rate in rates]),
        )

    def _minimum(self, rate: str) -> Estimate:
        if reason := self._missing(rate):
            return self._undefined(reason)
        return extremes.minimum(self.observed[rate][:EVERYONE, 0], self.drawn[rate][:EVERYONE])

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
