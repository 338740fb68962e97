"""GroupMixNorm (Pandey et al., 2022, Eq. 1 to 3).

    γ = Σ_g λ_g σ_g,   β = Σ_g λ_g μ_g,   λ ~ Dirichlet(α, …, α)
    ẑ = γ (z − μ_g) / σ_g + β   for a row z of group g

With two groups, λ is the paper's Beta(α, α).
"""

from contextlib import ExitStack
from functools import partial
from typing import Literal

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn

from renata.spec import Spec
from renata.training.device import send
from renata.training.examples import Batch
from renata.training.method import Method

EPSILON = 1e-5


class GroupMixNorm(nn.Module):
    """Gives all groups in a batch the same, randomly mixed, feature statistics.

    Call it as `layer(features, groups)`, with features shaped (rows, channels, ...) and one group
    code per row. It has no parameters. In eval mode it is the identity and needs no groups.
    A group with one value per channel has no spread: it passes through and isn't mixed in.
    Leave `groups` on the CPU, and a step never waits for the GPU.
    """

    def __init__(self, alpha: float = 0.1) -> None:
        super().__init__()
        if not alpha > 0:
            raise ValueError(f"alpha must be positive, not {alpha}")
        self.alpha = alpha

    def extra_repr(self) -> str:
        return f"alpha={self.alpha}"

    def forward(self, features: Tensor, groups: Tensor | None = None) -> Tensor:
        if not self.training:
            return features
        if groups is None or features.ndim < 2 or groups.shape != features.shape[:1]:
            raise ValueError("training needs features (rows, channels, ...) and a group per row")
        _, groups, sizes = groups.cpu().unique(return_inverse=True, return_counts=True)
        has_spread = sizes * features.shape[2:].numel() > 1
        if has_spread.sum() < 2:
            return features
        with torch.autocast(features.device.type, enabled=False):
            values = features.to(torch.promote_types(features.dtype, torch.float32))
            weights = self._mixing_weights(has_spread).to(values.dtype)
            members = nn.functional.one_hot(groups, len(weights)).to(values.dtype)
            sent = (send(tensor, values.device) for tensor in (members, weights, has_spread))
            return _mix(values, *sent).to(features.dtype)

    def _mixing_weights(self, has_spread: Tensor) -> Tensor:
        # In float32 a small α's gamma draws underflow together, which would mix evenly.
        concentration = torch.full((int(has_spread.sum()),), self.alpha, dtype=torch.float64)
        weights = torch.zeros(len(has_spread), dtype=torch.float64)
        weights[has_spread] = torch.distributions.Dirichlet(concentration).sample()
        return weights


def _mix(values: Tensor, members: Tensor, weights: Tensor, has_spread: Tensor) -> Tensor:
    """Gradients flow through μ and σ. Detaching them, as MixStyle does, makes models less fair."""

    def group_means(rows: Tensor) -> Tensor:
        pooled = rows.mean(dim=tuple(range(2, rows.ndim))) if rows.ndim > 2 else rows
        return (members / members.sum(dim=0)).T @ pooled

    def per_row(by_group: Tensor) -> Tensor:
        return (members @ by_group).view(*values.shape[:2], *[1] * (values.ndim - 2))

    mean = group_means(values)
    centred = values - per_row(mean)
    deviation = (group_means(centred.square()) + EPSILON).sqrt()
    shift = torch.where(has_spread[:, None], weights @ mean, mean)
    return centred * per_row(weights @ deviation / deviation) + per_row(shift)


class GroupMixNormTraining(Method):
    class Settings(Spec):
        alpha: PositiveFloat = 0.1
        placement: Literal["every", "dense", "first", "last"] = "every"  # the paper's is dense

    settings: Settings
    description = "GroupMixNorm layers, which mix the groups' feature statistics"
    prior = "drawn"
    has_fairness_term = True

    def loss(self, batch: Batch) -> Tensor:
        layers = self.network.hidden_layers
        chosen = {"every": layers, "first": layers[:1], "last": layers[-1:]}
        chosen["dense"] = self.network.dense_layers
        mix = partial(_mix_fair_rows, GroupMixNorm(self.settings.alpha).train(self.training), batch)
        with ExitStack() as hooks:
            for layer in chosen[self.settings.placement]:
                hooks.enter_context(layer.register_forward_hook(lambda _, __, output: mix(output)))
            return super().loss(batch)


def _mix_fair_rows(layer: GroupMixNorm, batch: Batch, features: Tensor) -> Tensor:
    host = batch.on_host
    if host.fair.all():
        return layer(features, host.groups)
    rows = send(host.fair.nonzero()[:, 0], features.device)
    return features.index_put((rows,), layer(features[rows], host.groups[host.fair]))
