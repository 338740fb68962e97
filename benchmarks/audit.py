"""`renata audit` on a CSV file of a million rows in four groups, beside another revision."""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.measure import REPO, Result
from benchmarks.revisions import checkout, metered

ROWS = 1_000_000
OPTIONS = ["--label", "y", "--score", "model", "--group", "g", "--json"]


@dataclass(frozen=True)
class Audited:
    seconds: float  # of processor time, from the start of Python
    gigabytes: float
    widths: pd.Series  # of each interval


def million_rows_against(revision: str, existing: Path | None) -> Iterator[Result]:
    with TemporaryDirectory() as temporary, checkout(revision, existing) as other:
        _predictions().to_csv(file := Path(temporary, "predictions.csv"), index=False)
        ours, theirs = (_audit(file, folder) for folder in (REPO, other))
    work = f"An audit of {ROWS:,} rows"
    sides = f"{ours.seconds:.1f} s of processor time against {theirs.seconds:.1f} s at {revision}"
    yield Result(work, sides, theirs.seconds / ours.seconds, at_least=4)
    sides = f"against {theirs.gigabytes:.2f} GB at {revision}"
    yield Result("Its peak memory", sides, ours.gigabytes, at_most=1, unit=" GB")
    ratios = (ours.widths / theirs.widths).dropna()
    sides = f"{len(ratios)} intervals, from {ratios.min():.2f}× to {ratios.max():.2f}× as wide"
    yield Result("Its intervals' median width", sides, ratios.median(), at_least=0.95)


def _predictions() -> pd.DataFrame:
    random = np.random.default_rng(0)
    labels, groups = random.random(ROWS) < 0.3, random.choice([*"abcd"], ROWS)
    scores = 0.3 * labels + 0.7 * random.random(ROWS)
    return pd.DataFrame({"y": labels.astype(int), "model": scores, "g": groups})


def _audit(file: Path, folder: Path) -> Audited:
    command = [sys.executable, "-m", "renata", "audit", str(file), *OPTIONS]
    printed, seconds, gigabytes = metered(command, folder)
    found = json.loads(printed)
    widths = {
        (group, metric): figure["ci_high"] - figure["ci_low"]
        for group, figures in {"": found["models"]["model"], **found["groups"]["model"]}.items()
        for metric, figure in figures.items()
        if figure["value"] is not None
    }
    return Audited(seconds, gigabytes, pd.Series(widths))
