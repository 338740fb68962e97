"""z → w → image, with one style w_i and one set of noise maps per scale i."""

import json
from pathlib import Path
from typing import Self

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from renata.generative.stylegan.layers import (
    Dense,
    ModulatedConv,
    ToRgb,
    activate,
    scale_widths,
)
from renata.generative.stylegan.spec import Architecture, scale_sizes
from renata.generative.stylegan.spots import Spots

MAPPING_SPEED = 0.01


class Scale(nn.Module):
    def __init__(self, inputs: int, outputs: int, architecture: Architecture) -> None:
        super().__init__()
        self.convs = nn.ModuleList(
            ModulatedConv(outputs if layer else inputs, outputs, architecture.style_width)
            for layer in range(architecture.layers_per_scale)
        )
        self.to_rgb = ToRgb(outputs, architecture.style_width)

    def forward(self, x: Tensor, style: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        for conv, noise_map in zip(self.convs, noise.split(1, dim=1), strict=True):
            x = conv(x, style, noise_map)
        return x, self.to_rgb(x, style)


class Generator(nn.Module):
    def __init__(self, size: int, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.sizes = scale_sizes(size)
        widths, style_width = scale_widths(size, architecture), architecture.style_width
        self.mapping = nn.ModuleList(
            Dense(style_width, style_width, speed=MAPPING_SPEED)
            for _ in range(architecture.mapping_layers)
        )
        self.start = nn.Parameter(torch.randn(1, widths[0], self.sizes[0], self.sizes[0]))
        self.scales = nn.ModuleList(
            Scale(widths[max(i - 1, 0)], widths[i], architecture) for i in range(len(widths))
        )
        self.spots = Spots(size, architecture) if architecture.spots else None

    def draw_styles(self, count: int, mixing: float = 0) -> Tensor:
        """Shaped (count, scales, width). A share `mixing` changes to a second w at some scale."""
        device, scales = self.start.device, len(self.sizes)
        w = torch.randn(2, count, 1, self.architecture.style_width, device=device)
        w = w * w.square().mean(dim=-1, keepdim=True).rsqrt()
        for layer in self.mapping:
            w = activate(layer(w))
        crossover = torch.randint(1, scales, (count, 1, 1), device=device)
        mixed = torch.rand(count, 1, 1, device=device) < mixing
        second = mixed & (torch.arange(scales, device=device)[:, None] >= crossover)
        return torch.where(second, w[1], w[0])

    def draw_noise(self, count: int) -> list[Tensor]:
        layers, device = self.architecture.layers_per_scale, self.start.device
        return [torch.randn(count, layers, size, size, device=device) for size in self.sizes]

    def forward(self, styles: Tensor, noise: list[Tensor]) -> Tensor:
        """Images shaped (count, 3, size, size), with black at −1 and white at 1."""
        x = self.start.expand(len(styles), -1, -1, -1).contiguous(memory_format=torch.channels_last)
        x, image = self.scales[0](x, styles[:, 0], noise[0])
        for i, size in enumerate(self.sizes[1:], start=1):
            x, detail = self.scales[i](x, styles[:, i], noise[i])
            image = functional.interpolate(image, size, mode="bilinear") + detail
        if self.spots:
            image = self.spots(image, styles[:, -1], noise[-1][:, -1:])
        # Real pixels are clipped too. Without this, a fundus's black border gives every fake away.
        return image.clamp(-1, 1)

    def save(self, path: Path) -> None:
        shape = self.architecture.model_dump(include=set(Architecture.model_fields))
        weights = {name: value.contiguous() for name, value in self.state_dict().items()}
        save_file(weights, path, {"shape": json.dumps({"size": self.sizes[-1], **shape})})

    @classmethod
    def load(cls, path: Path) -> Self:
        with safe_open(path, "pt") as file:
            shape = json.loads(file.metadata()["shape"])
        generator = cls(shape.pop("size"), Architecture(**shape))
        generator.load_state_dict(load_file(path))
        return generator.requires_grad_(False)
