"""Where ITA is measured: the skin of a face, or the background of a retina."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.svm import OneClassSVM

from renata.ita.spec import Alignment

LANDMARKS = ("lefteye", "righteye", "leftmouth", "rightmouth")

# Each landmark's usual x and y, as fractions of the picture.
TEMPLATES: dict[Alignment, np.ndarray] = {
    "fairface": np.array([[0.32, 0.30], [0.68, 0.30], [0.34, 0.70], [0.66, 0.70]]),
    "celeba": np.array([[46, 54], [82, 54], [48, 95], [80, 95]]) / 128,
}
UNCROPPED_CELEBA = np.array([[71, 111], [107, 111], [73, 152], [105, 152]]) / [178, 218]

# Ellipses (x, y, half-width, half-height) in the face's own frame, where the eyes lie at
# (±0.5, 0) and the mouth at (0, 1).
_REGIONS = {
    "forehead": (0, -0.42, 0.65, 0.28),
    "left cheek": (-0.47, 0.7, 0.36, 0.46),
    "right cheek": (0.47, 0.7, 0.36, 0.46),
    "chin": (0, 1.4, 0.55, 0.25),
}
_MIDDLE = (0, 0.55, 0.55, 0.35)  # nose and inner cheeks: seldom under hair, beard or glasses

_CHROMA_TOLERANCE = 10  # distance in the a, b plane
_LEAST_LIGHTNESS = 0.55  # of the middle's L + 16, which scales with exposure
_LEAST_SKIN = 0.2  # of a region; with less, what passes is mostly stray pixels
_BLUR = 2 / 41  # OpenCV's 11 px kernel has σ = 2, and CelebA's mouth is 41 px below its eyes


@dataclass(frozen=True)
class Face:
    regions: list[np.ndarray]  # the skin of each region that shows enough of it
    blur_px: float

    def average(self, ita: np.ndarray) -> float:
        """The mean over regions of the median of blurred ITA. Only skin enters the blur."""
        usable = np.any(self.regions, axis=0) & ~np.isnan(ita)
        total = gaussian_filter(np.where(usable, ita, 0), self.blur_px)
        weight = gaussian_filter(usable.astype(ita.dtype), self.blur_px)
        parts = [region & usable for region in self.regions]
        return float(np.mean([np.median(total[p] / weight[p]) for p in parts if p.any()]))


def find_face(lab: np.ndarray, landmarks: np.ndarray) -> Face | None:
    """None when no skin shows at the landmarks: rows of x, y fractions, ordered as LANDMARKS."""
    height, width = lab.shape[:2]
    points = landmarks * [width, height]
    origin = points[:2].mean(axis=0)
    axes = np.array([points[1] - points[0], points[2:].mean(axis=0) - origin])
    if abs(np.linalg.det(axes)) < 1:
        return None
    pixels = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1) + 0.5
    frame = (pixels - origin) @ np.linalg.inv(axes)
    middle = _inside(frame, _MIDDLE)
    if not middle.any():
        return None
    skin = _skin(lab, np.median(lab[middle], axis=0))
    areas = [_inside(frame, ellipse) for ellipse in _REGIONS.values()]
    regions = [area & skin for area in areas if (area & skin).sum() > _LEAST_SKIN * area.sum()]
    return Face(regions, _BLUR * float(np.linalg.norm(axes[1]))) if regions else None


def _inside(frame: np.ndarray, ellipse: tuple[float, float, float, float]) -> np.ndarray:
    x, y, half_width, half_height = ellipse
    return ((frame[..., 0] - x) / half_width) ** 2 + ((frame[..., 1] - y) / half_height) ** 2 <= 1


def _skin(lab: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Pixels coloured like the face's own middle. A fixed colour range would lose dark skin."""
    chroma_distance = np.hypot(lab[..., 1] - reference[1], lab[..., 2] - reference[2])
    bright_enough = lab[..., 0] + 16 > _LEAST_LIGHTNESS * (reference[0] + 16)
    return (chroma_distance < _CHROMA_TOLERANCE) & bright_enough


NU = 0.8  # the share of the field that the SVM rejects, as in the paper
_BINS = 128
_BLACK = 12  # of 255: borders are dark, but compression leaves them above zero


def fundus_mask(rgb: np.ndarray, lab: np.ndarray) -> np.ndarray:
    mask = field_of_view(rgb)
    if mask.any():
        mask[mask] = typical(lab[mask][:, 0])
    return mask


def field_of_view(rgb: np.ndarray) -> np.ndarray:
    """The lit pixels. The threshold follows them alone, so the border's size cannot move it."""
    brightness = np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])
    lit = brightness > _BLACK
    return lit & (brightness > 0.2 * np.median(brightness[lit])) if lit.any() else lit


def typical(lightness: np.ndarray) -> np.ndarray:
    """The inliers of a one-class SVM with an RBF kernel and γ = 1 / variance.

    The input has one dimension, so a weighted histogram stands in for the pixels.
    """
    lightness = lightness.astype(np.float64)
    if np.ptp(lightness) == 0:
        return np.ones(len(lightness), bool)
    counts, edges = np.histogram(lightness, _BINS)
    centres = (edges[:-1] + edges[1:]) / 2
    # scikit-learn's own choice of γ would ignore the weights.
    svm = OneClassSVM(nu=NU, gamma=1 / lightness.var())
    svm.fit(centres[counts > 0, None], sample_weight=counts[counts > 0])
    score = np.interp(lightness, centres, svm.decision_function(centres[:, None]))
    # The SVM's offset falls on a bin. On pixels it falls where a share ν of them scores lower.
    return score >= np.quantile(score, NU)
