from pathlib import Path

from made_up_reports import Model, make_study

from renata.reporting.finding import finding
from renata.reporting.study import StudyResults


def test_the_finding_gives_the_method_the_amount_and_the_interval(eyes: StudyResults) -> None:
    lead, gain, others = finding(eyes.main)
    before, after = (
        eyes.aggregates.selected(run).tests["main"].figure("acc_gap").value
        for run in ("baseline", "renata_filter")
    )
    assert lead.startswith("renata_filter (conditional on one GAN) is better than baseline: ")
    assert f"from {before:.1%} to {after:.1%} (−{100 * (before - after):.1f} points, 95%" in lead
    assert gain.startswith("Its CAI at α = 0.5 is +")
    assert others == "Also better than baseline, but behind renata_filter: ad."


def test_the_ceiling_never_wins(eyes: StudyResults) -> None:
    gains = {entry.name: found.improvement.value for entry, found in eyes.main.verdicts.items()}
    assert max(gains, key=gains.__getitem__) == "ceiling"
    assert [entry.name for entry in eyes.main.ranked] == ["renata_filter", "ad", "renata"]


def test_equally_good_methods_have_no_winner(tmp_path: Path) -> None:
    study = make_study(tmp_path / "s", {"baseline": Model(1, 1), "twin": Model(1, 1)}, per_cell=50)
    opening = "Nothing is clearly better than baseline. twin is not distinguishable from it: "
    assert finding(study.main)[0].startswith(opening)


def test_a_collapsed_model_is_not_called_better_though_its_cai_is_positive(tmp_path: Path) -> None:
    models = {"baseline": Model(1, 2.5), "collapsed": Model(0, 0)}
    lead, gain = finding(make_study(tmp_path / "s", models, per_cell=100).main)
    assert lead.startswith("Nothing is clearly better")
    assert "gives everyone the same answer" in lead
    assert gain.startswith("Its CAI at α = 0.5 is +")


def test_a_trade_names_its_cost(tmp_path: Path) -> None:
    study = make_study(tmp_path / "s", {"baseline": Model(1, 1.6), "ad": Model(0.3, 0)})
    assert "ad offers a trade, a smaller gap at the cost of accuracy" in finding(study.main)[0]


def test_a_baseline_alone(tmp_path: Path) -> None:
    study = make_study(tmp_path / "s", {"baseline": Model(9, 0)}, per_cell=10, seeds=1)
    assert finding(study.main) == [
        "Nothing is compared with baseline, which has accuracy 100.0% and accuracy gap 0.0%."
    ]
