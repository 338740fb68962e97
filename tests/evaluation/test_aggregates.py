"""What aggregates keep of the draws gives the intervals and verdicts that all of them would."""

from dataclasses import astuple, replace
from pathlib import Path

import pandas as pd
import pytest
from made_up_studies import FACTS, made_up_run

from renata.errors import InputError
from renata.evaluation.metrics import OVERALL
from renata.evaluation.selection import Selection
from renata.evaluation.verdicts import Rule, difference, verdicts
from renata.study.results.aggregates import Aggregates
from renata.study.results.evaluate import evaluate_study

FORMAT_2 = Path(__file__).parents[1] / "released/v2/aggregates"  # of `rotation()`
RARE, HIDDEN = ("ill", "=1+1"), ("well", "a")


def rotation(lacking=()):
    """In two folds."""
    cells = FACTS.cells.model_copy(update={"lacking": [*lacking]})
    folds = {
        name: cells.model_copy(update={"lacking": [*lacking, (label, 0, "held out")]})
        for label, name in enumerate(["well / a", "ill / a"])
    }
    tests = {"main": FACTS.test_sets["main"]}
    facts = FACTS.model_copy(
        update={"cells": cells, "folds": folds, "rotates": True, "test_sets": tests}
    )

    def run(skill, bias):
        made = [made_up_run({"": (skill, bias + number)}) for number in range(len(folds))]
        rows = [each.predictions.assign(fold=fold) for each, fold in zip(made, folds, strict=True)]
        return replace(made[0], predictions=pd.concat(rows))

    return evaluate_study("toy", facts, {"baseline": run(1, 1), "ad": run(1.2, 0)}, Selection())


def saved(aggregates, folder):
    aggregates.save(folder / "aggregates")
    return Aggregates.load(folder / "aggregates")


def cards(aggregates, *runs):
    return [aggregates.selected(run).tests["main"] for run in runs]


def assert_same_changes(found, expected, within):
    """Of the study and of each fold, from the baseline."""
    for fold in ["", *expected.folds]:
        ours, theirs = (
            cards(each.folds.get(fold, each), "ad", "baseline") for each in (found, expected)
        )
        metrics = ["acc", "cell_min", "cell_mean"] if fold else OVERALL
        for what in [*metrics, *([cell] for cell in ours[0].cell_names)]:
            for sign in (1, -1):
                a, b = (sign * ad.less(base, what) for ad, base in (ours, theirs))
                assert astuple(a.figure())[:3] == pytest.approx(astuple(b.figure())[:3], abs=within)
                assert a.lower_limit(0.001) == pytest.approx(b.lower_limit(0.001), abs=2 * within)
        a, b = (verdicts([ad], base, Rule.on_cells([HIDDEN]))[0] for ad, base in (ours, theirs))
        assert (a.outcome, a.detail) == (b.outcome, b.detail)


@pytest.fixture
def exact(monkeypatch):
    """With all draws."""
    with monkeypatch.context() as patch:
        patch.setattr(Aggregates, "condensed", lambda self, missing: self)
        return rotation()


def test_quantiles_give_the_limits_that_the_draws_give(exact, tmp_path):
    assert_same_changes(rotation(), exact, 1e-12)
    assert_same_changes(saved(rotation(), tmp_path), exact, 2e-3)
    assert [*tmp_path.rglob("errors.npz")] == [tmp_path / "aggregates/errors.npz"]


def test_quantiles_never_stand_in_for_another_comparison():
    constant, ad, baseline = cards(rotation(), "constant", "ad", "baseline")
    assert difference(constant, ad, "cell_min").defined
    for pair in [(constant, ad), (baseline, ad)]:
        with pytest.raises(InputError, match="no draws of eop"):
            difference(*pair, "eop")
    with pytest.raises(TypeError, match="needs the draws"):
        ad.less(baseline, "eop") + ad.less(baseline, "dpd")


def test_a_fold_that_lacks_two_cells_has_their_mean(exact, tmp_path):
    ours, theirs = (
        cards(each.folds["well / a"], "ad")[0].accuracy([RARE, HIDDEN])
        for each in (saved(rotation([(1, 1, "held out")]), tmp_path), exact)
    )
    assert astuple(ours)[:3] == pytest.approx(astuple(theirs)[:3], abs=2e-3)


def test_format_2_opens_with_all_its_draws_and_keeps_them(exact, tmp_path):
    opened = Aggregates.load(FORMAT_2)
    assert_same_changes(again := saved(opened, tmp_path), opened, 1e-6)
    for fold, metric in [("", "eop"), ("", "cell_min"), *((f, "cell_min") for f in exact.folds)]:
        expected, *found = (
            astuple(difference(*cards(each.folds.get(fold, each), "baseline", "ad"), metric))[:3]
            for each in (exact, opened, again)
        )
        # A prior's draws follow from the scores' last bits, which processors round differently.
        assert found == [pytest.approx(expected, abs=0.02)] * 2
