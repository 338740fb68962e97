"""Whatever a caller has set in torch, a model comes out the same, and the settings stay."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import torch
import toy

import renata
from renata.training import device
from renata.training.backbones import Embedder
from renata.training.method import NetworkModel

VISITS = renata.example_table().query("sex == 'male' or referred == 'no'")[:900]
INPUTS = VISITS[["age", "glucose", "bmi"]]


@contextmanager
def float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


SETTINGS = {
    "float64": float64,
    "no_grad": torch.no_grad,
    "inference_mode": torch.inference_mode,
    "autocast": lambda: torch.autocast("cpu", torch.bfloat16),
    "another device": lambda: torch.device("meta"),
}


def state():
    modes = torch.is_grad_enabled(), torch.is_inference_mode_enabled()
    new = torch.zeros(1)
    return *modes, torch.is_autocast_enabled("cpu"), new.dtype, new.device


def assert_alike_under_every_setting(work):
    expected = work()
    for name, setting in SETTINGS.items():
        with setting():
            before = state()
            np.testing.assert_array_equal(work(), expected, name)
            assert state() == before, name


@pytest.mark.parametrize("method", ["auto", "baseline"])
def test_a_classifier_is_fitted_saved_and_used(method, tmp_path):
    def scores():
        model = renata.FairClassifier(method, random_state=0)
        model.fit(INPUTS, VISITS["referred"], VISITS["sex"]).save(tmp_path / "model")
        figures = model.cells_["accuracy"]
        return np.append(renata.load(tmp_path / "model").predict_proba(INPUTS), figures)

    assert_alike_under_every_setting(scores)


def test_a_network_is_trained_in_mixed_precision(monkeypatch):
    monkeypatch.setattr(device, "has_fast_bfloat16", lambda _: True)

    def scores():
        task = toy.task("images", {"mixed_precision": True, "epochs": 1, "steps_per_epoch": 3})
        return NetworkModel.restore(task.baseline().state()).probabilities(task.validation)

    assert_alike_under_every_setting(scores)


def test_pictures_are_embedded(tmp_path):
    name, images = toy.save_backbone(tmp_path), toy.examples("images", 4).inputs()
    assert_alike_under_every_setting(lambda: Embedder(name, 32)(images))


PRECISION = """
import torch
from renata.training.device import full_float32

root = torch.backends
flags = root.cudnn.conv, root.cuda.matmul, root.mkldnn.conv, root.mkldnn.matmul

def followed():
    seen, own = [], root.fp32_precision
    for root.fp32_precision in ("ieee", "tf32", "none", own):
        seen.append([flag.fp32_precision for flag in flags])
    return seen

for change in (
    "pass",
    "root.fp32_precision = 'tf32'",
    "root.cudnn.fp32_precision = 'tf32'",
    "torch.set_float32_matmul_precision('medium')",
):
    exec(change)
    before = followed()
    with full_float32():
        assert {flag.fp32_precision for flag in flags} == {"ieee"}, change
    assert followed() == before, change
"""


def test_a_precision_flag_that_followed_its_parent_still_does():
    """In a process of its own, since torch can't put every flag back to how it started."""
    subprocess.run([sys.executable, "-c", PRECISION], check=True)
