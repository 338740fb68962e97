import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from sklearn.metrics import accuracy_score, average_precision_score, roc_auc_score

AUDIT = "audit p.csv --label y --score old --group g"
CASES = Path(__file__).with_name("cases")
A = "--label y --score s --group g"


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
    assert audit(messy.replace("\n", "\r\n")) == audit(table) | {"attribute": "G"}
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
    verdict = audit(predictions(), "--score new")["verdicts"]["new"]
    assert verdict["outcome"] == "not distinguishable"
    assert "not distinguishable" in renata(f"{AUDIT} --score new").out


def test_a_constant_model_is_never_better_than_a_biased_one(audit):
    table = predictions(2000)
    is_right = np.random.default_rng(1).random(2000) < np.where(table["g"] == "a", 0.85, 0.55)
    result = audit(table.assign(old=table["y"] == is_right, new=0), "--score new")
    assert result["models"]["new"]["cai_0.75"]["ci_low"] > 0
    assert result["verdicts"]["new"]["outcome"] == "worse"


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


def test_a_repeated_cutoff_makes_bands_in_their_order(audit):
    table = predictions().assign(age=np.arange(200) % 80)
    result = audit(table, "--also-by age --cutoff age=60 --cutoff age=40")["also_by"]["age"]
    sizes = {band: sum(rows.values()) for band, rows in result["cells"].items()}
    assert [*sizes.items()] == [("under 40", 120), ("40 to under 60", 40), ("60 or over", 40)]


def test_a_label_in_bands_is_a_label_of_more_classes(audit):
    table = predictions().assign(y=np.arange(200) % 9, old=np.arange(200) % 7)
    result = audit(table, "--cutoff y=3 --cutoff y=6")
    assert [*result["classes"]["old"]] == ["under 3", "3 to under 6", "6 or over"]
    assert result["models"]["old"]["acc"]["value"] == (table["y"] // 3 == table["old"] // 3).mean()


def test_each_attribute_is_audited_as_if_alone(audit, renata):
    table = predictions().assign(site=["", "a", "north", "north"] * 50)
    both = audit(table, "--also-by site --reference g=a --reference NORTH --html page.html")
    alone = {"g": audit(table, "--reference a")}
    line = AUDIT.replace("--group g", "--group site --reference north --json")
    alone["site"] = json.loads(renata(line).out)
    for name, found in {"g": both, **both["also_by"]}.items():
        assert found["comparisons"] == sum(each["comparisons"] for each in alone.values())
        for part in ("models", "groups", "ratios", "confusion", "reference", "left_out"):
            assert found[part] == alone[name][part]
    assert (both["rows"], both["also_by"]["site"]["rows"]) == (200, 150)
    assert "By site: Rows left out in no group: 50." in renata(f"{AUDIT} --also-by site").out
    assert Path("page.html").read_text(encoding="utf-8").count('src="data:image/svg') == 2


def test_more_classes_take_a_column_each_or_decisions(audit, renata):
    random, classes = np.random.default_rng(0), np.array(["nv", "mel", "bcc"])
    scores = pd.DataFrame(random.dirichlet([1] * 3, 200), columns=classes)
    table = scores.add_prefix("old_").assign(y=random.choice(classes, 200), g=["a", "b"] * 100)
    table["said"] = scores.idxmax(axis=1)
    result = audit(table, "--score said --reference a --html page.html")
    counts = pd.crosstab(*(table.query("g == 'b'")[column] for column in ("y", "said")))
    for model in ("old", "said"):
        assert result["confusion"][model]["b"] == counts.to_dict("index")
    auc = roc_auc_score(table["y"], scores[sorted(classes)], multi_class="ovr")
    assert result["models"]["old"]["auc"]["value"] == pytest.approx(auc)
    assert result["undefined"]["said"]["ece"] == "the model gives decisions, not scores"
    assert "with 3 classes" in (said := renata(AUDIT).out) and "for the class" in said
    table.drop(columns="old_mel").to_csv("p.csv", index=False)
    assert "no column 'old_mel'" in renata(AUDIT).err


def test_copies_of_a_person_do_not_narrow_the_interval(audit):
    def width(result):
        return result["models"]["old"]["acc"]["ci_high"] - result["models"]["old"]["acc"]["ci_low"]

    table = predictions().reset_index(names="who")
    copies = pd.concat([table] * 4)
    assert width(audit(copies, "--person who")) == pytest.approx(width(audit(table)), rel=0.15)
    assert width(audit(copies)) == pytest.approx(width(audit(table)), rel=0.15)
    numbered = copies.assign(who=range(len(copies)))
    assert width(audit(numbered)) == pytest.approx(width(audit(table)) / 2, rel=0.15)


@pytest.mark.parametrize(
    ("line", "rows", "accuracy", "gap", "said"),
    [
        ("all_decimal_commas.csv --label y --score s --group t", 4, 1, 0, "threshold is 0.5"),
        (f"hidden_first_sheet.xlsx {A}", 8, 1, 0, "the sheet 'current'"),
        (f"label_unknown.csv {A} --positive sick", 4, 1, 0, "left out with no label: 3"),
        (
            "decisions_yes_no.csv --label repaid --score predicted --group sex --positive no",
            *(8, 1, 0, "read like the labels"),
        ),
        (
            "decisions_words.csv --label dx --score predicted --group sex --positive malignant",
            *(8, 1, 0, "read like the labels"),
        ),
        ("groups_as_floats.csv --label y --score score --group site", 6, 1, 0, "threshold"),
        (
            "skin_type_unknown.csv --label y --score score --group skin_type "
            "--cutoff skin_type=4 --missing skin_type=-1",
            *(4, 1, 0, "'under 4' runs from 1 to 2.*left out in no group: 2"),
        ),
        (
            "blank_is_negative.csv --label Edema --score score --group Sex --blank Edema=0",
            *(8, 0.75, 0.5, r"a blank is read as '0' \(4\)"),
        ),
    ],
    ids=lambda value: value.partition(".")[0] if "--" in str(value) else "",
)
def test_an_awkward_file_gives_the_right_result(renata, line, rows, accuracy, gap, said):
    outcome = renata(f"audit {shlex.quote(str(CASES))}/{line} --json")
    assert not outcome.failed, outcome.err
    result = json.loads(outcome.out)
    [figures] = result["models"].values()
    assert (result["rows"], len(result["cells"])) == (rows, 2)
    assert (figures["acc"]["value"], figures["acc_gap"]["value"]) == (accuracy, gap)
    assert re.search(said, outcome.err, re.DOTALL), outcome.err


def test_joined_exports_are_refused_at_the_second_header(renata):
    outcome = renata(f"audit {shlex.quote(str(CASES))}/joined_exports.csv {A}")
    assert outcome.failed
    assert "line 8: its count of cells is 4, and that of line 1 is 3" in outcome.err


def test_a_code_for_no_score_is_left_out_once_named(audit):
    table = predictions(40)
    result = audit(table.to_csv(index=False) + "1,-999.0,0.5,a\n", "--missing old=-999")
    assert result["left_out"] == {"with no score in 'old'": 1}
    assert result["models"] == audit(table)["models"]


def test_a_stray_row_is_named_beside_the_gap_among_the_larger_groups(audit):
    dpd = audit(predictions())["models"]["old"]["dpd"]["value"]
    found = audit(predictions().to_csv(index=False) + "1,0.9,0.9,x\n", "--html page.html")
    stray = found["models"]["old"]["dpd"]["value"]
    text = " ".join(re.sub("<[^>]+>", " ", Path("page.html").read_text("utf-8")).split())
    assert re.search(
        rf"DPD positive rate [ab] \d+ rows x 1 row {stray:.3f} [^A-Z]* {dpd:.3f}", text
    )


def test_a_workload_flags_each_models_highest_scores(audit, renata):
    table = predictions()
    table["new"] *= 40
    found = audit(table, "--score new --flag-top 0.1")
    for model in ("old", "new"):
        top, counts = table.nlargest(20, model), found["confusion"][model]
        assert found["thresholds"][model] == pytest.approx(top[model].min())
        assert {g: n["tp"] + n["fp"] for g, n in counts.items()} == top[
            "g"
        ].value_counts().to_dict()
    assert "in place of a `--threshold`" in renata(f"{AUDIT} --flag-top 0.1 --threshold 0.3").err
    assert "above 0 and below 1" in renata(f"{AUDIT} --flag-top 10").err
    table.assign(old=table["y"]).to_csv("p.csv", index=False)
    assert "needs scores to rank by" in renata(f"{AUDIT} --flag-top 0.1").err
    table.assign(old=table.index % 3).to_csv("p.csv", index=False)
    assert "33.0% of rows share the highest score" in renata(f"{AUDIT} --flag-top 0.1").err


def test_undeclared_repeated_ids_are_people(audit, renata):
    table = predictions(60).assign(patient=np.arange(60) // 2)
    assert audit(table)["models"] == audit(table, "--person patient")["models"]
    assert "'patient' looks like repeated ids" in renata(f"{AUDIT} --json").err
    assert "repeated ids" not in renata(f"{AUDIT} --json --person patient").err


def test_a_page_replaces_a_page_and_nothing_else(audit, renata):
    audit(predictions(40, groups=("first", "b")), "--html page.html")
    audit(predictions(40, groups=("second", "b")), "--html page.html")
    assert "second" in Path("page.html").read_text(encoding="utf-8")
    for name in ("labels.csv", "notes.html"):
        Path(name).write_text("precious")
        assert "would overwrite" in renata(f"{AUDIT} --html {name}").err
        assert Path(name).read_text() == "precious"
    assert "would overwrite" in renata(f"{AUDIT} --html .").err


def test_the_page_keeps_names_as_text(audit):
    audit(predictions(groups=("<b>x</b>", "50%_a&b", "=1+1")), "--html out/page.html")
    page = Path("out/page.html").read_text(encoding="utf-8")
    assert "<b>x</b>" not in page
    assert all(name in page for name in ("&lt;b&gt;x&lt;/b&gt;", "50%_a&amp;b", "=1+1"))


@pytest.mark.parametrize(
    ("text", "options", "parts"),
    [
        ("y,old,g\n0,0,a\n1,0,a\n2,0,b\n3,0,b\n", "", ["'0', '1', '2', '3'", "`--positive`"]),
        ("y;old;g\n0;1,234;a\n1;2,345;b\n", "", ["p.csv, data row 1", "`--decimal ','`"]),
        ("y,old,g\n0,1,a\n1,10,b\n", "", ["from 1 to 10", "`--threshold`"]),
        ("y,old,g\n0,-2.5,a\n1,0.7,b\n", "", ["from -2.5 to 0.7", "`--threshold`"]),
        ("y,old,g\n0,-999,a\n1,0.7,b\n", "", ["from -999 to 0.7", "`--missing`"]),
        ("y,old,g\nx,x,a\nz,w,b\n", "--positive x", ["data row 2", "'w' is not a number, nor"]),
        ("y,old,g\n0,0,a\n1,1,b\n", "--missing od=9", ["no column 'od'"]),
        ("y,old,g\n0,0,a\n1,1,b\n", "--blank y=0 --blank y=1", ["one value per column"]),
        ("Title,May,\ny,old,g\n0,0,a\n1,1,b\n", "", ["`--header-row N`"]),
        ("y,old,g\n0,0,a\n1,1,a\n", "", ["every usable row is in the group 'a'"]),
        ("y,old,g\n0,,a\n1,,b\n", "", ["2 with no score in 'old'"]),
        ("y,old,g\n" + "".join(f"1,1,{n}\n" for n in range(300)), "", ["300 groups", "`--cutoff`"]),
        ("y,old,g\n0,0,a\n1,1,b\n", "--positive yess", ["'yess' is not one of '0', '1'"]),
        ("y,old,g\n0,0,a\n1,1,b\n", "--reference c", ["`--reference` is 'c'", "'a', 'b'"]),
        ("y,old,g\n0,0,a\n1,1,b\n", "--also-by sex", ["no column 'sex'"]),
        ("y,old,g\n0,0,a\n1,1,b\n", "--cutoff 40", ["--cutoff COLUMN=40"]),
        ("y,old,g\n0,0,1\n1,1,3\n", "--cutoff g=2 --cutoff G=3", ["'g' in two ways"]),
        ("y,old,g\n0,0,1\n1,1,3\n", "--cutoff g=2 --cutoff g=nan", ["cutoff", "finite"]),
        ("y,old,g\n0,0,1\n1,1,3\n", "--cutoff g=2,3", ["--cutoff age=40 --cutoff age=60"]),
        ("y,old,g\n0,0,a\n1,1,b\n", "--cutoff old=1", ["not the label or a group column"]),
        ("y,old,g\n0,0,a\n1,1,b\n", "--html p.csv/page.html", ["cannot write"]),
        ("y,old,g\n0,0,a\n1,1,b\n", "--html p.csv", ["would overwrite"]),
    ],
    ids=range(22),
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
def test_a_million_rows_fit_in_a_gigabyte(tmp_path):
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
    assert peak_kb < 1_000_000
