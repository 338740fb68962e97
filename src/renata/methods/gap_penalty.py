"""The gap in mean scores as a penalty, summed over both labels for equalised odds.

L + λ (max_g mean f(x | g) − min_g mean f(x | g))
"""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional as F

from renata.spec import Spec
from renata.training.device import send
from renata.training.examples import Batch
from renata.training.method import SOFT_GAP, Criterion, Method, compared_rows, positive_score


class GapPenalty(Method):
    class Settings(Spec):
        strength: NonNegativeFloat = 0.5
        criterion: Criterion = "dp"

    settings: Settings
    has_fairness_term = True

    @staticmethod
    def aims_at(settings: Settings) -> str:
        return SOFT_GAP[settings.criterion]

    def loss(self, batch: Batch) -> Tensor:
        logits = self.network(batch.inputs)
        loss, scores = F.cross_entropy(logits, batch.labels), positive_score(logits)
        for groups in compared_rows(batch, self.settings.criterion):
            means = torch.stack([scores[send(rows, scores.device)].mean() for rows in groups])
            loss = loss + self.settings.strength * (means.max() - means.min())
        return loss
