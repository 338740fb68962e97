import json
import runpy
import shutil
from itertools import permutations
from pathlib import Path

import pytest

REPO = Path(__file__).parents[1]
SCRIPT = runpy.run_path(str(REPO / ".ci/compare_results.py"))
compare, disagreements, figures = (SCRIPT[n] for n in ("main", "disagreements", "figures"))
ALIKE = {"boosting", "boosting_balanced"}  # within the tolerance of each other on osmi_gender


@pytest.mark.parametrize("study", ["osmi_age", "osmi_gender", "phantom"])
def test_no_runs_figures_pass_as_those_of_another(study):
    committed, is_of_images = figures(REPO / "reports" / study), study == "phantom"
    assert disagreements(committed, committed, is_of_images) == []
    runs = committed.index.droplevel(SCRIPT["METRIC"])
    for run, other in permutations(runs.unique(), 2):
        swapped = committed.copy()
        swapped[runs == run] = committed[runs == other].to_numpy()
        if not is_of_images and {run[0], other[0]} != ALIKE:  # by the tolerance alone
            assert disagreements(committed[runs != other], swapped[runs != other], False)
        assert disagreements(committed, swapped, is_of_images), (run, other)


@pytest.mark.parametrize(
    ("study", "shift", "agrees"),
    [("osmi_age", 0.001, True), ("osmi_age", 0.003, False), ("phantom", 0.0005, True)],
)
def test_a_small_move(study, shift, agrees):
    committed = figures(REPO / "reports" / study)
    moved = committed.copy()
    moved[moved.index.get_level_values("run") == "baseline"] += shift
    assert (not disagreements(committed, moved, study == "phantom")) is agrees


def test_other_figures_fail_unless_the_params_have_changed(tmp_path, capsys):
    fresh = shutil.copytree(REPO / "reports/osmi_age", tmp_path / "osmi_age")
    lines = (fresh / "results.csv").read_text("utf-8").splitlines(keepends=True)
    (fresh / "results.csv").write_text("".join(x for x in lines if ",ad," not in x), "utf-8")
    with pytest.raises(SystemExit, match=r"(?s)osmi_age: these figures disagree.*\nad "):
        compare(REPO / "reports", tmp_path, "osmi_age")
    record = json.loads((fresh / "aggregates/record.json").read_bytes())
    record["params"]["studies.osmi_age.methods.ad.beta"] = "7"
    (fresh / "aggregates/record.json").write_text(json.dumps(record))
    compare(REPO / "reports", tmp_path, "osmi_age")
    assert "its params have changed" in capsys.readouterr().out


def test_no_results_fail(tmp_path):
    with pytest.raises(SystemExit, match="no study was built"):
        compare(REPO / "reports", tmp_path)
