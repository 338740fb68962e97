"""What holds for every file in methods/, a new one included."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import toy

from renata.experiment.runs import find_method, method_names

EVERY_USE = [(name, kind) for name in method_names() for kind in find_method(name).kinds]
WITH_FAIRNESS_TERM = [name for name in method_names() if find_method(name).has_fairness_term]
GENTLE = {"rnf": {"alpha": 0.0005}}  # its published strengths flatten the scores
PENALTIES = [
    ("ad", "beta", {}),
    ("ad", "beta", {"sees_label": False, "take_turns": True}),
    ("noise", "sigma", {}),
    ("gap_penalty", "strength", {"criterion": "eo"}),
    ("fair_mixup", "strength", {}),
    ("fair_mixup", "strength", {"criterion": "eo", "space": "manifold"}),
]
CPU = torch.device("cpu")


def gradients(method, batch):
    torch.manual_seed(0)
    loss = method.train().step(batch, torch.optim.SGD(method.network.parameters(), lr=0))
    return loss, torch.cat(
        [p.grad.flatten() for p in method.network.parameters() if p.grad is not None]
    )


@pytest.mark.parametrize(("name", "kind"), EVERY_USE)
def test_it_learns(name, kind):
    method = toy.trained(name, kind, **GENTLE.get(name, {}))
    correct = (toy.scores(method, kind) >= 0.5) == toy.examples(kind, seed=2).labels
    assert correct.mean() > 0.85


@pytest.mark.parametrize("name", method_names())
def test_it_learns_with_three_groups(name):
    kind = find_method(name).kinds[0]
    method = toy.trained(name, kind, groups=3, **GENTLE.get(name, {}))
    assert ((toy.scores(method, kind) >= 0.5) == toy.examples(kind, seed=2).labels).mean() > 0.85


@pytest.mark.parametrize(("name", "kind"), EVERY_USE)
def test_degenerate_batches_stay_finite(name, kind):
    batch = toy.examples(kind, rows=8).batch(np.arange(8), CPU)
    for changes in (
        {"groups": torch.zeros(8).long()},
        {"groups": torch.eye(8)[0].long()},
        {"labels": torch.zeros(8).long()},
        {"inputs": torch.ones_like(batch.inputs)},
        {"fair": torch.zeros(8).bool()},
    ):
        loss, gradient = gradients(toy.untrained(name, kind), replace(batch, **changes))
        assert loss.isfinite() and gradient.isfinite().all()


@pytest.mark.parametrize("name", WITH_FAIRNESS_TERM)
def test_filtering_keeps_synthetic_rows_from_the_fairness_term(name):
    batch = toy.examples("table", rows=32).batch(np.arange(32), CPU)
    is_real = torch.arange(32) < 20
    regrouped = torch.where(is_real, batch.groups, 1 - batch.groups)

    def notices_the_synthetic_rows_groups(fair):
        first, second = (
            gradients(toy.untrained(name), replace(batch, groups=groups, fair=fair))[1]
            for groups in (batch.groups, regrouped)
        )
        return not torch.equal(first, second)

    assert notices_the_synthetic_rows_groups(fair=batch.fair)
    assert not notices_the_synthetic_rows_groups(fair=is_real)


@pytest.mark.parametrize("kind", ["table", "images"])
@pytest.mark.parametrize(("name", "strength", "settings"), PENALTIES)
def test_strength_zero_is_the_baseline_and_a_large_one_is_not(name, strength, settings, kind):
    def scores(name, **settings):
        return toy.scores(toy.trained(name, kind, {"epochs": 1}, **settings), kind)

    baseline = scores("baseline")
    assert scores(name, **settings, **{strength: 0}) == pytest.approx(baseline, abs=1e-5)
    assert scores(name, **settings, **{strength: 10}) != pytest.approx(baseline, abs=5e-3)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("gap_penalty", {"strength": 3}),
        ("fair_mixup", {"strength": 3}),
        ("fair_mixup", {"strength": 3, "space": "manifold"}),
    ],
)
def test_a_parity_penalty_halves_the_gap(name, settings):
    def gap(method):
        scores, groups = toy.scores(method), toy.examples("table", seed=2).groups
        return abs(scores[groups == 0].mean() - scores[groups == 1].mean())

    assert gap(toy.trained(name, **settings)) < gap(toy.trained("baseline")) / 2
