"""Intervals from 1,000 draws of 8,000 rows in two groups."""

from collections.abc import Iterator

import numpy as np
from fairlearn import metrics
from sklearn.metrics import accuracy_score

from benchmarks.measure import Result, seconds
from renata.evaluation.audit import audit
from renata.evaluation.intervals import DRAWS

ROWS = 8000
RATES = {
    "acc": accuracy_score,
    "positive_rate": metrics.selection_rate,
    "tpr": metrics.true_positive_rate,
    "tnr": metrics.true_negative_rate,
}


def against_fairlearn() -> Iterator[Result]:
    """fairlearn gets four rates. An audit also has AUC, AP and the gaps on scores."""
    random = np.random.default_rng(0)
    labels, groups = random.integers(2, size=(2, ROWS))
    scores = 0.3 * labels + 0.7 * random.random(ROWS)
    ours = seconds(lambda: audit(labels, {"model": scores}, groups).to_dict())
    theirs = seconds(
        lambda: metrics.MetricFrame(
            metrics=RATES,
            y_true=labels,
            y_pred=(scores >= 0.5).astype(int),
            sensitive_features=groups,
            n_boot=DRAWS,
            ci_quantiles=[0.025, 0.975],
            random_state=0,
        ).difference_ci()
    )
    sides = f"{ours:.2f} s against {theirs:.0f} s for fairlearn's MetricFrame"
    yield Result(f"{DRAWS:,} bootstrap draws of {ROWS:,} rows", sides, theirs / ours, at_least=100)
