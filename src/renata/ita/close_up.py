"""Whether one face fills a picture, and where its eyes and mouth lie.

A network of 84,000 weights, made by benchmarks/train_close_up.py. It sees grey levels of zero mean
and unit spread, so that neither tone nor exposure decides whether a face is found.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from safetensors.numpy import load_file

WEIGHTS = Path(__file__).with_name("close_up.safetensors")
SIDE_PX = 48
CONVOLUTIONS = 4  # each 3 × 3 with a stride of 2
LEAST_SPREAD = 2  # grey levels; it keeps the grain of a blank wall faint
MIRRORED = [1, 0, 3, 2]  # left and right change places

_LEAST_PX = 24
_MOST_OBLONG = 1.5


def close_up(grey: Image.Image, least_log_odds: float = 2) -> np.ndarray | None:
    """The landmarks, as in faces.py, of an upright face that fills the picture."""
    if min(grey.size) < max(_LEAST_PX, max(grey.size) / _MOST_OBLONG):
        return None
    size = np.round(np.array(grey.size) * SIDE_PX / max(grey.size)).astype(int)
    margin = (SIDE_PX - size) // 2
    small = np.asarray(grey.resize(tuple(size), Image.Resampling.BILINEAR), np.float32)
    square = np.pad(small, np.c_[margin, SIDE_PX - size - margin][::-1], mode="edge")
    log_odds, landmarks = _seen_both_ways(square)
    return (landmarks * SIDE_PX - margin) / size if log_odds > least_log_odds else None


def _seen_both_ways(square: np.ndarray) -> tuple[float, np.ndarray]:
    plain, mirrored = _network(square), _network(square[:, ::-1])
    offsets = plain[1:].reshape(4, 2) + mirrored[1:].reshape(4, 2)[MIRRORED] * [-1, 1]
    return (plain[0] + mirrored[0]) / 2, 0.5 + offsets / 2


def _network(square: np.ndarray) -> np.ndarray:
    """The log odds of a close-up, then each landmark's offset from the centre."""
    weights = _weights()
    x = ((square - square.mean()) / (square.std() + LEAST_SPREAD))[None]
    for n in range(CONVOLUTIONS):
        windows = sliding_window_view(np.pad(x, ((0, 0), (1, 1), (1, 1))), (3, 3), (1, 2))
        x = np.tensordot(weights[f"{n}.weight"], windows[:, ::2, ::2], ((1, 2, 3), (0, 3, 4)))
        x = np.maximum(x + weights[f"{n}.bias"][:, None, None], 0)
    x = np.maximum(weights["hidden.weight"] @ x.ravel() + weights["hidden.bias"], 0)
    return weights["out.weight"] @ x + weights["out.bias"]


@cache
def _weights() -> dict[str, np.ndarray]:
    return {name: array.astype(np.float32) for name, array in load_file(WEIGHTS).items()}
