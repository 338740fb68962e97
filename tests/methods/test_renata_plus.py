import numpy as np
import pytest
import toy

from renata.errors import InputError
from renata.methods.renata_plus import RenataPlus, cell_weights, fair_threshold, group_colours
from renata.training.examples import Examples
from renata.training.loop import fit_method, probabilities
from renata.training.method import Method, Task

NOTHING = {"weigh": False, "recolour": False, "move_threshold": False}
LABELS, GROUPS = np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1])  # group 0 has no label 1


def flat_images(*levels):
    return np.array(levels, "uint8").reshape(-1, 1, 1, 1) * np.ones((1, 4, 4, 3), "uint8")


def test_weights_make_the_label_independent_of_the_group():
    real = Examples.of_inputs(flat_images(0, 0, 0, 0), LABELS, GROUPS)
    filled = real.with_synthetic(flat_images(0, 0, 0, 0), [1] * 4, [0] * 4, filtered=False)
    shares = cell_weights(filled, 2, 1 / 3) * [[1, 1], [4, 2]] / 8
    assert shares == pytest.approx(np.array([[1, 3], [1, 3]]) / 8)
    shares = cell_weights(real, 2, 1 / 3) * [[1, 1], [0, 2]] / 4
    assert shares == pytest.approx(np.array([[1, 3], [0, 4]]) / 8)


def test_colours_compare_real_rows_of_the_shared_label():
    real = Examples.of_inputs(flat_images(49, 99, 250, 250), LABELS, GROUPS)
    colours = group_colours(real.with_synthetic(flat_images(255), [1], [0], filtered=False), 2)
    assert np.exp(colours[1] - colours[0]) == pytest.approx([2, 2, 2], rel=1e-4)


def test_the_threshold_allows_for_the_missing_cell():
    """Group 0 scores 2 lower, so the groups' best thresholds are −1 and 1."""
    labels, groups = np.repeat([0, 0, 1], 4000), np.repeat([0, 1, 1], 4000)
    scores = 2 * labels + 2 * groups - 2 + np.random.default_rng(0).normal(size=len(labels))
    assert fair_threshold(scores, labels, groups) == pytest.approx(0, abs=0.1)
    assert fair_threshold(-scores + 5, 1 - labels, groups) == pytest.approx(5, abs=0.1)


def test_groups_that_share_no_label_are_refused():
    with pytest.raises(InputError, match="a group with real rows of both labels"):
        fair_threshold(np.arange(4.0), LABELS, LABELS)


def test_with_every_part_off_it_is_the_baseline():
    def scores(name, **settings):
        return toy.scores(toy.trained(name, "images", {"epochs": 1}, **settings), "images")

    baseline = scores("baseline")
    assert scores("renata_plus", **NOTHING) == pytest.approx(baseline, abs=1e-5)
    for part in NOTHING:
        assert scores("renata_plus", **NOTHING | {part: True}) != pytest.approx(baseline, abs=1e-3)


def test_it_finds_the_label_in_a_cell_that_it_never_saw():
    def spotted(seed, labels, groups):
        """The label is a faint spot, and the group is the brightness."""
        pixels = np.random.default_rng(seed).normal(1, 0.05, (len(labels), 8, 8, 3))
        pixels[labels == 1, 3:5, 3:5] *= 1.3
        images = (pixels * np.where(groups, 150, 60).reshape(-1, 1, 1, 1)).astype("uint8")
        return Examples.of_inputs(images, labels, groups)

    train, validation = (spotted(seed, LABELS.repeat(64), GROUPS.repeat(64)) for seed in (0, 1))
    unseen = spotted(2, np.ones(64, int), np.zeros(64, int))

    def found(method):
        task = Task(toy.RECIPES["images"], 2)
        trained, _ = fit_method(method, method.Settings(), task, train, validation, 0)
        return (probabilities(trained.network, unseen)[:, 1] >= 0.5).mean()

    assert found(Method) < 0.5 and found(RenataPlus) > 0.9
