"""RENATA's control for plain regularisation: min L(F(X) + σε, Y), with ε ~ N(0, I)."""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional as F

from renata.spec import Spec
from renata.training.examples import Batch
from renata.training.method import Method


class Noise(Method):
    class Settings(Spec):
        sigma: NonNegativeFloat = 1.0

    settings: Settings
    description = "plain training with added noise, as a control for regularisation"
    prior = "drawn"

    def loss(self, batch: Batch) -> Tensor:
        logits = self.network(batch.inputs)
        if self.training:
            logits = logits + self.settings.sigma * torch.randn_like(logits)
        return F.cross_entropy(logits, batch.labels)
