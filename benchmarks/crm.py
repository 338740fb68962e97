"""One `crm` fit, with its search for a penalty, on rows shaped like a backbone's features."""

from collections.abc import Iterator
from statistics import median

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from benchmarks.measure import Result, seconds
from renata.cells import Cells
from renata.methods.crm import CompositionalRiskMinimisation
from renata.training.device import borrowed_threads
from renata.training.learner import Rows, Task
from renata.training.recipe import Recipe

ROWS, VALIDATION_ROWS, COLUMNS, ROUNDS = 4500, 640, 768, 5


def features() -> Rows:
    """Three cells of four. As in real features, a few directions hold most of the variance."""
    random = np.random.default_rng(0)
    seen = np.array([(0, 0), (0, 1), (1, 1)])
    labels, groups = seen[random.integers(3, size=ROWS + VALIDATION_ROWS)].T
    hidden = random.normal(size=(len(labels), COLUMNS))
    hidden[:, 5:25] += 0.4 * labels[:, None]
    hidden[:, :10] += groups[:, None]
    mixing = random.normal(size=(COLUMNS, COLUMNS)) / np.sqrt(np.arange(1, COLUMNS + 1))[:, None]
    values = hidden @ mixing
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    return Rows.of_inputs(values.astype("float32"), labels, groups)


def against_scikit_learn() -> Iterator[Result]:
    """scikit-learn fits the label alone, once, at its default penalty."""
    rows = features()
    train, validation = rows.where(np.arange(ROWS)), rows.where(np.arange(ROWS, len(rows)))
    task, inputs = (
        Task(train, validation, Cells.numbered(2, 2), Recipe(network="mlp")),
        train.inputs(),
    )
    works = (
        lambda: CompositionalRiskMinimisation.fit_model(task),
        lambda: LogisticRegression(max_iter=1000).fit(inputs, train.labels),
    )
    with threadpool_limits(1), borrowed_threads(1):
        times = [[seconds(work) for work in works] for _ in range(ROUNDS)]
    ours, theirs = map(median, zip(*times, strict=True))
    sides = f"{ours:.2f} s against {theirs:.2f} s for scikit-learn's logistic regression"
    yield Result(f"One crm fit on {ROWS:,} rows of {COLUMNS}", sides, ours / theirs, at_most=3)
