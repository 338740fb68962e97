"""One step of the two-player game: non-saturating loss, lazy R1 and a running average."""

import copy

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from renata.device import mixed_precision
from renata.generative.stylegan.diffaugment import augment
from renata.generative.stylegan.discriminator import Discriminator
from renata.generative.stylegan.generator import Generator
from renata.generative.stylegan.spec import Gan

R1_INTERVAL = 16
EMA_RAMP = 0.05  # early on, the average's half-life is this share of the images seen


def r1_penalty(logits: Tensor, real: Tensor) -> Tensor:
    """½ E ‖∇ₓ D(x)‖² on real images (Mescheder et al., 2018)."""
    (gradient,) = torch.autograd.grad(logits.sum(), real, create_graph=True)
    return gradient.square().sum(dim=(1, 2, 3)).mean() / 2


class Game(nn.Module):
    def __init__(self, size: int, spec: Gan, device: torch.device) -> None:
        super().__init__()
        self.spec, self.device = spec, device
        self.r1_gamma = spec.r1_gamma or 0.0002 * size**2 / spec.batch
        self.generator = Generator(size, spec).to(device)
        self.discriminator = Discriminator(size, spec).to(device)
        self.average = copy.deepcopy(self.generator).requires_grad_(False)
        self.optimizers = {
            name: torch.optim.Adam(player.parameters(), spec.learning_rate, (0.0, 0.99), fused=True)
            for name, player in (("g", self.generator), ("d", self.discriminator))
        }

    def play(self, real: Tensor, step: int) -> Tensor:
        """Update both players, who share one pass of the generator. Returns the sum of losses."""
        with mixed_precision(self.device, self.spec.bfloat16):
            styles = self.generator.draw_styles(len(real), self.spec.style_mixing)
            fake = self.generator(styles, self.generator.draw_noise(len(real)))
        fake = augment(fake, self.spec.augment_probability)
        real = augment(real, self.spec.augment_probability)

        self.discriminator.requires_grad_(True)
        d_loss = self._discriminator_loss(real, fake.detach(), step % R1_INTERVAL == 0)
        self._descend("d", d_loss)

        self.discriminator.requires_grad_(False)
        g_loss = softplus(-self._logits(fake)).mean()
        self._descend("g", g_loss)

        self._update_average(seen=(step + 1) * len(real))
        return (d_loss + g_loss).detach()

    def _discriminator_loss(self, real: Tensor, fake: Tensor, regularise: bool) -> Tensor:
        """softplus(−D(x)) + softplus(D(G(z))), plus γ · R1 for all the steps that skipped it."""
        real = real.detach().requires_grad_(regularise)
        logits = self._logits(real)
        loss = softplus(-logits).mean() + softplus(self._logits(fake)).mean()
        if regularise:
            loss = loss + R1_INTERVAL * self.r1_gamma * r1_penalty(logits, real)
        return loss

    def _logits(self, images: Tensor) -> Tensor:
        with mixed_precision(self.device, self.spec.bfloat16):
            return self.discriminator(images)

    def _descend(self, player: str, loss: Tensor) -> None:
        self.optimizers[player].zero_grad()
        loss.backward()
        self.optimizers[player].step()

    @torch.no_grad()
    def _update_average(self, seen: int) -> None:
        half_life = min(self.spec.ema_kimg * 1000, EMA_RAMP * seen)
        share = 1 - 0.5 ** (self.spec.batch / half_life)
        torch._foreach_lerp_([*self.average.parameters()], [*self.generator.parameters()], share)
