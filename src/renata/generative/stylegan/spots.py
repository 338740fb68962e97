"""An optional noise input for isolated marks such as lesions. The published StyleGAN has none.

In a few minutes of training, plain noise inputs do not learn to draw such marks. This layer is
given their round shape and their size. Their colour, where they may lie and the styles that show
them are learned, from the discriminator alone.
"""

from statistics import NormalDist

import torch
from torch import Tensor, nn
from torch.nn import functional

from renata.generative.stylegan.layers import Dense
from renata.generative.stylegan.spec import Architecture

# Slow learning rates, or the marks are switched off while the rest of the picture is still wrong.
COLOUR_SPEED, AMOUNT_SPEED = 0.1, 0.05
RADIUS = 1 / 32  # of the side. A learned one shrinks until the marks are gone.
PLACE_GRID = 8


class Spots(nn.Module):
    """image + σ(a(w)) · colour · Σ_k place(p_k) exp(−‖p − p_k‖² / 2r²), p_k the noise's peaks."""

    def __init__(self, size: int, architecture: Architecture) -> None:
        super().__init__()
        self.threshold = NormalDist().inv_cdf(1 - architecture.spots / size**2)
        self.radius_px = RADIUS * size
        self.amount = Dense(architecture.style_width, 1, gain=4, speed=AMOUNT_SPEED)
        self.place = nn.Parameter(torch.zeros(1, 1, PLACE_GRID, PLACE_GRID))
        self.colour = nn.Parameter(torch.full([3, 1, 1], 1 / COLOUR_SPEED))

    def forward(self, image: Tensor, style: Tensor, noise: Tensor) -> Tensor:
        reach = round(3 * self.radius_px)
        offsets = torch.arange(-reach, reach + 1, device=image.device)
        bell = (-((offsets / self.radius_px) ** 2) / 2).exp()
        place = functional.interpolate(self.place, noise.shape[-1], mode="bilinear")
        peaks = (noise > self.threshold) * place.sigmoid()
        marks = functional.conv2d(peaks, bell.outer(bell)[None, None], padding=reach)
        amount = self.amount(style).sigmoid()[:, :, None, None]
        return image + amount * marks * functional.normalize(self.colour, dim=0)
