"""A forecast of a model's accuracy in a cell that training lacks, from no row of that cell.

    accuracy(z) ≈ Σ_i r(x_i, z) · [decision_i = the label of z] / Σ_i r(x_i, z)

The sums run over other cells' held-out rows, and r is the additive model's density ratio.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from renata.evaluation.intervals import TAIL, Figure, seed_margin

FEWEST_ROWS = 20  # effective ones: (Σ r)² / Σ r²
OWN_ERROR = 0.075  # a forecast's standard deviation beyond sampling: docs/missing-cells.md
MEASURED_WITHIN = 0.1
Z = ndtri(1 - TAIL)


def forecast(weights: Sequence[np.ndarray], hits: Sequence[np.ndarray]) -> Figure:
    """For each seed, the stand-ins' weights, and whether each was given the cell's label."""
    if not weights:
        reason = "the cells that training has don't link every label and group"
        return Figure(math.nan, math.nan, math.nan, reason)
    rows = float(np.mean([each.sum() ** 2 / (each**2).sum() for each in weights]))
    if rows < FEWEST_ROWS:
        reason = f"the weight rests on about {rows:.0f} rows, and a forecast needs {FEWEST_ROWS}"
        return Figure(math.nan, math.nan, math.nan, reason)
    per_seed = np.array([np.average(h, weights=w) for w, h in zip(weights, hits, strict=True)])
    value = float(per_seed.mean())
    share = (rows * value + 2) / (rows + 4)  # Agresti and Coull's, which keeps a spread at 0 and 1
    sampling = math.sqrt(share * (1 - share) / rows)
    margin = math.hypot(Z * sampling, Z * OWN_ERROR, seed_margin(per_seed))
    return Figure(value, max(value - margin, 0), min(value + margin, 1), "", (*per_seed.tolist(),))


def rows_to_measure(expected: Figure | None) -> int:
    """How many real rows give a 95% margin of MEASURED_WITHIN, wherever in the interval it lies."""
    share = (
        float(np.clip(0.5, expected.low, expected.high)) if expected and expected.defined else 0.5
    )
    return math.ceil(Z**2 * share * (1 - share) / MEASURED_WITHIN**2)
