import copy

import pytest
import torch
from torch import nn

from renata.training.networks import SmallMapConv, speed_up_small_maps


@pytest.mark.parametrize(("stride", "shape"), [(1, (2, 2)), (1, (1, 2)), (2, (4, 4)), (2, (3, 4))])
def test_a_small_map_convolution_is_a_convolution(stride, shape, monkeypatch):
    plain = nn.Conv2d(4, 6, 3, stride, padding=1)
    fast, maps = copy.deepcopy(plain), torch.randn(5, 4, *shape, requires_grad=True)
    speed_up_small_maps(fast)

    def outputs_and_gradients(layer):
        outputs = layer(maps)
        return outputs, *torch.autograd.grad(outputs.square().sum(), [maps, layer.weight])

    expected = outputs_and_gradients(plain)
    monkeypatch.delattr(nn.Conv2d, "_conv_forward")
    torch.testing.assert_close(outputs_and_gradients(fast), expected)


@pytest.mark.parametrize("change", [{"groups": 2}, {"dilation": 2}, {"padding_mode": "reflect"}])
def test_other_convolutions_are_left_alone(change):
    layer = nn.Conv2d(4, 6, 3, padding=1, **change)
    speed_up_small_maps(layer)
    assert not isinstance(layer, SmallMapConv)
