from dataclasses import replace

import numpy as np
import pytest
import toy
from sklearn.linear_model import LogisticRegression

from renata.errors import InputError
from renata.training import additive
from renata.training.additive import Softmax, density_ratios


def test_a_linear_fit_is_scikit_learns_at_the_same_penalty(monkeypatch):
    monkeypatch.setattr(additive, "INVERSE_PENALTIES", [0.01])
    rows = toy.examples("table", classes=3)
    weights, bias = Softmax.over_labels(np.ones((3, 2), bool)).fit_linear(rows, rows)
    theirs = LogisticRegression(C=0.01, tol=1e-8).fit(rows.real, rows.labels)
    assert weights == pytest.approx(theirs.coef_.T, abs=0.01)
    assert bias - bias.mean() == pytest.approx(theirs.intercept_, abs=0.01)


@pytest.mark.parametrize(("signal", "low", "high"), [(0, 0, 0.4), (2, 1.5, 2.5)])
def test_the_penalty_follows_what_validation_rows_bear_out(signal, low, high):
    sizes = np.full((2, 2), 300)
    train, validation = toy.gaussians(sizes, signal=2), toy.gaussians(sizes, 1, signal=signal)
    weights, _ = Softmax.over_labels(np.ones((2, 2), bool)).fit_linear(train, validation)
    assert low < weights[0, 1] - weights[0, 0] < high


def test_weighted_rows_have_the_mean_of_each_cell_seen_or_not():
    sizes = np.array([[3000, 3000, 0], [0, 2000, 2000], [2000, 0, 4000]])
    task = toy.task_of(*(toy.additive_gaussians(sizes, seed) for seed in (0, 1)))
    ratios = density_ratios(task)
    means = np.einsum("ilg,ic->lgc", ratios / ratios.sum(axis=0), task.validation.real)
    assert means == pytest.approx(toy.cell_means(3, 3), abs=0.2)


def test_one_extreme_row_does_not_take_a_forecast_over():
    task = toy.task_of(*(toy.additive_gaussians([[400, 400], [0, 400]], seed) for seed in (0, 1)))
    task.validation.real[0] = 20 * (toy.cell_means(2, 2)[1, 0] - toy.cell_means(2, 2)[0, 1])
    weights = density_ratios(task)[:, 1, 0]
    assert weights[0] == weights.max() < 0.1 * weights.sum()


def test_on_images_the_weight_goes_to_the_rows_of_the_cell():
    task = toy.task("images")
    ratios, rows = density_ratios(task), task.validation
    for label, group in np.ndindex(2, 2):
        is_in = (rows.labels == label) & (rows.groups == group)
        assert np.average(is_in, weights=ratios[:, label, group]) > 0.5


def test_synthetic_rows_do_not_move_a_forecast():
    task = toy.task()
    more = task.train.with_synthetic(np.ones((99, 3), "float32"), [1] * 99, [0] * 99, False)
    assert (density_ratios(replace(task, train=more)) == density_ratios(task)).all()


def test_cells_that_do_not_link_every_label_and_group_are_refused():
    rows = toy.gaussians([[50, 0], [0, 50]])
    with pytest.raises(InputError, match=r"\(0 / 0, 1 / 1\) don't link every label and group"):
        density_ratios(toy.task_of(rows, rows))
