"""The ordinary retina in a fundus photograph: no background, flare, optic disc or shadow."""

import numpy as np
from sklearn.svm import OneClassSVM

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
