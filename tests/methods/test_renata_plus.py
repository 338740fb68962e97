import numpy as np
import pytest
import toy

from renata.cells import Cells
from renata.errors import InputError
from renata.methods.renata_plus import cell_weights, group_colours, worst_cell_shift
from renata.training.examples import Examples

CELLS = Cells.numbered(2, 2)
NOTHING = {"weigh": False, "recolour": False, "move_threshold": False}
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


def fair_threshold(scores, labels, groups):
    return -worst_cell_shift(np.column_stack([0 * scores, scores]), labels, groups, CELLS)[1]


def test_the_threshold_serves_the_worst_cell_and_not_the_gap():
    """The worst cells lie at 0 and 1. Group 1, at 0 and 2, has its best accuracy at 1."""
    labels, groups = np.repeat([0, 1, 0, 1], 4000), np.repeat([0, 0, 1, 1], 4000)
    scores = np.repeat([-8, 1, 0, 2], 4000) + np.random.default_rng(0).normal(size=len(labels))
    assert fair_threshold(scores, labels, groups) == pytest.approx(0.5, abs=0.1)


def test_with_three_classes_each_is_moved():
    labels, groups = np.repeat([0, 1, 2, 0, 1], 500), np.repeat([0, 0, 0, 1, 1], 500)
    logits = 2 * np.eye(3)[labels] + np.random.default_rng(0).normal(size=(2500, 3)) + [0, 3, -2]
    shift = worst_cell_shift(logits, labels, groups, Cells.numbered(3, 2))
    assert shift - shift[0] == pytest.approx([0, -3, 2], abs=0.3)


def test_the_threshold_allows_for_the_missing_cell():
    """Group 0 scores 2 lower, so the groups' best thresholds are −1 and 1."""
    labels, groups = np.repeat([0, 0, 1], 4000), np.repeat([0, 1, 1], 4000)
    scores = 2 * labels + 2 * groups - 2 + np.random.default_rng(0).normal(size=len(labels))
    assert fair_threshold(scores, labels, groups) == pytest.approx(0, abs=0.1)
    assert fair_threshold(-scores + 5, 1 - labels, groups) == pytest.approx(5, abs=0.1)


def test_groups_that_share_no_label_are_refused():
    with pytest.raises(InputError, match="groups with real rows of several labels"):
        fair_threshold(np.arange(4.0), LABELS, LABELS)


def test_with_every_part_off_it_is_the_baseline():
    def scores(name, **settings):
        return toy.scores(toy.trained(name, "images", {"epochs": 1}, **settings), "images")

    baseline = scores("baseline")
    assert scores("renata_plus", **NOTHING) == pytest.approx(baseline, abs=1e-5)
    for part in NOTHING:
        assert scores("renata_plus", **NOTHING | {part: True}) != pytest.approx(baseline, abs=1e-3)
