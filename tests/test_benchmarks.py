"""The benchmarks compare like with like. Nothing is timed here."""

import os
import shutil
import subprocess
import sys
import tomllib
from itertools import chain

import pytest
import torch
from packaging.requirements import Requirement

from benchmarks import gpu
from benchmarks.gan import grouped_forward
from benchmarks.measure import REPO, Result
from benchmarks.paper_size import projected_hours
from renata.generative.stylegan.networks import ModulatedConv, demodulations
from renata.study.params import parse


@pytest.mark.parametrize("size", [4, 8])
def test_the_grouped_convolution_is_the_same_layer(size):
    torch.manual_seed(0)
    layer = ModulatedConv(3, 5, 8)
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter)
    x, s, noise = torch.randn(2, 3, 4, 4), torch.randn(2, 3), torch.randn(2, 1, size, size)
    inputs = x, s, *demodulations([layer], [s]), noise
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
    # Two seeds, C1's two and the judge, at 16 images in 16 s. The GAN takes 32 in that time.
    assert line.startswith("eyes: classifiers 15.0 to 45.0 h") and "GAN 20.8 h" in line

    rotating = file.read_text().replace("[{label: ill, group: a}]", "each")
    file.write_text(rotating.replace("augment: {eyes: {}}", ""))
    # Two seeds in four folds, each with a second network for its forecast.
    assert "classifiers 48.0 to 144.0 h" in [*projected_hours(parse(file))][1]


def test_the_gpu_command_needs_only_what_it_names_and_no_installed_renata():
    project = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]
    listed = [*project["dependencies"], *chain(*project["optional-dependencies"].values())]
    brought_along = {"renata", "torch", "numpy", "scipy", "joblib", "threadpoolctl"}
    others = {Requirement(each).name for each in listed} - brought_along - {*gpu.NEEDED.values()}
    absent = [name.replace("-", "_") for name in others]
    assert {"dvc", "duckdb", "typer"} <= {*absent}
    script = f"""
import pathlib, sys
sys.modules |= dict.fromkeys({absent})
sys.path += ["tests"]
import benchmarks.paper_size, test_gpu, renata.versions
benchmarks.paper_size.parse(pathlib.Path("stages/paper/params.yaml"))
renata.versions.distributions = lambda name: []
assert [*renata.versions.library_versions()] == ["python"]
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=REPO).returncode == 0


def test_the_gpu_command_uses_the_python_that_is_there_and_installs_nothing(tmp_path):
    shutil.copy(REPO / "run", tmp_path)
    for name in ("src", "benchmarks", "requirements.lock"):
        (tmp_path / name).symlink_to(REPO / name)
    variables = os.environ | {"PYTHON": sys.executable, "PIP_NO_INDEX": "1"}
    ran = subprocess.run([tmp_path / "run", "gpu"], env=variables, capture_output=True, text=True)
    assert ran.stderr.startswith("error: there is no GPU to try")
    assert not (tmp_path / ".venv").exists()


def test_the_gpu_command_names_what_python_lacks(monkeypatch):
    monkeypatch.setattr(gpu, "find_spec", lambda name: name not in ("pydantic", "yaml"))
    with pytest.raises(SystemExit, match="lacks pyyaml, pydantic"):
        gpu.main()


def test_the_gpus_tests_run_before_a_projection_can_fail(monkeypatch):
    commands = []
    monkeypatch.setattr("renata.training.device.best_device", lambda: torch.device("cuda"))
    monkeypatch.setattr(subprocess, "call", commands.append)
    monkeypatch.setattr("benchmarks.paper_size.projected_hours", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        gpu.main()
    assert commands[0][-3:] == ["pytest", "--gpu", "tests/test_gpu.py"]


def test_a_missed_target_is_called_missed():
    assert "at least 2×: MISSED" in str(Result("work", "", 1.9, at_least=2))
    assert "at most 2×: met" in str(Result("work", "", 1.9, at_most=2))
