"""Adversarial debiasing (Zhang et al., 2018), for equalised odds.

Per parameter tensor, with g the task's gradient and h the adversary's, descend

    g − ⟨g, u⟩u − αh,   u = h / ‖h‖

The adversary is logistic on [s, s·y, s·(1 − y)], where s = σ((1 + |c|) · logit).
With more classes, s has the logit of each but the first against the rest, and y is one-hot.
"""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn import functional as F

from renata.spec import Spec
from renata.training.examples import Batch
from renata.training.loop import Loop, make_optimizer
from renata.training.method import Method, Task, indicators, mean_where
from renata.training.networks import Classifier


def debiased_gradient(task: Tensor, adversary: Tensor, alpha: float) -> Tensor:
    unit = adversary / adversary.norm().clamp(min=1e-12)
    return task - (task * unit).sum() * unit - alpha * adversary


class Adversary(nn.Module):
    def __init__(self, classes: int, groups: int) -> None:
        super().__init__()
        self.sharpness = nn.Parameter(torch.ones(()))
        self.linear = nn.Linear((classes - 1) * (classes + 1), groups)

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        classes = logits.shape[1]
        is_own = torch.eye(classes, dtype=torch.bool, device=logits.device)[1:]
        rest = logits[:, None].masked_fill(is_own, -torch.inf).logsumexp(dim=2)
        s = torch.sigmoid((1 + self.sharpness.abs()) * (logits[:, 1:] - rest))
        y = indicators(labels, classes)
        by_label = (y[:, :, None] * s[:, None]).flatten(1)
        return self.linear(torch.column_stack([s, by_label, s * (labels == 0)[:, None]]))


class Zhang(Method):
    class Settings(Spec):
        alpha: NonNegativeFloat = 0.1

    settings: Settings
    description = "adversarial debiasing with a projection term (Zhang et al.)"
    prior = "drawn"
    has_fairness_term = True

    def __init__(self, network: Classifier, settings: Settings, task: Task) -> None:
        super().__init__(network, settings, task)
        recipe = task.recipe.adversary
        self.adversary = Adversary(task.classes, task.groups).to(network.output.weight.device)
        self.optimizer = make_optimizer(self.adversary.parameters(), recipe.optimizer, recipe.lr)

    @staticmethod
    def aims_at(settings: Settings) -> str:
        return "eod_sum_soft"

    def loss(self, batch: Batch) -> Tensor:
        task_loss, adversary_loss = self._losses(batch)
        return task_loss - self.settings.alpha * adversary_loss

    def step(self, batch: Batch, optimizer: torch.optim.Optimizer) -> Tensor:
        task_loss, adversary_loss = self._losses(batch)
        weights = list(self.network.parameters())
        task_gradients = torch.autograd.grad(task_loss, weights, retain_graph=True)
        self.zero_grad()
        adversary_loss.backward()
        for weight, gradient in zip(weights, task_gradients, strict=True):
            assert weight.grad is not None
            weight.grad.copy_(debiased_gradient(gradient, weight.grad, self.settings.alpha))
        optimizer.step()
        self.optimizer.step()
        return task_loss - self.settings.alpha * adversary_loss

    def fit(self, loop: Loop) -> None:
        loop.train(self, self.task.recipe.adversary.burn_in)

    def _losses(self, batch: Batch) -> tuple[Tensor, Tensor]:
        logits = self.network(batch.inputs)
        guesses = self.adversary(logits, batch.labels)
        adversary_losses = F.cross_entropy(guesses, batch.groups, reduction="none")
        return F.cross_entropy(logits, batch.labels), mean_where(adversary_losses, batch.fair)
