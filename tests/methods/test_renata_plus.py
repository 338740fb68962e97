from dataclasses import replace

import numpy as np
import pytest
import toy

from renata.cells import Cells
from renata.errors import InputError
from renata.methods import renata_plus
from renata.methods.renata_plus import (
    RenataPlus,
    cell_weights,
    group_colours,
    linear_head,
    overfit_of,
    stand_ins,
    worst_cell_shift,
)
from renata.training.examples import Examples
from renata.training.loop import logits

CELLS = Cells.numbered(2, 2)
NOTHING = {"weigh": False, "recolour": False, "align": False, "move_threshold": False}
LABELS, GROUPS = np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1])  # group 0 has no label 1


def flat_images(*levels):
    return np.array(levels, "uint8").reshape(-1, 1, 1, 1) * np.ones((1, 4, 4, 3), "uint8")


def test_weights_make_the_label_independent_of_the_group():
    real = Examples.of_inputs(flat_images(0, 0, 0, 0), LABELS, GROUPS)
    filled = real.with_synthetic(flat_images(0, 0, 0, 0), [1] * 4, [0] * 4, filtered=False)
    shares = cell_weights(filled, CELLS, 1 / 3) * [[1, 1], [4, 2]] / 8
    assert shares == pytest.approx(np.array([[1, 3], [1, 3]]) / 8)
    shares = cell_weights(real, CELLS, 1 / 3) * [[1, 1], [0, 2]] / 4
    assert shares == pytest.approx(np.array([[1, 3], [0, 4]]) / 8)


def test_colours_compare_real_rows_of_the_shared_label():
    real = Examples.of_inputs(flat_images(49, 99, 250, 250), LABELS, GROUPS)
    colours = group_colours(real.with_synthetic(flat_images(255), [1], [0], filtered=False), CELLS)
    assert np.exp(colours[1] - colours[0]) == pytest.approx([2, 2, 2], rel=1e-4)


def own_rows(labels, groups):
    rows = Examples.of_inputs(labels, labels, groups)
    sizes = Cells.numbered(labels.max() + 1, 2).count(labels, groups)
    return stand_ins(rows, np.zeros((len(labels), *sizes.shape)), sizes)


def fair_threshold(means):
    """For unit Gaussian scores around these means, by label and group."""
    labels, groups = np.repeat([0, 0, 1, 1], 8000), np.repeat([0, 1, 0, 1], 8000)
    scores = np.random.default_rng(0).normal(np.array(means)[labels, groups])
    logits = np.column_stack([0 * scores, scores])
    return -worst_cell_shift(logits, labels, own_rows(labels, groups))[1]


def test_the_threshold_serves_the_worst_cell_and_not_the_gap():
    """The worst cells lie at 0 and 1. Group 1, at 0 and 2, has its best accuracy at 1."""
    assert fair_threshold([[-1, 0], [1, 2]]) == pytest.approx(0.5, abs=0.1)


def test_the_threshold_gives_up_little_of_the_mean():
    """The worst cell is best off at 0.5, but by 0.1 the mean has lost half a point."""
    assert fair_threshold([[-3, 0], [1, 1]]) == pytest.approx(0.1, abs=0.1)


def test_with_three_classes_each_is_moved():
    labels, groups = np.repeat([0, 1, 2, 0, 1, 2], 1000), np.repeat([0, 1], 3000)
    logits = 2 * np.eye(3)[labels] + np.random.default_rng(0).normal(size=(6000, 3)) + [0, 3, -2]
    shift = worst_cell_shift(logits, labels, own_rows(labels, groups))
    assert shift - shift[0] == pytest.approx([0, -3, 2], abs=0.3)


@pytest.mark.parametrize(
    ("held_out", "spike", "in_label"), [(0, 0, 0.5), (10, 0, 0.75), (0, 99, 1)]
)
def test_a_cell_is_its_own_rows_or_else_weighted_ones_or_else_its_labels(held_out, spike, in_label):
    rows = Examples.of_inputs(np.zeros(200), np.repeat([0, 0, 1, 1], 50), np.tile([0, 1], 100))
    log_ratios = np.zeros((200, 2, 2))
    log_ratios[0] = spike
    weights = stand_ins(rows, log_ratios, np.array([[50, 50], [held_out, 50]]))[1]
    assert weights.sum(axis=1) == pytest.approx(1)
    assert weights[0, 100:].sum() == pytest.approx(in_label, abs=0.06)
    assert weights[1, 101::2] == pytest.approx(1 / 50)


def test_alignment_takes_out_what_a_group_adds_to_the_score():
    def drawn(sizes, seed):
        rows = toy.gaussians(sizes, seed, signal=2)
        rows.real[:, 0] += 1.5 * rows.groups
        return rows

    task = toy.task_of(*(drawn([[900, 900], [0, 900]], seed) for seed in (0, 1)))
    aligned, plain = (
        toy.cell_accuracies(model, drawn(np.full((2, 2), 2000), 2))
        for model in (toy.model("renata_plus", task, align=align) for align in (True, False))
    )
    assert aligned == pytest.approx(0.84, abs=0.04)  # the best rule's, in every cell
    assert plain.min() < 0.7


def test_what_a_head_learns_by_heart_does_not_pass_for_a_groups_effect():
    """Groups are alike but for a column that names them, and most columns are noise."""

    def drawn(seed):
        rows = toy.gaussians([[200, 200], [0, 200]], seed, signal=2)
        noise = np.random.default_rng(seed + 9).normal(size=(len(rows), 200))
        return replace(rows, real=np.hstack([rows.real, noise]).astype("float32"))

    task, fresh = toy.task_of(drawn(0), drawn(1)), drawn(2)
    head = linear_head(task, task.train, RenataPlus.Settings())

    def gap(scores):
        return np.diff(scores[200:400]).mean() - np.diff(scores[:200]).mean()

    fitted, truth = logits(head.network, task.train), gap(logits(head.network, fresh))
    corrected = fitted - overfit_of(head, task, RenataPlus.Settings())
    assert abs(gap(corrected) - truth) < abs(gap(fitted) - truth) / 2


def test_synthetic_rows_do_not_link_the_cells():
    task = toy.task("images", {"epochs": 1})
    real = task.train.where(task.train.labels == task.train.groups)
    filled = real.with_synthetic(task.train.real[:9], [1] * 9, [0] * 9, filtered=False)
    with pytest.raises(InputError, match="don't link"):
        toy.model("renata_plus", replace(task, train=filled))


def test_with_every_part_off_it_is_the_baseline():
    def scores(name, **settings):
        task = toy.task("images", {"epochs": 1})
        return toy.model(name, task, **settings).probabilities(task.validation)

    baseline = scores("baseline")
    assert scores("renata_plus", **NOTHING) == pytest.approx(baseline, abs=1e-5)
    for part in NOTHING:
        assert scores("renata_plus", **NOTHING | {part: True}) != pytest.approx(baseline, abs=1e-4)


def test_a_persons_rows_leave_a_head_together(monkeypatch):
    rows = toy.gaussians([[40, 40], [2, 40]], 0)
    rows = replace(rows, persons=np.random.default_rng(0).integers(0, 50, len(rows)))
    task, fitted, fit_head = toy.task_of(rows, rows), [], renata_plus.fit_head
    monkeypatch.setattr(
        renata_plus, "fit_head", lambda *given: fitted.append(given[1]) or fit_head(*given)
    )
    settings = RenataPlus.Settings()
    overfit_of(linear_head(task, task.train, settings), task, settings)
    assert len(fitted) == 4
    for kept in fitted:
        assert np.isin(rows.persons, kept.persons).sum() == len(kept) < len(rows)
        assert task.cells.count(kept.labels, kept.groups).all()
