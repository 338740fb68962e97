"""Invented people, for tests of the model that users take home."""

import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

from renata import FairClassifier

FRESH = [[2000, 2000], [2000, 2000]]
ABSENT = [[1000, 1000], [0, 1000]]  # no positives in group 0


def people(sizes, seed=0, signal=1.5, bias=0.0):
    """`sizes` is by label and group. The group moves `signal` by `bias`, and shows in `mark`."""
    random, sizes = np.random.default_rng(seed), np.array(sizes)
    cells = random.permutation(np.repeat(np.arange(sizes.size), sizes.ravel()))
    labels, groups = np.unravel_index(cells, sizes.shape)
    X = pd.DataFrame(random.normal(size=(len(cells), 3)), columns=["signal", "mark", "noise"])
    X["signal"] += signal * labels + bias * groups
    X["mark"] += 3 * (groups % 2)
    return X, labels, groups


def fitted(X, labels, groups, person=None, sample_weight=None, **options):
    model = FairClassifier(**{"random_state": 0} | options)
    return model.fit(X, labels, groups, person, sample_weight)


def accuracies(model, X, labels, groups):
    """By label and group."""
    with warnings.catch_warnings(action="ignore"):
        is_right = pd.Series(model.predict(X) == labels)
    return is_right.groupby([np.asarray(labels), np.asarray(groups)]).mean().unstack().to_numpy()


def worst(model, *rows):
    return accuracies(model, *rows).min()


def boosted(X, labels, _):
    return HistGradientBoostingClassifier(class_weight="balanced", random_state=0).fit(X, labels)


WITHOUT_TORCH = """
import sys
class Refuser:
    def find_spec(self, name, *_):
        if name in ("torch", "dvc"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Refuser())
"""


def run_without_torch(code, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_TORCH + code, *arguments], capture_output=True
    )
    assert not done.returncode, done.stderr.decode()
