"""The individual typology angle of single pixels, on both colour scales."""

from typing import Literal

import numpy as np

Scale = Literal["cielab", "lab8"]
SCALES: tuple[Scale, ...] = ("cielab", "lab8")

# Below this, b rounds to zero in 8 bits. Pure grey comes out of the conversion just above 0.
_LEAST_B = 0.5


def pixel_ita(lab: np.ndarray, scale: Scale) -> np.ndarray:
    """ITA = arctan((L − 50) / b) in degrees. NaN where b ≤ 0, as the angle changes sign there.

    `lab8` puts OpenCV's 8-bit values, L × 2.55 and b + 128, into the same formula.
    """
    lightness, b = lab[..., 0], lab[..., 2]
    if scale == "lab8":
        lightness, b = lightness * 2.55, b + 128
    return np.where(b >= _LEAST_B, np.degrees(np.arctan2(lightness - 50, b)), np.nan)
