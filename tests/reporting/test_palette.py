from renata.reporting.palette import STANDARD, Look, look


def test_no_two_standard_runs_look_alike() -> None:
    assert len(set(STANDARD.values())) == len(STANDARD)


def test_another_name_has_a_fixed_look_that_no_standard_run_has() -> None:
    assert look("mine") == Look("#E69F00", ">")
    assert not {look(f"run_{number}") for number in range(200)} & set(STANDARD.values())
