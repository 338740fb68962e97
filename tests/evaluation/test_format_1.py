"""Aggregates that the first release saved."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from made_up_reports import results_in

from renata.errors import InputError
from renata.evaluation.metrics import Predictions, Sample
from renata.evaluation.scoring import scorecards
from renata.study.reports.build import rebuild
from renata.study.results.aggregates import Aggregates

RELEASED = Path(__file__).parents[1] / "released/v1"
NAMES = ["study", "test_set", "run", "method", "setting", "selected", "metric", "group"]


def test_every_saved_result_comes_out_the_same(tmp_path):
    reports = Path(shutil.copytree(RELEASED / "reports", tmp_path / "reports"))
    rebuild(reports, results_in(reports, [0.5, 0.75]))
    for study in ("example", "eyes", "whole"):
        old, new = (
            pd.read_csv(folder / study / "results.csv", dtype=str, keep_default_na=False)
            for folder in (RELEASED / "reports", reports)
        )
        found = old[NAMES].merge(new, "left", on=NAMES)
        pd.testing.assert_frame_equal(found[old.columns], old)


def test_its_cells_agree_with_those_scored_from_its_predictions():
    aggregates = Aggregates.load(RELEASED / "reports/example/aggregates")
    rows = pd.read_parquet(RELEASED / "data/studies/example/runs/example-ad/predictions.parquet")
    samples, models = [], {}
    for (setting, _), seed in rows.query("part == 'main'").groupby(["setting", "seed"]):
        columns = (seed[name].to_numpy(int) for name in ("label", "group", "person"))
        samples += [Sample(*columns, aggregates.test_sets["main"], True, aggregates.labels)]
        scored = Predictions(seed["score"].to_numpy(), seed["decision"].to_numpy())
        models.setdefault(setting, []).append(scored)
    exact = scorecards(samples[:2], [*models.values()])
    opened = [each.tests["main"] for each in aggregates.candidates if each.run == "ad"]

    for metric in ("cell_min", "cell_mean"):
        ours, theirs = opened[0].figure(metric), exact[0].figure(metric)
        assert ours.value == pytest.approx(theirs.value)
        assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high), abs=0.02)
    for what in ("cell_min", *([cell] for cell in exact[0].cell_names)):
        ours, theirs = (first.less(second, what).figure() for first, second in (opened, exact))
        assert ours.value == pytest.approx(theirs.value, abs=1e-9)
        assert ours.high - ours.low > theirs.high - theirs.low


def test_saving_again_keeps_that_the_cells_are_unpaired(tmp_path):
    opened = Aggregates.load(RELEASED / "reports/whole/aggregates")
    opened.save(tmp_path / "again")
    again = Aggregates.load(tmp_path / "again")
    assert (again.cells_are_paired, again.runs) == (False, opened.runs)
    assert not again.runs["thresholds"].ranks_people


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "study.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="upgrade renata"):
        Aggregates.load(tmp_path)
