"""How often the intervals of `cells_` hold a model's true accuracy, in data that is hard for them.

`python tests/cells_simulation.py [FITS]` prints the table in docs/statistics.md.
"""

import sys
import warnings

import numpy as np
from invented import accuracies, fitted, people

# The people in each cell, by label and group, and the rows that each person has.
SCENARIOS = {
    "25 people a cell": ([[25, 25], [25, 25]], 1),
    "100 people a cell, with four near-identical rows each": ([[100, 100], [100, 100]], 4),
    "15 and 40 positives, beside 600 negatives a group": ([[600, 600], [15, 40]], 1),
    "An absent cell, beside three of 150": ([[150, 150], [0, 150]], 1),
}
TRUTH = people([[5000, 5000], [5000, 5000]], seed=10**6, bias=0.7)


def covered(sizes, visits, seed):
    """Whether each cell's interval holds the truth, and whether that cell is forecast."""
    X, labels, groups = people(sizes, seed, bias=0.7)
    person = np.repeat(np.arange(len(X)), visits)
    X = X.iloc[person] + np.random.default_rng(seed).normal(0, 0.05, (len(person), 3))
    with warnings.catch_warnings(action="ignore"):
        model = fitted(X, labels[person], groups[person], person, random_state=seed)
    cells, truth = model.cells_, accuracies(model, *TRUTH).ravel()
    return (cells["low"] <= truth) & (truth <= cells["high"]), cells["forecast"]


def coverage(sizes, visits, fits):
    """Of the measured cells, and of the forecast ones."""
    holds, is_forecast = np.hstack([covered(sizes, visits, seed) for seed in range(fits)])
    return [holds[rows].mean() if rows.any() else None for rows in (~is_forecast, is_forecast)]


if __name__ == "__main__":
    print("| Scenario | Measured cells | The forecast cell |\n|---|--:|--:|")
    for name, scenario in SCENARIOS.items():
        shares = coverage(*scenario, int(sys.argv[1]) if sys.argv[1:] else 200)
        print(
            "|", " | ".join([name, *("" if s is None else f"{100 * s:.1f}" for s in shares)]), "|"
        )
