"""The clear skin of a patch: the colour that prevails towards its edge.

A lesion is photographed with skin round it. So place tells them apart, and colour does not: a
lesion may be darker, lighter or redder, on skin of any tone.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from renata.ita.surround import corners_of, is_warm, surround, without_fringe

_SAMPLE, _CANDIDATES = 2000, 100  # pixels that the prevailing colour is chosen by, and from
_CORE = 0.35  # the share of the weight whose spread sets the tolerance
_CORES_WIDE = 2.7  # the tolerance; for Gaussian grain it is 3.5 σ
_LEAST_TOLERANCE, _MOST_TOLERANCE = 2.0, 15.0  # distances in CIELab
_REFITS = 6
_RIDGE = (0, 3e-3, 3e-3, 1e-4)  # for a colour that lies in only one part of the picture
_LEAST_SKIN = 0.1  # of the patch
_AS_LARGE, _AS_OUTLYING = 0.8, 0.6  # a second colour's area and weight, as shares of the first's
_RINGS = 20
_DIM, _FULLY_LIT = 0.75, 0.85  # shares of the brightest ring's light
_DARKEST_SKIN = 10  # L
_CLEAR_EDGE = 10  # a distance in CIELab, from one pixel to the next but one


@dataclass(frozen=True)
class _Colour:
    """It may change as light does: evenly across the picture, and fading towards its rim."""

    shading: np.ndarray  # from a place, which is (1, y, x, r²), to L, a and b
    tolerance: float

    def distance(self, pixels: np.ndarray, places: np.ndarray) -> np.ndarray:
        return np.linalg.norm(pixels - places @ self.shading, axis=-1)

    def matches(self, pixels: np.ndarray, places: np.ndarray) -> np.ndarray:
        return self.distance(pixels, places) <= self.tolerance


def patch_skin(rgb: np.ndarray, lab: np.ndarray) -> np.ndarray | None:
    """None where too little shows. The mask is empty where all is surround."""
    area = _area(rgb, lab)
    if not area.any():
        return area
    smooth, places = _median_of_neighbours(lab), _places(area)
    colour = _skin_colour(smooth, places, area)
    if colour is None:
        return None
    skin = area & colour.matches(smooth, places)
    if not skin.any():
        return None
    # The median hides a fine hair, so each pixel must pass as it is, allowing for grain.
    grain = np.median(np.linalg.norm(lab[skin] - smooth[skin], axis=-1))
    skin &= colour.distance(lab, places) <= colour.tolerance + 2 * grain
    return skin if skin.sum() >= _LEAST_SKIN * area.sum() else None


def _places(area: np.ndarray) -> np.ndarray:
    """From the middle of the area, in shares of its height and width."""
    grid = np.mgrid[: area.shape[0], : area.shape[1]]
    y, x = ((i - i[area].mean()) / (np.ptp(i[area]) + 1) for i in grid)
    return np.stack([np.ones_like(y), y, x, y**2 + x**2], axis=-1)


def _area(rgb: np.ndarray, lab: np.ndarray) -> np.ndarray:
    _, a, b = np.moveaxis(lab, -1, 0)
    pink = (a > 2) & (b > -1.5 * a)  # as pale skin is under a dermatoscope's bluish light
    backdrop, fill = surround(rgb, lab, is_warm(lab) | pink)
    if fill.any() and not _is_photograph(rgb, lab, ~fill):
        fill[:] = False
    area = ~backdrop & ~fill
    if (inner := without_fringe(area)).any():
        return inner & ~_vignette(lab[..., 0], inner)
    return area


def _vignette(lightness: np.ndarray, area: np.ndarray) -> np.ndarray:
    """A dermatoscope's dim rim. Unlike dark skin, it goes on fading to the end, or is black."""
    y, x = np.mgrid[: area.shape[0], : area.shape[1]]
    radius = np.hypot(y - y[area].mean(), x - x[area].mean())
    ring = np.minimum(_RINGS * radius / (radius[area].max() + 1), _RINGS - 1).astype(int)
    outer = area & (ring >= _RINGS // 2)
    if len(rings := np.unique(ring[outer])) < 3:
        return np.zeros_like(area)
    profile = np.array([np.median(lightness[outer & (ring == n)]) for n in rings])
    light = (profile + 16) / (profile.max() + 16)  # L + 16 scales with exposure
    if light[-1] > _DIM or (profile[-1] > _DARKEST_SKIN and light[-1] > 0.93 * light[-3]):
        return np.zeros_like(area)
    return ring > rings[light > _FULLY_LIT].max()


def _is_photograph(rgb: np.ndarray, lab: np.ndarray, subject: np.ndarray) -> bool:
    """Solid, of many colours and cut out sharply, unlike marks that are drawn on flat skin."""
    inner = without_fringe(subject)
    if inner.sum() < subject.sum() / 2:
        return False
    counts = np.unique(rgb[inner] @ [1 << 16, 1 << 8, 1], return_counts=True)[1]
    steps = ndimage.morphological_gradient(lab, (3, 3, 1))[subject & ~inner]
    is_sharp = np.quantile(np.linalg.norm(steps, axis=1), 0.9) > _CLEAR_EDGE
    return bool(is_sharp and np.sort(counts)[-3:].sum() < counts.sum() / 2)


def _median_of_neighbours(lab: np.ndarray) -> np.ndarray:
    """Of three along each axis in turn, which is many times faster than a median of nine."""
    for _ in range(2):
        padded = np.pad(lab, ((1, 1), (0, 0), (0, 0)), mode="edge")
        before, after = padded[:-2], padded[2:]
        lab = np.clip(lab, np.minimum(before, after), np.maximum(before, after)).swapaxes(0, 1)
    return lab


def _skin_colour(smooth: np.ndarray, places: np.ndarray, area: np.ndarray) -> _Colour | None:
    """None if two colours have an equal claim."""
    chosen = np.random.default_rng(0).choice(area.sum(), min(_SAMPLE, area.sum()), replace=False)
    pixels, at = smooth[area][chosen], places[area][chosen]
    weights = at[:, 3] ** 2 + 1e-9
    first = _prevailing(pixels, at, weights)
    own = first.matches(pixels, at)
    if own.all():
        return first
    second = _prevailing(pixels[~own], at[~own], weights[~own])
    other = second.matches(pixels, at) & ~own
    apart = first.distance(pixels[other], at[other]) > first.tolerance + second.tolerance
    if apart.sum() <= other.sum() / 2:
        return first  # the same skin, in other light
    for colour, matching in ((first, own), (second, other)):
        if area[corners_of(area)].all() and _fills_the_corners(matching, at):
            return colour
    as_large = other.sum() > _AS_LARGE * own.sum()
    return None if as_large and weights[other].sum() > _AS_OUTLYING * weights[own].sum() else first


def _fills_the_corners(matching: np.ndarray, places: np.ndarray) -> bool:
    """As skin does round a lesion that all but fills the picture."""
    reach = places[:, 1:3] @ [[1, 1, -1, -1], [1, -1, 1, -1]]
    outermost = reach >= np.quantile(reach, 0.995, axis=0)
    return all(matching[corner].mean() > 0.5 for corner in outermost.T)


def _prevailing(pixels: np.ndarray, places: np.ndarray, weights: np.ndarray) -> _Colour:
    """The tightest cluster of colours, with a tolerance that follows its spread."""
    distances = cdist(pixels[:_CANDIDATES], pixels)
    cores = np.quantile(distances, _CORE, axis=1, weights=weights, method="inverted_cdf")
    tolerance = float(np.clip(_CORES_WIDE * cores.min(), _LEAST_TOLERANCE, _MOST_TOLERANCE))
    near = distances[cores.argmin()] <= tolerance
    for _ in range(_REFITS):
        colour = _Colour(_shading(pixels, places, weights * near), tolerance)
        near = colour.matches(pixels, places)
    return colour


def _shading(pixels: np.ndarray, places: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """By ridge regression. A middle that is darker than the rim is no work of the light."""
    weighted = places.T * weights
    left, right = weighted @ places + np.diag(_RIDGE) * weights.sum(), weighted @ pixels
    shading = np.linalg.lstsq(left, right)[0]
    if shading[3, 0] > 0:
        shading[:3], shading[3] = np.linalg.lstsq(left[:3, :3], right[:3])[0], 0
    return shading
