import pytest
import torch

from renata.errors import InputError
from renata.study.hardware import ALLOW_CPU, device_line, require_gpu, why_no_gpu
from renata.training.device import best_device


@pytest.fixture
def card(tmp_path, monkeypatch):
    """Puts a stand-in for nvidia-smi on the path."""

    def installed(answer):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{answer}'\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    return installed


@pytest.mark.parametrize(
    ("answer", "ours", "advice"),
    [
        ("NVIDIA A100, 535.104.05, 8.0", "2.14.1+cu130", "whl/cu126"),
        ("Tesla V100, 580.65.06, 7.0", "2.14.1+cu130", "whl/cu126"),
        ("NVIDIA H100, 580.65.06, 9.0", "2.14.1+cpu", "whl/cu130"),
        ("NVIDIA H100, 580.65.06, 9.0", "2.14.1+cu130", "CUDA_VISIBLE_DEVICES."),
    ],
)
def test_an_unusable_card_gets_the_right_wheel(card, monkeypatch, answer, ours, advice):
    card(answer)
    monkeypatch.setattr(torch, "__version__", ours)
    assert answer.partition(",")[0] in why_no_gpu() and why_no_gpu().endswith(advice)


def test_a_card_too_old_for_this_torch_is_not_used(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "sm_120"])
    for capability, expected in {(7, 0): "cpu", (7, 5): "cuda", (10, 0): "cuda"}.items():
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda c=capability: c)
        assert best_device().type == expected


def test_a_study_that_needs_a_gpu_takes_the_cpu_only_if_asked(card, monkeypatch):
    monkeypatch.delenv(ALLOW_CPU, raising=False)
    assert device_line().startswith("Device: the CPU")
    require_gpu("small", ["large"])
    with pytest.raises(InputError, match=r"large needs a GPU\. No NVIDIA GPU was found"):
        require_gpu("large", ["large"])
    monkeypatch.setenv(ALLOW_CPU, "1")
    require_gpu("large", ["large"])
