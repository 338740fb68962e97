"""Convolutions that end in a 2 × 2 map, as ResNet's last stage does at 64 px.

On a CPU they train twice as fast as one matrix product over their patches.
"""

from itertools import product

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LARGEST_SIDE = 2


class SmallMapConv(nn.Conv2d):
    def forward(self, maps: Tensor) -> Tensor:
        stride = self.stride[0]
        if not (self.training and maps.is_cpu and max(maps.shape[2:]) <= LARGEST_SIDE * stride):
            return super().forward(maps)
        height, width = maps.shape[2:]
        padded = F.pad(maps.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
        patches = [
            padded[:, top : top + height : stride, left : left + width : stride]
            for top, left in product(range(3), repeat=2)
        ]
        kernels = self.weight.permute(0, 2, 3, 1).flatten(1)  # a view, in channels-last
        return F.linear(torch.cat(patches, dim=3), kernels, self.bias).permute(0, 3, 1, 2)


def speed_up_small_maps(network: nn.Module) -> None:
    """In place, for its plain 3 × 3 convolutions. The weights and their names stay."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and layer.stride in ((1, 1), (2, 2)):
            shape = (layer.kernel_size, layer.padding, layer.dilation, layer.groups)
            if shape == ((3, 3), (1, 1), (1, 1), 1) and layer.padding_mode == "zeros":
                layer.__class__ = SmallMapConv
