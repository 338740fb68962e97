"""Naming the device, and refusing to start on a CPU what would take it months."""

import os
import shutil
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

import torch

from renata.errors import InputError
from renata.training.device import best_device, has_fast_bfloat16

ALLOW_CPU = "RENATA_ALLOW_CPU"
OLDEST_DRIVER, OLDEST_CARD = 580, 7.5  # for CUDA 13; 7.5 is Turing's compute capability


def device_line() -> str:
    device = best_device()
    precision = "with" if has_fast_bfloat16(device) else "without"
    if device.type == "cuda":
        return f"Device: {torch.cuda.get_device_name()}, {precision} bfloat16."
    return f"Device: the CPU, {precision} bfloat16. {why_no_gpu()}"


def require_gpu(study: str, needing: Collection[str]) -> None:
    if study in needing and best_device().type == "cpu" and os.environ.get(ALLOW_CPU) != "1":
        raise InputError(
            f"{study} needs a GPU. {why_no_gpu()}\nFor a cluster, add `--ray HOST:PORT`. To go on "
            f"with the CPU, add `--cpu`, or set {ALLOW_CPU}=1 for DVC."
        )


def why_no_gpu() -> str:
    if not (card := _first_card()):
        return "No NVIDIA GPU was found."
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return "CUDA_VISIBLE_DEVICES hides every GPU."
    name, driver, capability = card
    is_old = float(driver.partition(".")[0]) < OLDEST_DRIVER or float(capability) < OLDEST_CARD
    build, pip = "cu126" if is_old else "cu130", Path(sys.executable).with_name("pip")
    found = f"torch {torch.__version__} can't use the {name}, with driver {driver}."
    if torch.__version__.endswith(build):
        return f"{found} Check the driver, and CUDA_VISIBLE_DEVICES."
    return (
        f"{found} Install the build that can: {pip} install --force-reinstall "
        f"torch=={torch.__version__.partition('+')[0]} torchvision "
        f"--index-url https://download.pytorch.org/whl/{build}"
    )


def _first_card() -> list[str] | None:
    """Its name, driver and compute capability, which torch can't give when it can't use it."""
    if not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True)
    return None if answer.returncode else answer.stdout.partition("\n")[0].rsplit(", ", 2)
