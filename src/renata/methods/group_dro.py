"""Group DRO (Sagawa et al., 2020) over the (label, group) cells that training holds.

    q_c ← q_c exp(η L_c), normalised;   descend Σ_c q_c L_c

An excluded cell has no loss, so it can't be given weight.
"""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional as F

from renata.spec import Spec
from renata.training.device import send
from renata.training.examples import Batch
from renata.training.method import Method, Task
from renata.training.networks import Classifier


class GroupDRO(Method):
    class Settings(Spec):
        eta: NonNegativeFloat = 0.01

    settings: Settings
    description = "group DRO, which weights the cells with the highest loss"
    prior = "equal"  # a cell's weight follows its loss, and not its size
    has_fairness_term = True
    sampling = "cells"
    log_weights: Tensor

    def __init__(self, network: Classifier, settings: Settings, task: Task) -> None:
        super().__init__(network, settings, task)
        self.register_buffer("log_weights", torch.zeros(task.cells.size))

    def loss(self, batch: Batch) -> Tensor:
        losses = F.cross_entropy(self.network(batch.inputs), batch.labels, reduction="none")
        host = batch.on_host
        codes = self.task.cells.index(host.labels, host.groups)
        cells = F.one_hot(codes, len(self.log_weights)) * host.fair[:, None]
        members = send(cells, losses.device).to(losses.dtype)
        present = send(cells.any(dim=0).nonzero()[:, 0], losses.device)
        cell_losses = losses @ members / members.sum(dim=0).clamp(min=1)
        if not self.training:
            return cell_losses.max()  # the epoch is chosen by its worst cell, as in the paper
        self.log_weights += self.settings.eta * cell_losses.detach()
        robust = self.log_weights[present].softmax(dim=0) @ cell_losses[present]
        # Filtered rows keep their plain share of the loss.
        return torch.where(batch.fair, robust, losses).mean()
