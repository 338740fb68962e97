"""The benchmarks compare like with like. Nothing is timed here."""

import pytest
import torch

from benchmarks.gan import grouped_forward
from benchmarks.measure import Result
from renata.generative.stylegan.networks import ModulatedConv


@pytest.mark.parametrize("size", [4, 8])
def test_the_grouped_convolution_is_the_same_layer(size):
    torch.manual_seed(0)
    layer = ModulatedConv(3, 5, 8)
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter)
    inputs = torch.randn(2, 3, 4, 4), torch.randn(2, 8), torch.randn(2, 1, size, size)
    torch.testing.assert_close(grouped_forward(layer, *inputs), layer(*inputs), atol=1e-4, rtol=0)


def test_a_missed_target_is_called_missed():
    assert "at least 2×: MISSED" in str(Result("work", "", 1.9, at_least=2))
    assert "at most 2×: met" in str(Result("work", "", 1.9, at_most=2))
