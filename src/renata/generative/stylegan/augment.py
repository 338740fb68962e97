"""Differentiable augmentation (Zhao et al., 2020) of all that the discriminator sees.

Each change is skipped for some images, so the discriminator still sees true colours and positions
and the generator cannot satisfy it with shifted ones (Karras et al., 2020).
"""

import torch
from torch import Tensor
from torch.nn import functional

from renata.training.device import send


def augment(images: Tensor, probability: float) -> Tensor:
    for change in (recolour, translate, cut_out):
        chosen = send(torch.nonzero(torch.rand(len(images)) < probability)[:, 0], images.device)
        if len(chosen):
            images = images.index_copy(0, chosen, change(images.index_select(0, chosen)))
    return images


def recolour(images: Tensor) -> Tensor:
    """Brightness, saturation and contrast. Hue stays."""
    draws = torch.rand(3, len(images), 1, 1, 1, device=images.device)
    brightness, saturation, contrast = draws.to(images.dtype) - 0.5
    images = images + brightness / 2
    images = images + saturation * (images - images.mean(dim=1, keepdim=True))
    return images + contrast * (images - images.mean(dim=(1, 2, 3), keepdim=True))


def translate(images: Tensor) -> Tensor:
    """Whole pixels, up to an eighth of the side, so nothing is blurred."""
    size = images.shape[-1]
    reach = size // 8
    corners = torch.randint(2 * reach + 1, (2, len(images), 1, 1), device=images.device)
    rows, columns = corners + torch.arange(size, device=images.device)
    padded = functional.pad(images, [reach] * 4)
    return padded.take_along_dim(rows[..., :, None], 2).take_along_dim(columns[..., None, :], 3)


def cut_out(images: Tensor) -> Tensor:
    """Blank a square of half the side."""
    size = images.shape[-1]
    centres = torch.rand(2, len(images), 1, 1, device=images.device) * size
    rows, columns = (torch.arange(size, device=images.device) - centres).abs() < size / 4
    return images * ~(rows[..., :, None] & columns[..., None, :])
