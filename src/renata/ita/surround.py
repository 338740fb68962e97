"""What lies round the skin or the retina: black, a backdrop, or a flat fill of any colour."""

import numpy as np
from scipy import ndimage

BLACK_LEVEL = 12  # of 255: borders are dark, but compression leaves them above zero
_LEAST_SATURATION = 0.04  # of tissue: its chroma over L + 16, which is the same at any exposure
_LEAST_BACKDROP = 0.05  # of the lit pixels; less is a rim, or a speck at the edge
_LEAST_SUBJECT = 0.02  # of the picture; less is a caption, or a mole
_SAME_COLOUR, _OTHER_COLOUR, _CLEAR_EDGE = 3, 5, 12  # distances in CIELab
_FRINGE_PX = 2  # at an edge, resizing and compression mix the colours of both sides


def is_warm(lab: np.ndarray) -> np.ndarray:
    """Under any usual light, skin and retina lie between red and yellow."""
    lightness, a, b = np.moveaxis(lab, -1, 0)
    return (b > 0) & (a > -b / 4) & (np.hypot(a, b) > _LEAST_SATURATION * (lightness + 16))


def surround(rgb: np.ndarray, lab: np.ndarray, tissue: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The black or the backdrop, and then any fill. `tissue` says which pixels have its colours."""
    brightness = brightness_of(rgb)
    corner = np.median(brightness[[0, 0, -1, -1], [0, -1, 0, -1]])
    # Some cameras' black is up to twice the usual.
    dark = brightness <= (
        max(BLACK_LEVEL, corner + BLACK_LEVEL / 2) if corner <= 2 * BLACK_LEVEL else BLACK_LEVEL
    )
    warm = ndimage.grey_opening(tissue, 3)  # noise has them in specks
    outside = _reaching_the_edge(dark | ~warm)
    if _is_backdrop(lab, cold := outside & ~dark, ~outside):
        # Compression bleeds the tissue's warmth into it.
        tinted = np.linalg.norm(lab - np.median(lab[cold], axis=0), axis=-1) < _OTHER_COLOUR
        outside = _reaching_the_edge(outside | tinted)
    else:
        outside = _reaching_the_edge(dark)
    inner = without_fringe(~outside)
    fill = _flat_fill(lab, inner, warm)
    return outside, ~inner | fill if fill.any() else fill


def _is_backdrop(lab: np.ndarray, cold: np.ndarray, rest: np.ndarray) -> bool:
    """It reaches corners, unlike a retina's hazy rim. It is flat or ends at a clear edge, unlike
    skin that fades into a bluish light.
    """
    if cold.sum() < _LEAST_BACKDROP * (cold | rest).sum() or rest.mean() < _LEAST_SUBJECT:
        return False
    if cold[corners_of(cold | rest)].sum() < 2:
        return False
    edge = rest & ndimage.binary_dilation(cold)
    if not edge.any() or _is_flat(lab[cold]):
        return True
    steps = ndimage.morphological_gradient(lab, (2 * _FRINGE_PX + 1, 2 * _FRINGE_PX + 1, 1))[edge]
    return bool(np.median(np.linalg.norm(steps, axis=1)) > _CLEAR_EDGE)


def _flat_fill(lab: np.ndarray, area: np.ndarray, warm: np.ndarray) -> np.ndarray:
    """One flat colour in all four corners of the area, round tissue of another colour.

    Only its flatness tells a beige fill round skin from skin round a lesion.
    """
    nothing = np.zeros_like(area)
    if not area.any():
        return nothing
    corners = corners_of(area)
    distance = np.linalg.norm(lab - np.median(lab[corners], axis=(0, 1)), axis=-1)
    fill = area & _reaching_the_edge(~area | (distance < _SAME_COLOUR))
    rest = area & ~fill
    if not fill[corners].all() or rest.mean() < _LEAST_SUBJECT or not _is_flat(lab[fill]):
        return nothing
    is_tissue = np.median(distance[rest]) > _OTHER_COLOUR and warm[rest].mean() > 0.5
    return fill if is_tissue else nothing


def _is_flat(pixels: np.ndarray) -> bool:
    """Most have one colour exactly, as a program fills an area and no camera sees one."""
    return bool(np.median(np.abs(pixels - np.median(pixels, axis=0)).sum(axis=1)) < 0.01)


def _reaching_the_edge(chosen: np.ndarray) -> np.ndarray:
    return ndimage.binary_propagation(np.zeros_like(chosen), mask=chosen, border_value=1)


def corners_of(area: np.ndarray) -> tuple[np.ndarray, ...]:
    """Of the box round the area, as an index."""
    return np.ix_(*(np.flatnonzero(area.any(axis))[[0, -1]] for axis in (1, 0)))


def without_fringe(area: np.ndarray) -> np.ndarray:
    return ndimage.minimum_filter(area, 2 * _FRINGE_PX + 1)


def brightness_of(rgb: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])
