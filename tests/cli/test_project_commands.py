from pathlib import Path

import pytest


def test_init_says_what_to_do_next(renata):
    assert "cd 'my study'\n  dvc repro" in renata("init 'my study'").out
    assert Path("my study/params.yaml").exists()


@pytest.mark.parametrize(
    ("params", "line", "message"),
    [
        (None, "report", "cannot read params.yaml"),
        (None, "check", "cannot read params.yaml"),
        ("root: .", "report", "build a study first"),
        ("root: .", "report --alpha 2", "--alpha"),
        ("report: {alpha: [1]}", "report --check", "did you mean 'alphas'?"),
    ],
)
def test_a_fault_ends_with_a_message(renata, params, line, message):
    if params:
        Path("params.yaml").write_text(params)
    outcome = renata(line)
    assert outcome.failed
    assert message in outcome.err
