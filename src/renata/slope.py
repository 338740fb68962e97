"""The calibration slope: b in  logit p(outcome) = a + b · logit(score)."""

import numpy as np
from scipy.special import expit, logit

MOST_STEPS, EDGE = 50, 1e-6


def calibration_slope(
    scores: np.ndarray, outcomes: np.ndarray, weights: np.ndarray | float = 1
) -> tuple[float, np.ndarray]:
    """With how far each row moves it. NaN where the scores split the outcomes perfectly."""
    x, is_true = logit(scores.astype(float).clip(EDGE, 1 - EDGE)), outcomes.astype(bool)
    true, false = x[is_true], x[~is_true]
    if not (len(true) and len(false) and true.min() < false.max() and false.min() < true.max()):
        return np.nan, np.zeros(len(x))
    design, fitted = np.stack([np.ones(len(x)), x - x.mean()]), np.zeros(2)
    for _ in range(MOST_STEPS):  # Newton's method
        chances = expit(fitted @ design)
        curvature = (design * (weights * chances * (1 - chances))) @ design.T
        moves = np.linalg.inv(curvature) @ design * (weights * (is_true - chances))
        fitted += (step := moves.sum(axis=1))
        if np.abs(step).max() < 1e-7:
            return float(fitted[1]), moves[1]
    return np.nan, np.zeros(len(x))
