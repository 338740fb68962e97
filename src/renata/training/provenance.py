"""What a result was computed with."""

import platform
import subprocess
from importlib.metadata import version
from typing import Any

import torch

from renata.device import best_device, has_fast_bfloat16
from renata.training.recipe import Recipe

LIBRARIES = ("renata", "torch", "timm", "numpy", "pandas", "scikit-learn", "fairlearn")


def provenance(recipe: Recipe) -> dict[str, Any]:
    device = best_device()
    is_deep = recipe.kind == "images" or recipe.network == "mlp"
    is_mixed = is_deep and recipe.mixed_precision and has_fast_bfloat16(device)
    cpu = f"{platform.machine()} CPU with {torch.backends.cpu.get_cpu_capability()}"
    return {
        "commit": _commit(),
        "hardware": torch.cuda.get_device_name(device) if device.type == "cuda" else cpu,
        "threads": recipe.threads,
        "precision": "bfloat16 mixed" if is_mixed else "float32",
        "versions": {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
    }


def _commit() -> str:
    """HEAD, marked if the code differs from it."""
    commit = _git("rev-parse", "--short=10", "HEAD") or "none"
    return commit + ("+edits" if _git("status", "--porcelain", ":/src", ":/stages/*.py") else "")


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
