import numpy as np
import pytest

from renata.errors import InputError
from renata.evaluation.audit import audit
from renata.evaluation.intervals import Figure
from renata.evaluation.sample import Predictions, Sample
from renata.evaluation.scoring import score_models
from renata.evaluation.verdicts import _judge, cai, difference, improvement, pareto_front, verdict
from renata.reporting.published import paper_tables

GROUPS, LABELS = np.divmod(np.arange(4000) % 4, 2)


def scores_with(*cell_accuracies):
    right = np.arange(4000) // 4 < 1000 * np.tile(cell_accuracies, 1000)
    return np.where(right == LABELS, 0.8, 0.2)


def cards(baseline, model):
    found = audit(LABELS, {"baseline": baseline, "model": model}, GROUPS).models
    return found["model"], found["baseline"]


def test_the_papers_128_cells():
    """125 follow as printed and three as corrected, within the rounding of the five figures."""
    as_printed = []
    for table in paper_tables().values():
        for run, printed in table.printed.items():
            for metric in (name for name in printed if name.startswith(("cai_", "cauci_"))):
                name, alpha = metric.split("_")
                quality = {"cai": "acc", "cauci": "auc"}[name]
                fall = table.value("baseline", f"{quality}_gap") - printed[f"{quality}_gap"]
                found = cai(float(alpha), fall, printed[quality] - table.value("baseline", quality))
                assert found == pytest.approx(table.value(run, metric), abs=1.5e-4)
                as_printed.append(abs(found - printed[metric]) <= 1.5e-4)
    assert (len(as_printed), sum(as_printed)) == (128, 125)


@pytest.mark.parametrize("alpha", [0, 0.5, 0.75, 1])
def test_the_interval_is_around_equation_4(alpha):
    found = improvement(*cards(scores_with(0.8, 0.8, 0.8, 0.4), scores_with(*[0.75] * 4)), alpha)
    assert found.value == pytest.approx(cai(alpha, gap_fall=0.2, quality_rise=0.05))
    assert found.value - 0.06 < found.low < found.value < found.high < found.value + 0.06


def test_a_difference_reverses_exactly():
    model, baseline = cards(scores_with(0.8, 0.8, 0.8, 0.4), scores_with(*[0.75] * 4))
    there, back = difference(model, baseline, "eod_max"), difference(baseline, model, "eod_max")
    assert (there.value, there.low, there.high) == pytest.approx((-0.4, -back.high, -back.low))


@pytest.mark.parametrize(
    ("accuracies", "outcome", "detail"),
    [
        ((0.8, 0.8, 0.8, 0.8), "better", "a smaller gap and higher accuracy"),
        ((0.7, 0.7, 0.7, 0.7), "better", "a smaller gap and no clear change in accuracy"),
        ((0.6, 0.6, 0.6, 0.6), "trade", "a smaller gap at the cost of accuracy"),
        ((1.0, 1.0, 0.9, 0.4), "trade", "higher accuracy at the cost of a larger gap"),
        ((0.8, 0.8, 0.8, 0.1), "worse", "a larger gap and lower accuracy"),
        ((0.78, 0.78, 0.78, 0.39), "trade", "lower accuracy for a gap that is not clearly smaller"),
        ((0.8, 0.8, 0.8, 0.4), "not distinguishable", "no clear change in the gap and no clear"),
    ],
)
def test_verdicts(accuracies, outcome, detail):
    found = verdict(*cards(scores_with(0.8, 0.8, 0.8, 0.4), scores_with(*accuracies)), 0.75)
    assert found.outcome == outcome
    assert found.detail.startswith(detail)


@pytest.mark.parametrize(
    ("sign", "outcome", "word"), [(1, "better", "gain"), (-1, "worse", "loss")]
)
def test_a_verdict_that_neither_figure_gives_alone_says_so(sign, outcome, word):
    def figure(value, reach):
        return Figure(sign * value, sign * value - reach, sign * value + reach)

    found = _judge(figure(0.02, 0.01), figure(0.02, 0.03), figure(-0.02, 0.03), "accuracy")
    assert found == (outcome, f"a {word} in the gap and accuracy taken together")


def test_two_equally_good_methods_on_200_rows_have_no_winner():
    outcomes = []
    for seed in range(20):
        noise = np.random.default_rng(seed).random((2, 200))
        scores = dict(zip("ab", 0.3 * LABELS[:200] + 0.7 * noise, strict=True))
        outcomes.append(audit(LABELS[:200], scores, GROUPS[:200]).verdict("b").outcome)
    assert outcomes.count("not distinguishable") >= 18


def test_one_row_does_not_decide_a_verdict():
    baseline = scores_with(0.8, 0.8, 0.8, 0.4)
    model = np.append(baseline[:-1], 0.8)
    assert verdict(*cards(baseline, model), 0.5).outcome == "not distinguishable"


@pytest.mark.parametrize("accuracies", [(0.9, 0.8, 0.9, 0.1), (0.7, 0.7, 0.3, 0.3)])
def test_a_constant_model_is_never_better_though_its_cai_is_positive(accuracies):
    """Not even against a baseline that is no more accurate than it."""
    found = verdict(*cards(scores_with(*accuracies), np.linspace(0, 0.4, 4000)), 0.75)
    assert found.improvement.low > 0
    assert (found.outcome, found.detail) == ("trade", "gives everyone the same answer")


def test_thresholds_that_cost_accuracy_are_a_trade_whatever_the_ap():
    sample = Sample(LABELS, GROUPS, np.arange(4000), ["a", "b"])
    biased, fair = scores_with(0.8, 0.8, 0.8, 0.4), scores_with(*[0.6] * 4)
    models = [[Predictions(biased, fair >= 0.5)], [Predictions(biased, biased >= 0.5)]]
    found = verdict(*score_models([sample], models), 1, quality="ap", gap="dpd")
    assert (found.outcome, found.quality.value) == ("trade", 0)


def test_other_rows_cannot_be_paired():
    few, more = (audit(LABELS[:n], {"m": LABELS[:n]}, GROUPS[:n]).models["m"] for n in (8, 12))
    with pytest.raises(InputError, match="same test rows"):
        difference(few, more, "acc")


def test_pareto_front():
    quality = [0.8, 0.7, 0.7, 0.6, 0.8, 0.9, 0.7]
    gap = [0.2, 0.1, 0.15, 0.1, 0.3, np.nan, 0.1]
    assert np.flatnonzero(pareto_front(quality, gap)).tolist() == [0, 1, 6]
