import runpy
from pathlib import Path

import pandas as pd
import pytest

REPO = Path(__file__).parents[1]
compare = runpy.run_path(str(REPO / ".ci/compare_results.py"))["main"]


def fresh(folder, shift, dropped=""):
    rows = pd.read_csv(REPO / "reports/phantom/results.csv").query("run != @dropped")
    rows.loc[rows["run"] == "baseline", ["value", "ci_low", "ci_high"]] += shift
    (folder / "phantom").mkdir()
    rows.to_csv(folder / "phantom/results.csv", index=False)
    return folder


def test_figures_within_their_intervals_agree(tmp_path, capsys):
    compare(REPO / "reports", fresh(tmp_path, 0.005))
    assert capsys.readouterr().out.endswith(": phantom\n")


@pytest.mark.parametrize(("shift", "dropped"), [(-0.2, ""), (0, "baseline")])
def test_a_moved_or_lost_figure_fails(tmp_path, shift, dropped):
    with pytest.raises(SystemExit, match="baseline"):
        compare(REPO / "reports", fresh(tmp_path, shift, dropped))


def test_no_results_fail(tmp_path):
    with pytest.raises(SystemExit, match="no results"):
        compare(REPO / "reports", tmp_path)
