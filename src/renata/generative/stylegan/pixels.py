"""Between packed images (uint8, channels last) and the networks' range of −1 to 1."""

import numpy as np
import torch
from torch import Tensor

from renata.device import send


def to_tensor(pictures: np.ndarray, device: torch.device) -> Tensor:
    return send(torch.tensor(pictures), device).permute(0, 3, 1, 2) / 127.5 - 1


def to_pictures(images: Tensor) -> np.ndarray:
    levels = ((images.detach().float() + 1) * 127.5).round().clamp(0, 255)
    return levels.to(torch.uint8).permute(0, 2, 3, 1).contiguous().cpu().numpy()
