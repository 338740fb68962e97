"""The benchmarks compare like with like. Nothing is timed here."""

import subprocess
import sys

import pytest
import torch

from benchmarks.gan import grouped_forward
from benchmarks.measure import REPO, Result
from benchmarks.paper_size import projected_hours
from renata.generative.stylegan.networks import ModulatedConv
from renata.study.params import parse


@pytest.mark.parametrize("size", [4, 8])
def test_the_grouped_convolution_is_the_same_layer(size):
    torch.manual_seed(0)
    layer = ModulatedConv(3, 5, 8)
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter)
    inputs = torch.randn(2, 3, 4, 4), torch.randn(2, 8), torch.randn(2, 1, size, size)
    torch.testing.assert_close(grouped_forward(layer, *inputs), layer(*inputs), atol=1e-4, rtol=0)


def test_hours_are_projected_from_the_steps_of_a_studys_own_networks(tmp_path, monkeypatch):
    (file := tmp_path / "params.yaml").write_text("""
datasets: {phantom: {reader: phantom, size: 32}}
studies:
  eyes:
    {dataset: phantom, preset: tiny, seeds: 2, split: {train_rows: 3600}, methods: {baseline: {}},
     label: {column: lesions, cutoff: 1, names: [well, ill]}, exclude: [{label: ill, group: a}],
     protected: {column: pigment, quantile: 0.5, names: [a, b]}}
augment: {eyes: {}}
presets:
  tiny:
    train: {network: small_cnn, batch_size: 2, epochs: 9, patience: 2}
    gan: {batch: 2, channels: 2}
runner: {needs_gpu: [eyes]}
""")
    monkeypatch.setattr("benchmarks.paper_size.ROUNDS", 2)
    monkeypatch.setattr("benchmarks.paper_size.seconds", lambda work: [work(), 16][1])
    _, line = projected_hours(parse(file))
    # Two seeds, C1 and the judge, at 16 images in 16 s. The GAN takes 32 in that time.
    assert line.startswith("eyes: classifiers 12.0 to 36.0 h") and "GAN 20.8 h" in line


def test_the_gpu_command_needs_no_dvc():
    without_dvc = "import sys; sys.modules['dvc'] = None; sys.path += ['tests']"
    script = f"{without_dvc}; import benchmarks.paper_size, test_gpu"
    assert subprocess.run([sys.executable, "-c", script], cwd=REPO).returncode == 0


def test_a_missed_target_is_called_missed():
    assert "at least 2×: MISSED" in str(Result("work", "", 1.9, at_least=2))
    assert "at most 2×: met" in str(Result("work", "", 1.9, at_most=2))
