from dataclasses import replace

import numpy as np
import pytest

from renata.evaluation.audit import audit
from renata.evaluation.intervals import Estimate
from renata.evaluation.metrics import Predictions, Sample
from renata.evaluation.scoring import scorecards
from renata.evaluation.verdicts import Rule, _clear_together, improvement, verdicts

GROUPS, LABELS = np.divmod(np.arange(4000) % 4, 2)
SAMPLE = Sample(LABELS, GROUPS, np.arange(4000), ["men", "women"], True, ["younger", "older"])
ON_CELLS = Rule.on_cells([("older", "women")])
BIASED = (0.66, 0.86, 0.91, 0.32)  # younger and older men, then women


def model(accuracies, ranks_like=None):
    def scores(cells):
        right = np.arange(4000) // 4 < 1000 * np.tile(cells, 1000)
        return np.where(right == LABELS, 0.8, 0.2)

    return Predictions(scores(ranks_like or accuracies), scores(accuracies) >= 0.5)


def judged(baseline, rival, rule):
    cards = scorecards([SAMPLE], [[rival], [baseline]])
    return verdicts(cards[:1], cards[1], rule)[0], cards


@pytest.mark.parametrize(
    ("accuracies", "outcome", "detail"),
    [
        ((0.72, 0.82, 0.81, 0.65), "better", "a better worst cell"),
        ((0.55, 0.6, 0.7, 0.55), "trade", "a better worst cell, for a lower mean over cells"),
        ((0.3, 0.95, 0.9, 0.7), "trade", "a gain in the missing cell, for a cell that falls below"),
        ((0.66, 0.86, 0.99, 0.24), "worse", "a lower worst cell"),
        ((0.6, 0.7, 0.8, 0.32), "worse", "a lower mean over cells and lower accuracy"),
        (BIASED, "not distinguishable", ""),
    ],
)
def test_with_a_missing_cell_the_verdict_rests_on_the_cells(accuracies, outcome, detail):
    found, _ = judged(model(BIASED), model(accuracies), ON_CELLS)
    assert found.outcome == outcome
    assert found.detail.startswith(detail)


@pytest.mark.parametrize("rule", [ON_CELLS, Rule.on_gap()])
def test_closing_the_gap_by_harming_a_cell_is_a_trade_whatever_its_cai(rule):
    found, cards = judged(model(BIASED), model((0.44, 0.95, 0.77, 0.61)), rule)
    assert improvement(*cards, 0.5).low > 0
    assert found.outcome == "trade"
    assert [move.cell for move in found.losers] == [("younger", "men"), ("younger", "women")]
    assert [move.cell for move in found.gainers] == [("older", "women"), ("older", "men")]


@pytest.mark.parametrize(
    ("accuracies", "outcome", "detail"),
    [
        ((0.8, 0.8, 0.8, 0.8), "better", "a smaller gap and higher accuracy"),
        ((0.7, 0.7, 0.7, 0.7), "better", "a smaller gap"),
        ((0.6, 0.6, 0.6, 0.6), "trade", "a smaller gap, for lower accuracy"),
        ((1.0, 1.0, 0.9, 0.4), "trade", "higher accuracy, for a larger gap"),
        ((0.8, 0.8, 0.8, 0.1), "worse", "a larger gap, lower accuracy and a lower worst cell"),
        ((0.78, 0.78, 0.77, 0.39), "worse", "lower accuracy"),
        ((0.8, 0.8, 0.8, 0.4), "not distinguishable", ""),
    ],
)
def test_with_every_cell_the_verdict_rests_on_the_gap_and_its_costs(accuracies, outcome, detail):
    found, _ = judged(model((0.8, 0.8, 0.8, 0.4)), model(accuracies), Rule.on_gap())
    assert found.outcome == outcome
    assert found.detail.startswith(detail)


@pytest.mark.parametrize(
    ("accuracies", "outcome"),
    [((0.6,) * 4, "trade"), ((0.6, 0.8, 0.8, 0.2), "worse"), ((0.7, 0.6, 0.6, 0.7), "trade")],
)
def test_a_loss_of_accuracy_counts_whatever_the_ap(accuracies, outcome):
    baseline = (0.8, 0.8, 0.8, 0.4)
    found, _ = judged(model(baseline), model(accuracies, baseline), Rule.on_gap("ap", "dpd"))
    assert found.outcome == outcome


@pytest.mark.parametrize("rule", [ON_CELLS, Rule.on_gap()])
@pytest.mark.parametrize(
    ("accuracies", "detail"), [((1, 0, 1, 0), "the same answer"), ((0.51,) * 4, "guessing")]
)
def test_a_collapsed_model_is_worse_though_its_cai_is_positive(rule, accuracies, detail):
    found, cards = judged(model((0.9, 0.8, 0.9, 0.1)), model(accuracies), rule)
    assert improvement(*cards, 0.75).low > 0
    assert found.outcome == "worse"
    assert detail in found.detail


def test_one_row_does_not_decide_a_verdict():
    baseline = model(BIASED)
    scores = np.append(baseline.scores[:-1], 0.8)
    found, _ = judged(baseline, Predictions(scores, scores >= 0.5), ON_CELLS)
    assert found.outcome == "not distinguishable"


def test_two_equally_good_methods_on_200_rows_have_no_winner():
    outcomes = []
    for seed in range(20):
        noise = np.random.default_rng(seed).random((2, 200))
        scores = dict(zip("ab", 0.3 * LABELS[:200] + 0.7 * noise, strict=True))
        outcomes.append(audit(LABELS[:200], scores, GROUPS[:200]).verdicts["b"].outcome)
    assert outcomes.count("not distinguishable") >= 18


def test_a_gain_must_be_larger_among_more_runs_that_show_none():
    errors = np.random.default_rng(0).normal(size=20_000)

    def shown(*gains):
        estimates = {(n, ""): Estimate.of(gain, gain - errors) for n, gain in enumerate(gains)}
        return sorted(place for place, _ in _clear_together(estimates))

    assert shown(2.2) == [0]
    assert shown(1.8) == shown(2.2, *[0] * 11) == []
    assert shown(2.8, *[0] * 11) == [0]
    assert shown(2.2, *[9] * 11) == list(range(12))


@pytest.mark.parametrize(
    ("worst", "outcome", "detail"),
    [
        (0.6, "trade", "a better worst cell, for a lower worst cell in the fold without b"),
        (0.695, "better", "a better worst cell"),  # lower, but not clearly
        (0.75, "better", "a better worst cell"),  # this cell pays, and the worst one gains
    ],
)
def test_a_clearly_lower_worst_cell_in_one_fold_is_a_cost(worst, outcome, detail):
    _, helpful = judged(model(BIASED), model((0.72, 0.82, 0.81, 0.65)), ON_CELLS)
    _, other = judged(model((0.95, 0.9, 0.9, 0.7)), model((worst, 0.9, 0.9, 0.9)), ON_CELLS)
    pairs = zip(helpful, other, strict=True)
    mean, baseline = (replace(a, folds={"a": a, "b": b}) for a, b in pairs)
    [found] = verdicts([mean], baseline, Rule.on_cells([]))
    assert (found.outcome, found.detail) == (outcome, detail)
    assert found.lost_folds == ["b"] * (outcome == "trade")


def test_a_cell_that_falls_in_one_fold_is_a_cost_whatever_the_mean():
    _, harmful = judged(model(BIASED), model((0.44, 0.95, 0.77, 0.61)), ON_CELLS)
    _, helpful = judged(model(BIASED), model((0.72, 0.82, 0.81, 0.65)), ON_CELLS)
    pairs = zip(helpful, harmful, strict=True)
    mean, baseline = (replace(good, folds={"a": good, "b": bad}) for good, bad in pairs)
    [found] = verdicts([mean], baseline, Rule.on_cells([]))
    assert found.outcome == "trade"
    assert (found.losers[0].cell, found.losers[0].fold) == (("younger", "men"), "b")
