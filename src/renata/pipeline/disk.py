"""How much disk a study will take, and whether there is that much."""

import shutil
from pathlib import Path

import torch

from renata.errors import InputError
from renata.pipeline.params import Params
from renata.training.networks import build_classifier
from renata.training.recipe import Recipe

COPIES = 2  # DVC keeps each output in the workspace and in its cache


def image_bytes(images: int, size: int) -> int:
    return COPIES * images * size * size * 3


def model_bytes(params: Params, study: str) -> int:
    """Every setting and seed of every run keeps its weights."""
    per_seed = sum(
        len(run.settings()) * _weight_bytes(params.recipe_of(key))
        for key, run in params.runs_of(study).items()
    )
    return COPIES * params.studies[study].seeds * per_seed


def _weight_bytes(recipe: Recipe) -> int:
    if recipe.kind == "table":
        return 0  # kilobytes
    with torch.device("meta"):
        network = build_classifier(recipe.model_copy(update={"pretrained": False}), ())
    return sum(tensor.nbytes for tensor in network.state_dict().values())


def require_space(folder: Path, needs: dict[str, int], fix: str) -> None:
    """Print what will be written under the folder, and stop if it won't fit."""
    folder = folder.absolute()
    free = shutil.disk_usage(next(p for p in [folder, *folder.parents] if p.exists())).free
    total = sum(needs.values())
    parts = ", ".join(f"{what} {_readable(size)}" for what, size in needs.items() if size)
    if total > free:
        raise InputError(
            f"{folder} needs {_readable(total)} ({parts}) and has {_readable(free)} free. "
            f"Make room, or {fix}"
        )
    if total:
        print(f"Disk: about {_readable(total)} ({parts}), of {_readable(free)} free")


def _readable(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
