import math

import pytest

from renata.errors import InputError
from renata.evaluation.selection import Selection

TRADEOFF = Selection(rule="tradeoff")
SETTINGS = {
    "weak": {"acc": 0.84, "ap": 0.780, "dpd": 0.15, "eod_sum_soft": 0.05, "eop": math.nan},
    "middle": {"acc": 0.85, "ap": 0.770, "dpd": 0.09, "eod_sum_soft": 0.10, "eop": math.nan},
    "strong": {"acc": 0.85, "ap": 0.740, "dpd": 0.01, "eod_sum_soft": 0.01, "eop": math.nan},
}


def test_the_best_accuracy_wins_and_a_tie_goes_to_the_first():
    assert Selection().choose(SETTINGS, 0.785) == ("middle", "the best validation accuracy")


def test_the_smallest_gap_near_the_baselines_ap_wins():
    why = "the smallest validation dpd within 0.02 of the baseline's AP"
    assert TRADEOFF.choose(SETTINGS, 0.785) == ("middle", why)
    assert Selection(rule="tradeoff", ap_within=0.05).choose(SETTINGS, 0.785)[0] == "strong"


def test_a_method_is_selected_on_the_gap_it_aims_at():
    assert TRADEOFF.choose(SETTINGS, 0.785, aims_at="eod_sum_soft")[0] == "weak"


@pytest.mark.parametrize(
    ("baseline_ap", "gap", "why"),
    [(0.9, "dpd", "no setting is within 0.02"), (0.785, "eop", "eop is undefined")],
)
def test_where_the_rule_has_no_answer_the_best_ap_wins_and_says_so(baseline_ap, gap, why):
    setting, note = TRADEOFF.choose(SETTINGS, baseline_ap, gap)
    assert setting == "weak"
    assert why in note


def test_a_swept_baseline_is_not_chosen_for_its_gap():
    assert TRADEOFF.choose_baseline(SETTINGS) == ("weak", "the best validation AP")


def test_a_misspelt_gap():
    with pytest.raises(InputError, match=r"selection\.gap: .* did you mean 'eod_sum'"):
        Selection.parse({"rule": "tradeoff", "gap": "eodsum"}, "studies.adult.selection")
