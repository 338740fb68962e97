"""An optional noise input for isolated marks such as lesions. The published StyleGAN has none.

In a few minutes of training, plain noise inputs do not learn to draw such marks. This layer is
given their round shape; their colour, their radius and the styles that show them are learned.
"""

from statistics import NormalDist

import torch
from torch import Tensor, nn
from torch.nn import functional

from renata.generative.stylegan.layers import Dense
from renata.generative.stylegan.spec import Architecture

# Slow learning rates, or the marks are switched off while the rest of the picture is still wrong.
LOOK_SPEED, AMOUNT_SPEED = 0.2, 0.05
FIRST_GREY = 0.5


class Spots(nn.Module):
    """image + relu(a(w)) · colour · Σ_k exp(−‖p − p_k‖² / 2r²), with p_k the noise's peaks."""

    def __init__(self, size: int, architecture: Architecture) -> None:
        super().__init__()
        self.threshold = NormalDist().inv_cdf(1 - architecture.spots / size**2)
        self.unit_px, self.reach_px = size / 32, size // 8
        self.amount = Dense(architecture.style_width, 1, gain=1, speed=AMOUNT_SPEED)
        self.colour = nn.Parameter(torch.full([3, 1, 1], FIRST_GREY / LOOK_SPEED))
        self.log_radius = nn.Parameter(torch.zeros([]))

    def forward(self, image: Tensor, style: Tensor, noise: Tensor) -> Tensor:
        radius = self.unit_px * (LOOK_SPEED * self.log_radius).exp()
        offsets = torch.arange(-self.reach_px, self.reach_px + 1, device=image.device)
        bell = (-((offsets / radius) ** 2) / 2).exp()
        peaks = (noise > self.threshold).float()
        marks = functional.conv2d(peaks, bell.outer(bell)[None, None], padding=self.reach_px)
        lit = (4 * (image.detach().amax(dim=1, keepdim=True) + 1)).clamp(0, 1)  # none on black
        amount = self.amount(style).relu()[:, :, None, None]
        return image + amount * marks * lit * (LOOK_SPEED * self.colour)
