import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from sklearn.metrics import accuracy_score, average_precision_score, roc_auc_score

AUDIT = "audit p.csv --label y --score old --group g"


def predictions(rows=200, groups=("a", "b"), seed=0):
    random = np.random.default_rng(seed)
    labels = random.integers(0, 2, rows)
    old, new = (0.3 * labels + 0.7 * random.random((2, rows))).round(4)
    return pd.DataFrame({"y": labels, "old": old, "new": new, "g": random.choice(groups, rows)})


@pytest.fixture
def audit(renata):
    def run(table, options=""):
        text = table if isinstance(table, str) else table.to_csv(index=False)
        Path("p.csv").write_text(text, encoding="utf-8", newline="")
        outcome = renata(f"{AUDIT} --json {options}")
        assert not outcome.failed, outcome.err
        return json.loads(outcome.out)

    return run


@pytest.mark.parametrize("groups", [("a", "b"), ("NA", "None", "EU")])
def test_the_json_agrees_with_fairlearn(audit, groups):
    table = predictions(groups=groups)
    result = audit(table, "--score new")
    assert list(result["models"]) == ["old", "new"]
    assert set(result["cells"]) == set(groups)
    for name, figures in result["models"].items():
        truth, decided, by = table["y"], table[name] >= 0.5, {"sensitive_features": table["g"]}
        acc = fair.MetricFrame(metrics=accuracy_score, y_true=truth, y_pred=decided, **by)
        auc = fair.MetricFrame(metrics=roc_auc_score, y_true=truth, y_pred=table[name], **by)
        expected = {
            "acc": acc.overall,
            "acc_gap": acc.difference(),
            "acc_min": acc.group_min(),
            "auc": auc.overall,
            "auc_gap": auc.difference(),
            "auc_min": auc.group_min(),
            "ap": average_precision_score(truth, table[name]),
            "dpd": fair.demographic_parity_difference(truth, decided, **by),
            "eop": fair.equal_opportunity_difference(truth, decided, **by),
            "eod_max": fair.equalized_odds_difference(truth, decided, **by),
            "eod_sum": 2 * fair.equalized_odds_difference(truth, decided, agg="mean", **by),
        }
        for metric, value in expected.items():
            assert list(figures[metric]) == ["value", "ci_low", "ci_high"]
            assert figures[metric]["value"] == pytest.approx(value, abs=1e-9)
            assert figures[metric]["ci_low"] <= value <= figures[metric]["ci_high"]


def test_a_file_as_people_save_it_gives_the_clean_result(audit):
    table = predictions(60)
    words = table.assign(y=np.where(table["y"], " TRUE", "False"), g=table["g"] + " ")
    words.loc[0, "g"] = words.loc[0, "g"].upper()
    text = words.rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False)
    messy = "\ufeffResults of May\n\n" + text + ";;;\n\n"
    assert audit(messy.replace("\n", "\r\n"), "--decimal ,") == audit(table)
    floats = table.astype({"y": float}).to_csv(sep=";", decimal=",", index=False)
    assert audit(floats, "--decimal ,") == audit(table)


def test_a_group_with_no_positives_leaves_some_metrics_undefined(audit):
    result = audit("y,old,g\n1,1,a\n0,0,a\n0,0,b\n0,0,b\n")
    for metric in ("eop", "eod_sum", "eod_max", "auc_gap"):
        assert result["models"]["old"][metric] == {"value": None, "ci_low": None, "ci_high": None}
        assert "b has no positives" in result["undefined"]["old"][metric]
    assert result["models"]["old"]["acc"]["value"] == 1


def test_scores_of_zero_give_no_gap_and_a_note(audit, renata):
    result = audit(predictions().assign(old=0))
    assert [result["models"]["old"][gap]["value"] for gap in ("dpd", "eop", "eod_sum")] == [0] * 3
    assert "never predicts the positive class" in renata(AUDIT).out


def test_equally_good_models_are_not_distinguishable(audit, renata):
    verdict = audit(predictions(), "--score new")["verdicts"]["new"]["cai_0.5"]
    assert verdict["outcome"] == "not distinguishable"
    assert "not distinguishable" in renata(f"{AUDIT} --score new").out


def test_a_constant_model_is_never_better_than_a_biased_one(audit):
    table = predictions(2000)
    is_right = np.random.default_rng(1).random(2000) < np.where(table["g"] == "a", 0.85, 0.55)
    result = audit(table.assign(old=table["y"] == is_right, new=0), "--score new")
    assert result["models"]["new"]["cai_0.75"]["ci_low"] > 0
    assert result["verdicts"]["new"]["cai_0.75"]["outcome"] == "trade"


def test_incomplete_rows_are_counted_and_left_out_for_every_model(audit, renata):
    table = predictions(40)
    incomplete = ",0.5,0.5,a\nNA,0.5,0.5,a\n1,0.5,0.5,\n1,0.5,,b\n"
    result = audit(table.to_csv(index=False) + incomplete, "--score new")
    assert result["left_out"] == {"with no label": 2, "in no group": 1, "with no score in 'new'": 1}
    assert "Rows left out with no label: 2." in renata(AUDIT).out
    assert result["models"] == audit(table, "--score new")["models"]


def test_labels_and_groups_take_the_rules_of_a_study(audit):
    table = predictions(groups=("a", "b", "c")).assign(age=np.arange(200) % 80)
    graded = table.assign(y=2 * table["y"] + table["age"] % 2)
    plain = audit(table)["models"]
    assert audit(graded, "--positive 2 --positive 3")["models"] == plain
    assert audit(graded, "--cutoff y=2")["models"] == plain
    crossed = audit(table, "--group AGE --cutoff age=40 --values g=a --values g=b")
    names = {f"{g} & {age}" for g in "ab" for age in ("under 40", "40 or over")}
    assert set(crossed["cells"]) == names
    assert crossed["left_out"] == {"in no group": (table["g"] == "c").sum()}


def test_copies_of_a_person_do_not_narrow_the_interval(audit):
    def width(result):
        return result["models"]["old"]["acc"]["ci_high"] - result["models"]["old"]["acc"]["ci_low"]

    table = predictions().reset_index(names="who")
    copies = pd.concat([table] * 4)
    assert width(audit(copies, "--person who")) == pytest.approx(width(audit(table)), rel=0.15)
    assert width(audit(copies)) == pytest.approx(width(audit(table)) / 2, rel=0.15)


def test_the_page_keeps_names_as_text(audit):
    audit(predictions(groups=("<b>x</b>", "50%_a&b", "=1+1")), "--html out/page.html")
    page = Path("out/page.html").read_text(encoding="utf-8")
    assert "<b>x</b>" not in page
    assert all(name in page for name in ("&lt;b&gt;x&lt;/b&gt;", "50%_a&amp;b", "=1+1"))


@pytest.mark.parametrize(
    ("text", "options", "parts"),
    [
        ("y,old,g\n0,0,a\n1,0,a\n2,0,b\n3,0,b\n", "", ["'0', '1', '2', '3'", "`--positive`"]),
        ("y;old;g\n0;0,1;a\n1;0,7;b\n", "", ["p.csv, data row 1", "`--decimal ','`"]),
        ("Title,,\ny,old,g\n0,0,a\n1,1,b\n", "", ["`--header-row N`"]),
        ("y,old,g\n0,0,a\n1,1,a\n", "", ["every usable row is in the group 'a'"]),
        ("y,old,g\n0,,a\n1,,b\n", "", ["2 with no score in 'old'"]),
        ("y,old,g\n" + "".join(f"1,1,{n}\n" for n in range(300)), "", ["300 groups", "`--cutoff`"]),
        ("y,old,g\n0,0,a\n1,1,b\n", "--positive yess", ["'yess' is not one of '0', '1'"]),
        ("y,old,g\n0,0,a\n1,1,b\n", "--cutoff 40", ["--cutoff COLUMN=40"]),
        ("y,old,g\n0,0,a\n1,1,b\n", "--cutoff old=1", ["not the label or a group column"]),
        ("y,old,g\n0,0,a\n1,1,b\n", "--html p.csv/page.html", ["cannot write"]),
        ("y,old,g\n0,0,a\n1,1,b\n", "--html p.csv", ["would overwrite"]),
    ],
    ids=range(11),
)
def test_a_fault_ends_with_a_message_and_no_output(renata, text, options, parts):
    Path("p.csv").write_text(text)
    outcome = renata(f"{AUDIT} --html page.html {options}")
    assert outcome.failed
    assert all(part in outcome.err for part in parts), outcome.err
    assert not outcome.out
    assert [path.name for path in Path().iterdir()] == ["p.csv"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_million_rows_fit_in_two_gigabytes(tmp_path):
    table = predictions(1_000_000)
    table[["old", "new"]] += np.random.default_rng(1).normal(0, 1e-6, (len(table), 2))
    table.to_csv(tmp_path / "p.csv", index=False)
    script = (
        "import atexit, sys; from renata.cli import main\n"
        "atexit.register(lambda: sys.stderr.write(open('/proc/self/status').read())); main()"
    )
    command = [sys.executable, "-c", script, *AUDIT.split(), "--score", "new", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    accuracy = json.loads(done.stdout)["models"]["new"]["acc"]["value"]
    assert accuracy == pytest.approx(((table["new"] >= 0.5) == table["y"]).mean(), abs=1e-9)
    peak_kb = int(done.stderr.partition("VmHWM:")[2].split()[0])
    assert peak_kb < 2_000_000
