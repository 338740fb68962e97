"""The ITA of one picture, or the reason why it has none."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from skimage.color import rgb2lab

from renata.ita.colour import SCALES, Scale, pixel_ita
from renata.ita.face import TEMPLATES, UNCROPPED_CELEBA, find_face
from renata.ita.fundus import fundus_mask
from renata.ita.spec import PictureKind

NO_SKIN = "no skin found at the forehead, cheeks or chin"
BLACK = "black, or too dark to show a colour"
GREY = "greyscale, or too pale to show a colour"
BLUE = "b ≤ 0 in most pixels: the colour is bluish"

_SAMPLED_SIDE = 256  # a larger picture is sampled on a grid with at least this many points a side


@dataclass(frozen=True)
class Measurement:
    ita: dict[Scale, float]  # degrees, higher is lighter; NaN when undefined
    reason: dict[Scale, str]  # why it is undefined, or ""
    left_out: dict[Scale, float]  # the share of the mask that was dropped because b ≤ 0
    mask: np.ndarray  # over the sampled grid, which is every pixel of a picture under 512 px


def measure_ita(
    rgb: np.ndarray, kind: PictureKind, landmarks: np.ndarray | None = None
) -> Measurement:
    """Measure uint8 sRGB, shaped (height, width, 3), on both scales.

    `landmarks` holds a face's left eye, right eye and left and right mouth corners as rows of x, y
    fractions. Without it, the face is taken to be aligned as CelebA's are if the picture has their
    proportions, and otherwise as FairFace's are.
    """
    if kind == "face" and landmarks is None:
        is_celeba = abs(rgb.shape[1] / rgb.shape[0] - 178 / 218) < 0.01
        landmarks = UNCROPPED_CELEBA if is_celeba else TEMPLATES["fairface"]
    rgb = sampled(rgb)
    lab = rgb2lab(rgb.astype(np.float32) / 255)
    if kind == "face" and landmarks is not None:
        if face := find_face(lab, landmarks):
            return _measure(lab, np.any(face.regions, axis=0), face.average)
        return _undefined(np.zeros(lab.shape[:2], bool), NO_SKIN)
    mask = fundus_mask(rgb, lab) if kind == "fundus" else np.ones(lab.shape[:2], bool)
    return _measure(lab, mask, lambda ita: float(np.nanmean(ita[mask], dtype=np.float64)))


def sampled(rgb: np.ndarray) -> np.ndarray:
    """Every nth pixel. Resizing would mix the background into the colours at the edge."""
    step = max(min(rgb.shape[:2]) // _SAMPLED_SIDE, 1)
    return rgb[::step, ::step]


def _measure(
    lab: np.ndarray, mask: np.ndarray, average: Callable[[np.ndarray], float]
) -> Measurement:
    # `lab8` has a value for black and for grey, but not one that says anything about pigment.
    lightness, a, b = lab[mask].T
    if not mask.any() or np.median(lightness) < 2:
        return _undefined(mask, BLACK)
    if np.median(np.hypot(a, b)) < 1:
        return _undefined(mask, GREY)
    angles = {scale: pixel_ita(lab, scale) for scale in SCALES}
    left_out = {scale: float(np.isnan(angles[scale][mask]).mean()) for scale in SCALES}
    reason = {scale: BLUE if left_out[scale] > 0.5 else "" for scale in SCALES}
    ita = {scale: np.nan if reason[scale] else average(angles[scale]) for scale in SCALES}
    return Measurement(ita, reason, left_out, mask)


def _undefined(mask: np.ndarray, reason: str) -> Measurement:
    nothing = dict.fromkeys(SCALES, np.nan)
    return Measurement(nothing, dict.fromkeys(SCALES, reason), nothing, mask)
