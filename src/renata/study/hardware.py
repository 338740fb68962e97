"""Choosing and naming the device, and refusing to start on a CPU what would take it months."""

import os
import shutil
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

import torch

from renata.errors import InputError
from renata.training.device import best_device, gpu_fault, has_fast_bfloat16

ALLOW_CPU = "RENATA_ALLOW_CPU"
OLDEST_DRIVER, OLDEST_CARD = 580, 7.5  # for CUDA 13; 7.5 is Turing's compute capability
NEWEST_OLD_CARD = 9.0  # the builds for CUDA 12.6 end with Hopper


def wants_gpu(study: str, kind: str, needing: Collection[str]) -> bool:
    """Models of tables and features are small, and end sooner side by side on the cores."""
    return kind == "images" or study in needing


def choose_device(study: str, kind: str, needing: Collection[str]) -> str:
    """For the rest of this process and its workers. Returns a line that names it."""
    require_gpu(study, needing)
    is_wanted = wants_gpu(study, kind, needing)
    line = device_line() if is_wanted else "Device: the CPU. Tables and features need no GPU."
    if not is_wanted or best_device().type == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # or torch's optimisers would still start CUDA
    return line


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
    has_old_driver = float(driver.partition(".")[0]) < OLDEST_DRIVER
    found = f"torch {torch.__version__} can't use the {name}, with driver {driver}."
    if has_old_driver and float(capability) > NEWEST_OLD_CARD:
        return f"{found} Update the driver to {OLDEST_DRIVER} or later."
    build = "cu126" if has_old_driver or float(capability) < OLDEST_CARD else "cu130"
    if torch.__version__.endswith(build):
        return f"{found} Check the driver, and CUDA_VISIBLE_DEVICES. {gpu_fault()}".strip()
    pip = Path(sys.executable).with_name("pip")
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
