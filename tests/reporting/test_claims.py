import pytest
from made_up_reports import Model, make_study

from renata.reporting.figures.results import tradeoff_panels
from renata.reporting.papers.groupmixnorm import claim, claimants, evidence, halving_table
from renata.reporting.study import StudyResults


@pytest.mark.parametrize(
    ("run", "standing", "cost"),
    [
        ("groupmixnorm", "holds", "within"),
        ("costly", "does not hold", "beyond"),
        ("partial", "is not supported", "within"),
    ],
)
def test_the_claim_follows_the_intervals(
    adult: StudyResults, run: str, standing: str, cost: str
) -> None:
    [entry] = [entry for entry in claimants(adult) if entry.name == run]
    assert claim(adult, entry).endswith(f"that {standing} on decisions, and {standing} on scores.")
    assert evidence(adult, entry)[2].startswith(f"The cost in AP is {cost} the 0.02")


def test_a_fairer_rival_is_named(adult: StudyResults) -> None:
    assert "on EOP, fair_mixup_dp" in evidence(adult, claimants(adult)[0])[3]


def test_halving_is_judged_at_the_strongest_setting(adult: StudyResults) -> None:
    [table] = halving_table(adult)
    found = {row.cells[0].text: row.cells[-1] for row in table.rows}
    assert [row.cells[0].detail for row in table.rows] == ["strength=0.7", *["strength=1"] * 2]
    assert [cell.text for cell in found.values()] == ["yes", "no", "no"]
    assert found["zhang"].detail.endswith("it is still falling where the range ends")
    assert found["rnf"].detail.endswith("at strength=0.1")


def test_a_collapse_or_an_overshoot_is_named(tmp_path) -> None:
    models = {"baseline": Model(1, 1), "past": Model(1, -3), "flat": Model(0, 0)}
    runs = {name: {"aims_at": "dpd_soft"} for name in ("past", "flat")}
    study = make_study(tmp_path / "toy", models, per_cell=50, seeds=1, rule="tradeoff", runs=runs)
    past, flat = (row.cells[-1] for row in halving_table(study)[0].rows)
    assert "overshoots: the share of positive decisions goes from" in past.detail
    assert flat.text == "only by collapsing"
    front = tradeoff_panels(study, ["dpd", "eop"]).axes[0].lines[0]
    assert min(front.get_xdata()) > 0


def test_guessing_does_not_count_as_halving_a_gap(tmp_path) -> None:
    models = {"baseline": Model(1, 2), "guess": Model(1e-3, 0)}
    runs = {"guess": {"aims_at": "dpd_soft"}}
    study = make_study(tmp_path / "toy", models, seeds=1, rule="tradeoff", runs=runs)
    halved = halving_table(study)[0].rows[0].cells[-1]
    assert halved.text == "only by collapsing"
    assert halved.detail.endswith("no better than guessing, in any group")


def test_other_studies_make_no_claim(eyes: StudyResults) -> None:
    assert claimants(eyes) == halving_table(eyes) == []
