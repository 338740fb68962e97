"""The whole state of a training in one file, so that an interrupted one goes on where it was."""

import hashlib
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from renata.generative.stylegan.game import Game
from renata.generative.stylegan.spec import Gan


def fingerprint(images: np.ndarray, rows: np.ndarray, spec: Gan) -> str:
    """Of the pixels, settings and code: a checkpoint is only used by the training that wrote it."""
    digest = hashlib.sha256(spec.model_dump_json().encode())
    for module in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(module.read_bytes())
    for row in rows:
        digest.update(images[row].tobytes())
    return digest.hexdigest()[:16]


def save_checkpoint(game: Game, curve: list[float], path: Path) -> None:
    tensors = {f"game/{name}": value for name, value in game.state_dict().items()}
    for player, optimiser in game.optimisers.items():
        for index, moments in optimiser.state_dict()["state"].items():
            tensors |= {f"{player}/{index}/{name}": value for name, value in moments.items()}
    tensors["curve"] = torch.tensor(curve, dtype=torch.float64)
    partial = path.with_suffix(".partial")
    save_file({name: value.contiguous() for name, value in tensors.items()}, partial)
    partial.replace(path)


def load_checkpoint(game: Game, path: Path) -> list[float]:
    """Restore `game`, and return the distance at each snapshot so far."""
    tensors = load_file(path)

    def under(prefix: str) -> dict[str, torch.Tensor]:
        return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

    game.load_state_dict(under("game/"))
    for player, optimiser in game.optimisers.items():
        saved = optimiser.state_dict()
        saved["state"] = {i: under(f"{player}/{i}/") for i in saved["param_groups"][0]["params"]}
        optimiser.load_state_dict(saved)
    return tensors["curve"].tolist()
