"""Fail if a fresh run's figures disagree with the committed ones.

    python .ci/compare_results.py COMMITTED_REPORTS FRESH_REPORTS

Another processor rounds differently, and so trains other models. Two figures therefore agree when
their 95% intervals meet.
"""

import sys
from pathlib import Path

import pandas as pd

NAMES = ["study", "fold", "test_set", "run", "setting", "metric"]
METRICS = ["cell_min", "cell_missing", "cell_mean", "acc", "acc_gap", "auc"]


def figures(results: Path) -> pd.DataFrame:
    rows = pd.read_csv(results, dtype=dict.fromkeys(NAMES, str)).fillna(dict.fromkeys(NAMES, ""))
    overall = rows[rows["metric"].isin(METRICS) & rows["group"].isna()]
    return overall.set_index(NAMES)[["value", "ci_low", "ci_high"]]


def disagreements(committed: Path, fresh: Path) -> pd.DataFrame:
    """A figure that only one side has disagrees too."""
    both = figures(committed).join(figures(fresh).add_suffix("_fresh"), how="outer")
    return both.query("not (ci_low <= ci_high_fresh and ci_low_fresh <= ci_high)")


def main(committed: Path, fresh: Path) -> None:
    built = sorted(fresh.glob("*/results.csv"))
    if not built:
        sys.exit(f"{fresh} holds no results")
    found = pd.concat(disagreements(committed / file.relative_to(fresh), file) for file in built)
    if len(found):
        sys.exit(f"These figures disagree with the committed ones:\n{found.to_string()}")
    print(f"Agreeing with the committed figures: {', '.join(f.parent.name for f in built)}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
