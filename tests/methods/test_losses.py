"""Each loss against a small example worked by hand."""

from math import exp, log
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import toy
from fairlearn.postprocessing import ThresholdOptimizer

from renata.methods.fair_mixup import path_penalty
from renata.methods.rnf import neutralisation_loss, partners_of
from renata.methods.thresholds import CONSTRAINTS, GivenScores, GroupThresholds, fit_thresholds
from renata.methods.zhang import debiased_gradient

# Scores 0.5 and 0.75 in group 0, and 0.2 and 0.9 in group 1.
LOGITS = [[0], [log(3)], [-log(4)], [log(9)]]
LABELS, GROUPS = [0, 1, 0, 1], [0, 0, 1, 1]
BATCH = toy.batch(LOGITS, LABELS, GROUPS)
ROW_LOSSES = -np.log([0.5, 0.75, 0.8, 0.9])
TASK_LOSS = ROW_LOSSES.mean()


def method(name, **settings):
    return toy.untrained(name, network=toy.logit_network(), **settings)


def step(method, batch=BATCH):
    return method.step(batch, torch.optim.SGD(method.network.parameters(), lr=0)).item()


def adversarial(**settings):
    """Its adversary gives group 1 the row's score as its probability."""
    player = method("ad", **settings)
    weight = torch.tensor([[0.0, 0, 0], [0, 1, 0]])
    player.adversary[0].load_state_dict({"weight": weight, "bias": torch.zeros(2)})
    return player


def test_baseline():
    assert step(method("baseline")) == pytest.approx(TASK_LOSS)


def test_noise_is_added_to_the_logits_in_training_only():
    noisy = method("noise", sigma=2)
    torch.manual_seed(1)
    noise = 2 * torch.randn(4, 2).numpy()
    margins = (np.ravel(LOGITS) + noise[:, 1] - noise[:, 0]) * (2 * np.array(LABELS) - 1)
    torch.manual_seed(1)
    assert step(noisy) == pytest.approx(np.log1p(np.exp(-margins)).mean())
    assert noisy.eval().loss(BATCH).item() == pytest.approx(TASK_LOSS)


def test_adversarial_objective_and_both_players_gradients():
    player = adversarial(beta=0.5)
    adversary_loss = -np.log([0.5, 0.25, 0.2, 0.9]).mean()
    assert player.loss(BATCH).item() == pytest.approx(TASK_LOSS - 0.5 * adversary_loss)
    assert step(player) == pytest.approx(TASK_LOSS - 0.5 * adversary_loss)
    # d/d logit is score − label for the task, and score − group for the adversary.
    task, adversary = np.array([0.5, -0.25, 0.2, -0.1]), np.array([0.5, 0.75, -0.8, -0.1])
    weight_gradient = (task - 0.5 * adversary) @ np.ravel(LOGITS) / 4
    assert player.network.output.weight.grad[1].item() == pytest.approx(weight_gradient, abs=1e-6)
    assert player.adversary[0].bias.grad[1].item() == pytest.approx(adversary.mean())


def test_a_filtered_batch_of_synthetic_rows_has_no_adversarial_term():
    player = adversarial(beta=5)
    assert step(player, toy.batch(LOGITS, LABELS, GROUPS, [False] * 4)) == pytest.approx(TASK_LOSS)
    assert not any(weight.grad.any() for weight in player.adversary.parameters())


def test_filtering_shows_the_adversary_the_real_rows_alone():
    batch = toy.batch(LOGITS, LABELS, GROUPS, [True, False, True, False])
    assert step(adversarial(beta=1), batch) == pytest.approx(TASK_LOSS + np.log([0.5, 0.2]).mean())


def test_zhangs_projection_treats_a_matrix_as_one_vector():
    task, adversary = torch.tensor([[1.0, 2], [3, 4]]), torch.tensor([[0.0, 3], [4, 0]])
    # u = h / 5 and ⟨g, u⟩ = 3.6
    expected = [1, 2 - 3.6 * 0.6 - 1.5, 3 - 3.6 * 0.8 - 2, 4]
    assert debiased_gradient(task, adversary, 0.5).flatten().tolist() == pytest.approx(expected)
    assert debiased_gradient(task, 0 * adversary, 0.5).equal(task)


def test_zhangs_adversary_reads_the_sharpened_score_by_label():
    player = method("zhang", alpha=2)
    weight = torch.tensor([[0.0, 0, 0], [1, 2, 4]])
    player.adversary.linear.load_state_dict({"weight": weight, "bias": torch.zeros(2)})
    guesses = np.array([5 * 0.5, 3 * 0.9, 5 / 17, 3 * 81 / 82])  # s = σ(2 · logit)
    adversary_loss = np.log1p(np.exp(guesses * [1, 1, -1, -1])).mean()
    assert step(player) == pytest.approx(TASK_LOSS - 2 * adversary_loss)


def test_fair_mixups_slope_along_the_path():
    start, end = torch.tensor([[0.0], [2 * log(3)]]), torch.tensor([[0.0], [0]])
    # Halfway, the second pair has f = 0.75, so f' = 0.1875, and x₁ − x₀ = −2 ln 3.
    penalty = path_penalty(toy.logit_network(), start, end, torch.tensor([0.5]))
    assert penalty.item() == pytest.approx(0.1875 * 2 * log(3) / 2)


def test_fair_mixup_sums_the_slopes_of_three_classes():
    start, end = torch.zeros(1, 3), torch.tensor([[3.0, 0, 0]])
    # At uniform scores the slopes are 3 · (2/9, −1/9, −1/9).
    assert path_penalty(lambda x: x, start, end, torch.zeros(1)).item() == pytest.approx(2 / 3)


def test_fair_mixup_for_equalised_odds_averages_to_both_labels_gaps():
    mixer = method("fair_mixup", strength=2, criterion="eo")
    mean = np.mean([mixer.loss(BATCH).item() for _ in range(300)])
    assert mean == pytest.approx(TASK_LOSS + 2 * (0.3 + 0.15), abs=0.02)


def test_rnf():
    encoded, taught = torch.tensor([[1.0], [-1]]), torch.tensor([[0.2, 0.8], [0.4, 0.6]])
    # c(z̄) = (0.5, 0.5) against a target of (0.3, 0.7), and the mixes have logits ±0.2 to ±0.8.
    drift = sum(2 * (1 / (1 + exp(-logit)) - 0.5) for logit in (0.2, 0.4, 0.6, 0.8))
    loss = neutralisation_loss(toy.logit_network(), encoded, taught, torch.tensor([1, 0]), 0.035)
    assert loss.item() == pytest.approx(0.2**2 + 4.48 * drift / 2)


def test_rnf_pairs_one_label_across_groups():
    assert partners_of(BATCH).tolist() == [2, 3, 0, 1]
    assert partners_of(toy.batch(LOGITS, [0, 1, 0, 0], GROUPS))[1:].tolist() == [1, 0, 0]


@pytest.mark.parametrize("kind", ["table", "images"])
def test_rnf_keeps_the_teachers_encoder_and_replaces_its_head(kind):
    teacher, student = (toy.trained(n, kind, {"epochs": 1}).network for n in ("baseline", "rnf"))
    torch.testing.assert_close(student.encoder.state_dict(), teacher.encoder.state_dict())
    assert not student.output.weight.allclose(teacher.output.weight)


@pytest.mark.parametrize(("criterion", "gap"), [("dp", 0.625 - 0.55), ("eo", 0.3 + 0.15)])
def test_gap_penalty(criterion, gap):
    loss = step(method("gap_penalty", strength=2, criterion=criterion))
    assert loss == pytest.approx(TASK_LOSS + 2 * gap)


def test_group_dro_weighs_cells_by_their_accumulated_loss():
    robust = method("group_dro", eta=1)
    for steps in (1, 2):
        weights = np.exp(steps * ROW_LOSSES)
        assert step(robust) == pytest.approx(weights @ ROW_LOSSES / weights.sum())
    assert robust.eval().loss(BATCH).item() == pytest.approx(log(2))


@pytest.mark.parametrize("criterion", ["dp", "eo"])
def test_saved_thresholds_decide_as_fairlearn_does(criterion):
    data = toy.examples("table", rows=400, groups=3)
    scores = 1 / (1 + np.exp(-data.real.astype(float) @ [1, 1, 2]))
    oracle = ThresholdOptimizer(
        estimator=GivenScores(), constraints=CONSTRAINTS[criterion], predict_method="predict"
    ).fit(scores[:, None], data.labels, sensitive_features=data.groups)
    expected = oracle._pmf_predict(scores[:, None], sensitive_features=data.groups)[:, 1]
    rule = fit_thresholds(scores, data.labels, data.groups, criterion)
    given = SimpleNamespace(probabilities=lambda _: np.column_stack([1 - scores, scores]))
    assert GroupThresholds(given, rule, 0).probabilities(data)[:, 1] == pytest.approx(expected)


def test_a_random_decision_depends_on_its_own_row_alone():
    rule = toy.model(
        "thresholds", toy.task_of(*(toy.gaussians([[90, 30], [30, 90]], s) for s in (0, 1)))
    )
    rows = toy.gaussians([[500, 500], [500, 500]], seed=2)

    def decided(chosen):
        some = rows.of_inputs(rows.real[chosen], rows.labels[chosen], rows.groups[chosen])
        return rule.decide(some, rule.probabilities(some))

    chances, whole = rule.probabilities(rows)[:, 1], decided(np.arange(2000))
    by_chance = (chances > 0.01) & (chances < 0.99)
    assert by_chance.sum() > 200
    assert whole[by_chance].mean() == pytest.approx(chances[by_chance].mean(), abs=0.06)
    others = np.random.default_rng(0).integers(2000, size=700)
    assert (decided(others) == whole[others]).all()
