"""The table behind results.csv: one row per test set, run, setting, metric and group."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from renata.evaluation.aggregates import Aggregates, Candidate
from renata.evaluation.verdicts import improvements

COLUMNS = (
    *("study", "test_set", "run", "method", "data", "filtered", "setting", "selected"),
    *("metric", "group", "value", "ci_low", "ci_high", "seeds", "n_test"),
)


def results_table(aggregates: Aggregates, alphas: Sequence[float]) -> pd.DataFrame:
    """CAI and CAUCI are against the baseline's selected setting. Undefined values are NaN."""
    rows = [
        row
        for test_set in aggregates.test_sets
        for candidate in aggregates.candidates
        for row in _rows(aggregates, test_set, candidate, alphas)
    ]
    return pd.DataFrame(rows, columns=list(COLUMNS))


def _rows(
    aggregates: Aggregates, test_set: str, candidate: Candidate, alphas: Sequence[float]
) -> Iterator[tuple[Any, ...]]:
    card, run = candidate.tests[test_set], aggregates.runs[candidate.run]
    gains = improvements(card, aggregates.baseline.tests[test_set], alphas)
    figures = card.figures | {(metric, ""): figure for metric, figure in gains.items()}
    for (metric, group), figure in sorted(figures.items(), key=lambda item: bool(item[0][1])):
        yield (
            *(aggregates.study, test_set, candidate.run, run["method"], run["data"]),
            *(run["filtered"], candidate.setting, candidate.selected, metric, group),
            *(figure.value, figure.low, figure.high, card.seeds, card.n_test),
        )
