from renata.reporting.palette import STANDARD, Look, look


def test_no_two_standard_runs_look_alike() -> None:
    assert len({each[1:] for each in STANDARD.values()}) == len(STANDARD)


def test_another_name_has_a_fixed_look_that_no_standard_run_has() -> None:
    assert look("mine") == Look("mine", "#E69F00", ">")
    others = {look(f"run_{number}")[1:] for number in range(200)}
    assert not others & {each[1:] for each in STANDARD.values()}
