import pytest

from renata.reporting.palette import STANDARD, Look, look, setting_name


@pytest.mark.parametrize(
    ("setting", "name"),
    [
        ("alpha=0.1 placement=last", "α = 0.1, placement = last"),
        ("beta=1 or beta=2", "β = 1 or 2"),
        ("alpha=0.1 placement=last or alpha=1 placement=last", "α = 0.1 or 1, placement = last"),
    ],
)
def test_a_setting_names_each_param_once(setting: str, name: str) -> None:
    assert setting_name(setting) == name


def test_no_two_standard_runs_look_alike() -> None:
    assert len({each[1:] for each in STANDARD.values()}) == len(STANDARD)


def test_another_name_has_a_fixed_look_that_no_standard_run_has() -> None:
    assert look("mine") == Look("mine", "#E69F00", ">")
    others = {look(f"run_{number}")[1:] for number in range(200)}
    assert not others & {each[1:] for each in STANDARD.values()}
