"""A strided discriminator with the generator's scales in reverse."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from renata.generative.stylegan.layers import Conv, Dense, activate, scale_widths
from renata.generative.stylegan.spec import Architecture

INPUTS = 6  # RGB and its detail
DETAIL_GAIN = 3


class Discriminator(nn.Module):
    def __init__(self, size: int, architecture: Architecture) -> None:
        super().__init__()
        widths = scale_widths(size, architecture)[::-1]
        self.scales, inputs = nn.ModuleList(), INPUTS
        for width, coarser in pairwise(widths):
            convs = nn.Sequential()
            for _ in range(architecture.layers_per_scale - 1):
                convs.append(Conv(inputs, width))
                inputs = width
            # An even first kernel weighs all pixels alike: its gradient draws no chequered pattern.
            convs.append(Conv(inputs, coarser, stride=2, kernel=3 if self.scales else 4))
            self.scales.append(convs)
            inputs = coarser
        side = size // 2
        for _ in self.scales[1:]:
            side = (side + 1) // 2
        self.layout = Dense(widths[-1] * side**2, widths[-1])
        self.texture = Dense(sum(widths[1:]), widths[-1])
        self.variety = nn.Parameter(torch.zeros(widths[-1]))
        self.logit = Dense(widths[-1], 1, gain=1)

    def forward(self, images: Tensor) -> Tensor:
        """One logit per image, high for real. A batch is all real or all generated."""
        x = images.contiguous(memory_format=torch.channels_last)
        x, means = torch.cat([x, detail(x)], dim=1), []
        for scale in self.scales:
            x = scale(x)
            # Permuted, so that the gradient stays channels-last and adds up without a copy.
            means.append(x.permute(0, 2, 3, 1).mean(dim=(1, 2)))
        hidden = self.layout(x.flatten(1)) + self.texture(torch.cat(means, dim=1))
        hidden = hidden + self.variety * batch_deviation(x)
        return self.logit(activate(hidden)).float().squeeze(1)


def detail(images: Tensor) -> Tensor:
    """The images less their local mean, amplified.

    Faint marks are small beside differences in colour, and a short training would overlook them.
    """
    size = images.shape[-1]
    smooth = functional.interpolate(functional.avg_pool2d(images, 4), size, mode="bilinear")
    return 2 * torch.tanh(DETAIL_GAIN * (images - smooth))


def batch_deviation(x: Tensor) -> Tensor:
    """The minibatch standard deviation, which gives a collapsed generator away."""
    x = x.float()
    return ((x - x.mean(dim=0)).square().mean(dim=0) + 1e-8).sqrt().mean()
