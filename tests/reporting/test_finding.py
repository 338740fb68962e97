import csv
import json
from dataclasses import replace

import numpy as np
import pandas as pd
from made_up_reports import Model, make_study, results_in, write_context
from scipy.special import softmax

from renata.cells import Cells
from renata.evaluation.intervals import Interval
from renata.evaluation.selection import Selection
from renata.evaluation.verdicts import CellMove, Verdict
from renata.reporting.finding import answer, finding, payers
from renata.reporting.tables import slider
from renata.study.partition.store import PartitionFacts
from renata.study.reports.build import rebuild
from renata.study.reports.exports import headline, plotted_settings
from renata.study.results.evaluate import TrainedRun, evaluate_study
from renata.study.results.run_record import RunRecord


def test_the_finding_gives_the_method_the_amount_and_who_gains(eyes):
    lead, gains, mean, others = finding(eyes.main)
    before, after = (
        eyes.aggregates.selected(run).tests["main"].cell(("ill", "dark")).value
        for run in ("baseline", "renata_filter")
    )
    moved = f"from {before:.1%} to {after:.1%}"
    assert lead.startswith("renata_filter (conditional on one GAN) is better than baseline: ")
    assert f"the worst cell goes {moved} (+{100 * (after - before):.1f} points, 95%" in lead
    assert "Who pays: perhaps ill / light" in lead and "not a clear one" in lead
    assert gains == f"Who gains: ill / dark, {moved}. Training lacks that cell."
    assert mean.startswith("The mean over cells goes from")
    assert others == "Also better than baseline, but behind renata_filter: ad."


def test_the_finding_names_a_fold_that_the_mean_hides(tmp_path):
    def fold(group, baseline, mine):
        study = make_study(tmp_path / group, {"baseline": baseline, "mine": mine}, excluded=[])
        return study, replace(study.aggregates, hidden=("ill", group))

    study, won = fold("dark", Model(1, 1.6), Model(1, 0))
    _, lost = fold("light", Model(1.3, 0), Model(1, 0.6))
    mean = replace(study.aggregates, rotates=True)
    study = replace(study, aggregates=mean.with_folds({"ill / dark": won, "ill / light": lost}))
    lead, *rest = finding(study.main)
    assert "a trade" in lead and "a lower worst cell in the fold without ill / light" in lead
    assert rest[-1].endswith("below baseline's under mine in the fold without ill / light.")


def test_the_ceiling_never_wins(eyes):
    worst = {entry.name: entry.card.figure("cell_min").value for entry in eyes.main.entries}
    assert max(worst, key=worst.get) == "ceiling"
    assert [entry.name for entry in eyes.main.ranked] == ["renata_filter", "ad", "renata"]


def test_an_ablation_never_leads(tmp_path):
    models = {"baseline": Model(1, 1.6), "whole": Model(1, 1.5), "part": Model(1, 0)}
    study = make_study(tmp_path / "s", models, per_cell=100, runs={"part": {"ablation": True}})
    assert [found.outcome for found in study.main.verdicts.values()][1] == "better"
    assert finding(study.main)[0].startswith("No whole method is clearly better than baseline.")
    assert study.main.leader.name == "whole"


def test_equally_good_methods_have_no_winner(tmp_path):
    study = make_study(tmp_path / "s", {"baseline": Model(1, 1), "twin": Model(1, 1)}, per_cell=50)
    opening = "Nothing is clearly better than baseline. twin is not distinguishable from it: "
    assert finding(study.main)[0].startswith(opening)


def test_a_larger_gain_does_not_lead_if_it_takes_a_cell_below_chance(tmp_path):
    models = {"baseline": Model(2, 1.8), "harsh": Model(0.8, 1), "mild": Model(0.15, 0)}
    board = make_study(tmp_path / "s", models, rule="tradeoff", excluded=[]).main
    harsh, mild = board.entries[1:3]
    assert board.verdicts[harsh].outcome == board.verdicts[mild].outcome == "trade"
    assert board.gain(harsh, 0.5).value > board.gain(mild, 0.5).value
    assert board.leader is mild


def test_a_trade_names_each_cell_that_pays(tmp_path):
    study = make_study(tmp_path / "s", {"baseline": Model(1, 1.6), "ad": Model(0.3, 0)})
    standing, payers = finding(study.main)[0].split("Who pays: ")
    assert "ad offers a trade (a better worst cell, for a lower mean over cells)" in standing
    assert {payer.split(",")[0] for payer in payers.split("; ")} == {
        *("healthy / dark", "healthy / light", "ill / light")
    }


def test_a_collapsed_setting_is_marked_wherever_it_is_listed(tmp_path):
    models = {"baseline": Model(1, 2.5), "flat": Model(0, 0)}
    models["ad"] = {"weak": Model(1, 2), "strong": Model(0, 0)}
    folder = make_study(tmp_path / "s", models, per_cell=50, seeds=1).folder
    rebuild(tmp_path, results_in(tmp_path, [0.5]))
    page = (folder / "README.md").read_text("utf-8")
    assert page.count("flat<br><sub>collapsed") == 3 and "*ad*<br><sub>strong; collapsed" in page
    assert "flat: collapsed." in (folder / "tables/paper.md").read_text("utf-8")
    rows = [*csv.DictReader((folder / "results.csv").read_text("utf-8").splitlines())]
    marked = {
        (r["run"], r["setting"]) for r in rows if r["metric"] == "collapsed" and float(r["value"])
    }
    assert marked == {("flat", ""), ("ad", "strong"), ("constant", "")}
    assert "ad,strong,0.5000,0.0000,true" in plotted_settings(*results_in(tmp_path))
    assert json.loads((folder / "metrics.json").read_bytes())["s"]["flat"]["collapsed"]
    assert "Collapsed: flat." in headline(folder, [0.5])


def test_a_baseline_alone(tmp_path):
    study = make_study(tmp_path / "s", {"baseline": Model(9, 0)}, per_cell=10, seeds=1)
    assert finding(study.main) == [
        "Nothing is compared with baseline, which has accuracy 100.0%, accuracy gap 0.0% and "
        "100.0% in its worst cell, healthy / dark."
    ]


def test_a_study_of_many_classes_is_reported(tmp_path):
    cells = Cells(labels=[f"class {n}" for n in range(7)], groups=["a", "b"])
    facts = PartitionFacts.model_construct(
        cells=cells, test_sets={"main": cells.groups}, balanced_test=True
    )
    levels = {"part": ["validation", "main"], "label": range(7), "group": [0, 1], "n": range(40)}
    rows = pd.MultiIndex.from_product(levels.values(), names=[*levels]).to_frame(index=False)
    rows = rows.assign(row=rows.index, person=rows.index, seed=0, setting="")
    noise, runs = np.random.default_rng(0).normal(size=(len(rows), 7)), {}
    for name, harm in {"baseline": 3, "mine": 0}.items():
        skill = 3 - harm * rows.eval("label == 5 and group == 1").to_numpy(int)
        scores = softmax(skill[:, None] * np.eye(7)[rows["label"]] + noise, axis=1)
        scored = rows.join(pd.DataFrame(scores).add_prefix("score_"))
        provenance = {"hardware": "", "threads": 1, "precision": "", "versions": {}}
        about = RunRecord(run=name, method=name, seeds=1, provenance=provenance)
        runs[name] = TrainedRun(about, scored.assign(decision=scores.argmax(axis=1)))
    evaluate_study("s", facts, runs, Selection()).save(tmp_path / "s/aggregates")
    write_context(tmp_path / "s", excluded=[{"label": "class 5", "group": "b", "keep": 0}])
    rebuild(tmp_path, results_in(tmp_path, [0.5]))

    page = (tmp_path / "s/README.md").read_text("utf-8")
    assert "mine is better than baseline" in page and "Who gains: class 5 / b" in page
    assert "DPD" not in page and "TPR" not in page
    results = pd.read_csv(tmp_path / "s/results.csv").query("run == 'mine'")
    assert (results["metric"] == "cell_acc").sum() == 14
    drawn = (tmp_path / "s/figures/cells.svg").read_text("utf-8")
    assert "class 5, b" in drawn and "missing from training" in drawn


def test_the_largest_fall_is_named_beside_a_clear_one_though_it_is_unclear():
    def move(group, after, margin):
        change = Interval(after - 0.9, after - 0.9 - margin, after - 0.9 + margin)
        return CellMove(("ill", group), 0.9, after, change, False)

    said = payers(Verdict("better", "", [move("few", 0.7, 0.3), move("many", 0.85, 0.01)]))
    assert said.startswith(
        "ill / many, from 90.0% to 85.0%; perhaps ill / few, from 90.0% to 70.0%"
    )
    assert "not a clear one: −20.0 points, 95% interval −50.0 to +10.0" in said


def test_a_large_rise_on_few_rows_blames_the_studys_size(tmp_path):
    models = {"baseline": Model(1, 1.2), "mine": Model(1, 0.5)}
    board = make_study(tmp_path / "s", models, per_cell=12, seeds=2).main
    assert answer(board) == "mine seems to help, but the study is too small to be sure"
    assert "it has 48 test rows, 12 in a cell, and 2 seeds" in finding(board)[1]


def test_the_slider_names_the_findings_leader(tmp_path):
    models = {"baseline": Model(0.5, 0.3), "sinks": Model(1.5, 0), "safe": Model(0.6, 0.1)}
    study = make_study(tmp_path / "s", models, rule="tradeoff", excluded=[])
    board, sinks = study.main, study.main.entries[1]
    fall = CellMove(("ill", "light"), 0.6, 0.4, Interval(-0.2, -0.3, -0.1), True)
    board.verdicts[sinks] = Verdict("trade", "", [fall])
    ranking = slider(board)[1]
    said = ranking.stops[ranking.start]["sentence"]
    assert board.leader.name == "safe" and said.startswith("safe leads")
    assert said.endswith("sinks gains more, but takes a cell below chance.")
