"""Layers with an equalised learning rate: weights are stored as N(0, 1) and scaled when used."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from renata.generative.stylegan.spec import Architecture, scale_sizes

SLOPE = 0.2
GAIN = math.sqrt(2)  # keeps the variance through a leaky ReLU


def scale_widths(size: int, architecture: Architecture) -> list[int]:
    doublings = reversed(range(len(scale_sizes(size))))
    return [min(architecture.channels << n, architecture.max_channels) for n in doublings]


def activate(x: Tensor) -> Tensor:
    return functional.leaky_relu(x, SLOPE, inplace=True)


def convolve_at(size: int, x: Tensor, weight: Tensor) -> Tensor:
    """A 3 × 3 convolution, after repeating each pixel 2 × 2 times if `size` is larger than x.

    The two fuse into a transposed 4 × 4 convolution, with less than half of the arithmetic.
    """
    if size == x.shape[-1]:
        return functional.conv2d(x, weight, padding=1)
    kernel = functional.pad(weight.transpose(0, 1).flip(2, 3), [1] * 4)
    kernel = kernel[:, :, 1:] + kernel[:, :, :-1]
    kernel = kernel[..., 1:] + kernel[..., :-1]
    return functional.conv_transpose2d(x, kernel, stride=2, padding=1)[..., :size, :size]


class Dense(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, gain: float = GAIN, bias: float = 0, speed: float = 1
    ) -> None:
        """`speed` multiplies this layer's learning rate."""
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) / speed)
        self.bias = nn.Parameter(torch.full([outputs], bias / speed))
        self.scale = gain * speed / math.sqrt(inputs)
        self.speed = speed

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight * self.scale, self.bias * self.speed)


class Conv(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs, kernel, kernel))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.scale = GAIN / math.sqrt(inputs * kernel**2)
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight * self.scale
        return activate(functional.conv2d(x, weight, self.bias, self.stride, padding=1))


class ModulatedConv(nn.Module):
    """w'_oik = s_i · w_oik / sqrt(Σ_ik (s_i · w_oik)²), then noise, bias and activation.

    Scaling the activations gives the same result as a kernel per image, in one plain convolution.
    The output has the size of the noise map: the input's, or about twice that.
    """

    def __init__(self, inputs: int, outputs: int, style_width: int) -> None:
        super().__init__()
        self.affine = Dense(style_width, inputs, gain=1, bias=1)
        self.weight = nn.Parameter(torch.randn(outputs, inputs, 3, 3))
        self.bias = nn.Parameter(torch.zeros(outputs, 1, 1))
        self.noise_strength = nn.Parameter(torch.zeros([]))

    def forward(self, x: Tensor, style: Tensor, noise: Tensor) -> Tensor:
        s = self.affine(style)
        norm = s.square() @ self.weight.square().sum(dim=(2, 3)).T
        demodulation = GAIN * (norm + 1e-8).rsqrt()
        x = convolve_at(noise.shape[-1], x * s[:, :, None, None], self.weight)
        x = torch.addcmul(self.bias.to(x.dtype), x, demodulation[:, :, None, None].to(x.dtype))
        return activate(x.add_((noise * self.noise_strength).to(x.dtype)))


class ToRgb(nn.Module):
    """A modulated 1 × 1 convolution, without demodulation."""

    def __init__(self, inputs: int, style_width: int) -> None:
        super().__init__()
        self.affine = Dense(style_width, inputs, gain=1, bias=1)
        self.weight = nn.Parameter(torch.randn(inputs, 3))
        self.bias = nn.Parameter(torch.zeros(3))
        # Small enough that the sum over scales starts inside the range of real pixels.
        self.scale = 0.25 / math.sqrt(inputs)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        kernels = self.affine(style)[:, :, None] * (self.weight * self.scale)
        pixels = x.permute(0, 2, 3, 1).flatten(1, 2) @ kernels + self.bias
        return pixels.unflatten(1, x.shape[2:]).permute(0, 3, 1, 2)
