import numpy as np
import pytest
from scipy.stats import norm

from renata.evaluation.forecast import OWN_ERROR, forecast, rows_to_measure
from renata.evaluation.intervals import Figure


def test_true_density_ratios_forecast_the_true_accuracy():
    """Rows from N(0, 1) stand in for a cell at N(0.8, 1), where x > 0 is right."""
    x = np.random.default_rng(0).normal(size=(3, 20_000))
    found = forecast([*np.exp(0.8 * x)], [*(x > 0)])
    assert found.value == pytest.approx(norm.cdf(0.8), abs=0.01)
    assert found.high - found.value == pytest.approx(1.96 * OWN_ERROR, abs=0.005)


def test_fewer_rows_widen_the_interval_until_there_is_no_number():
    def from_rows(count):
        weights = (np.arange(1000) < count) + 1e-9
        return forecast([weights], [np.arange(1000) % 2 == 0])

    assert from_rows(30).low < from_rows(1000).low - 0.05
    assert not from_rows(10).defined
    assert "about 10 rows" in from_rows(10).reason


def test_the_rows_that_would_measure_a_cell():
    assert rows_to_measure(None) == rows_to_measure(Figure(0.6, 0.4, 0.8)) == 97
    assert rows_to_measure(Figure(0.9, 0.8, 1)) == 62
