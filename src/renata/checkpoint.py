"""Work in progress, kept so that a killed stage goes on where it was.

DVC deletes a stage's outputs before it starts, so checkpoints lie outside them, under a name made
from everything that the work depends on.
"""

import hashlib
import io
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from renata.device import best_device
from renata.errors import InputError
from renata.stage import loaded_code

CHECKPOINTS = Path("data/checkpoints")


def fingerprint(settings: object, arrays: Iterable[np.ndarray]) -> str:
    """Of the settings, the data and the code, so that only the same work finds a checkpoint."""
    digest = hashlib.sha256(repr((settings, torch.__version__, best_device().type)).encode())
    for file in loaded_code():
        digest.update(file.read_bytes())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


class Checkpoint:
    """One file of tensors and plain values. With no path, nothing is kept."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._interval = float(os.environ.get("RENATA_CHECKPOINT_SECONDS", 120))
        self._last = time.monotonic()

    def is_due(self) -> bool:
        return self.path is not None and time.monotonic() - self._last >= self._interval

    def save(self, state: dict[str, Any]) -> None:
        assert self.path
        content = io.BytesIO()
        torch.save(state, content)
        write_whole(self.path, content.getvalue())
        self._last = time.monotonic()

    def load(self) -> dict[str, Any] | None:
        if not (self.path and self.path.exists()):
            return None
        print(f"Resuming from {self.path}", flush=True)
        return torch.load(self.path, map_location="cpu", weights_only=True)


def write_whole(path: Path, content: bytes) -> None:
    """The file is replaced only once all of the new one is on the disk."""
    partial = path.with_suffix(".partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise InputError(
            f"cannot write {path}: {error.strerror}. What was saved before is whole: "
            "fix this, and run the stage again to go on from there."
        ) from None


def torch_random_state(device: torch.device) -> list[torch.Tensor]:
    on_gpu = [torch.cuda.get_rng_state(device)] if device.type == "cuda" else []
    return [torch.get_rng_state(), *on_gpu]


def restore_torch_random_state(state: list[torch.Tensor], device: torch.device) -> None:
    torch.set_rng_state(state[0])
    if device.type == "cuda":
        torch.cuda.set_rng_state(state[1], device)
