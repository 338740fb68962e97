import pytest
import torch
import toy

import renata
from renata.methods.groupmixnorm import GroupMixNorm


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_it_is_public_has_no_parameters_and_is_the_identity_in_eval_mode():
    layer, features = renata.GroupMixNorm(alpha=0.3).eval(), torch.randn(4, 3)
    assert not layer.state_dict()
    assert layer(features) is features
    assert layer(features, torch.tensor([0, 0, 1, 1])) is features


def test_worked_example(monkeypatch):
    monkeypatch.setattr(
        torch.distributions.Dirichlet, "sample", lambda _: torch.tensor([0.25, 0.75]).double()
    )
    # μ = 1 and 14, σ = 1 and 4, so β = 10.75 and γ = 3.25.
    mixed = GroupMixNorm()(torch.tensor([[0.0], [10], [2], [18]]), torch.tensor([-1, 1, -1, 1]))
    assert mixed.flatten().tolist() == pytest.approx([7.5, 7.5, 14, 14], abs=1e-3)


@pytest.mark.parametrize("shape", [(30, 4), (30, 4, 5), (30, 4, 3, 3)])
def test_three_groups_end_with_the_same_statistics(shape):
    groups = torch.arange(30) % 3
    scale = (1 + groups).view(-1, *[1] * (len(shape) - 1))
    mixed = GroupMixNorm(alpha=1)(torch.randn(shape) * scale + 5 * scale, groups)
    first, *others = (
        torch.std_mean(mixed[groups == g].transpose(0, 1).flatten(1), dim=1) for g in range(3)
    )
    for statistics in others:
        torch.testing.assert_close(statistics, first, atol=1e-3, rtol=0)


@pytest.mark.parametrize("alpha", [0.001, 0.1, 2])
def test_the_mixing_weight_is_beta_distributed(alpha):
    features, groups = torch.tensor([[0.0], [0], [1], [1]]), torch.tensor([0, 0, 1, 1])
    weights = torch.stack([GroupMixNorm(alpha)(features, groups)[0, 0] for _ in range(600)])
    expected = 1 / (4 * (2 * alpha + 1))
    assert weights.var().item() == pytest.approx(expected, rel=0.3 if alpha < 0.01 else 0.12)


def test_gradients_flow_through_the_statistics():
    def seeded_layer(features):
        torch.manual_seed(0)
        return GroupMixNorm(alpha=1)(features, torch.arange(6) % 2)

    assert torch.autograd.gradcheck(seeded_layer, torch.randn(6, 2).double().requires_grad_())


@pytest.mark.parametrize("groups", [[0, 0, 0, 0, 0], [0, 0, 1, 1, 2], [0, 1, 2, 3, 4]])
def test_degenerate_batches(groups):
    features = torch.column_stack([torch.randn(5), torch.ones(5)]).requires_grad_()
    mixed = GroupMixNorm()(features, torch.tensor(groups))
    mixed.square().sum().backward()
    assert mixed.isfinite().all() and features.grad.isfinite().all()
    assert mixed[-1].equal(features[-1])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_autocast_keeps_the_type_and_the_precision(dtype):
    features, groups = (500 * torch.randn(64, 8)).to(dtype), torch.arange(64) % 2
    torch.manual_seed(1)
    expected = GroupMixNorm(1)(features.float(), groups).to(dtype)
    torch.manual_seed(1)
    with torch.autocast("cpu", dtype):
        torch.testing.assert_close(GroupMixNorm(1)(features, groups), expected, atol=0, rtol=0)


def test_training_without_a_group_per_row_is_refused():
    with pytest.raises(ValueError, match="a group per row"):
        GroupMixNorm()(torch.randn(4, 2), torch.zeros(3))


@pytest.mark.parametrize("kind", ["table", "images"])
def test_each_placement_trains_a_different_network(kind):
    runs = [toy.trained("baseline", kind, {"epochs": 1})] + [
        toy.trained("groupmixnorm", kind, {"epochs": 1}, placement=placement)
        for placement in ("every", "first", "last")
    ]
    assert len({toy.scores(run, kind).tobytes() for run in runs}) == 4


def test_the_papers_placement_mixes_only_what_fully_connected_layers_read(monkeypatch):
    shapes = set()
    monkeypatch.setattr(GroupMixNorm, "forward", lambda _, z, __: shapes.add(z.shape[1:]) or z)
    toy.trained("groupmixnorm", "images", {"epochs": 1, "hidden": [5]}, placement="dense")
    assert shapes == {(64,), (5,)}
