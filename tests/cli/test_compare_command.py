"""`renata compare` on git revisions. tests/study/test_dag.py has it on a real experiment."""

import hashlib
import re
import shutil
from pathlib import Path

import pytest
from made_up_reports import Model, make_study
from scratch_project import IDENTITY

from renata.study.init import git


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """By β: one at which `ad` does nothing, and one at which it removes the bias."""
    return {
        beta: make_study(
            tmp_path_factory.mktemp("reports") / "eyes",
            {"baseline": Model(1, 1.6), "ad": Model(1, bias)},
            per_cell=100,
            seeds=2,
        )
        for beta, bias in ((0.5, 1.6), (2.0, 0))
    }


def build(studies, beta):
    Path("params.yaml").write_text(f"studies: {{eyes: {{methods: {{ad: {{beta: {beta}}}}}}}}}")
    shutil.copytree(studies[beta].folder, "reports/eyes", dirs_exist_ok=True)
    return studies[beta]


@pytest.fixture
def committed(renata, studies, monkeypatch):
    for name, value in IDENTITY.items():
        monkeypatch.setenv(name, value)
    study = build(studies, 0.5)
    for step in (["init"], ["add", "."], ["commit", "--message", "Test"]):
        git(Path(), *step)
    return study


def test_each_revision_shows_its_own_figures_intervals_and_verdict(renata, studies, committed):
    edited = build(studies, 2.0)
    out = renata("compare HEAD").out
    assert "studies.eyes.methods.ad.beta\n  0.5 in HEAD\n  2.0 in workspace\n" in out
    assert re.search(r"\nbaseline +HEAD, workspace ", out)
    for name, study, verdict in (("HEAD", committed, "not"), ("workspace", edited, "better")):
        worst = study.main.entries[1].card.figure("cell_min")
        value, low, high = (f"{100 * end:.1f}" for end in (worst.value, worst.low, worst.high))
        assert re.search(rf"\nad +{name} +{value} .* {verdict}.*\n +{low} to {high} ", out)


def test_a_study_that_did_not_change_is_shown_only_if_named(renata, committed):
    out = renata("compare HEAD").out
    assert "The same results in HEAD and workspace" in out and "baseline" not in out
    assert "baseline" in renata("compare HEAD --study eyes").out


@pytest.mark.parametrize(
    "stage",
    [
        "validate: {deps: [{path: params.yaml, md5: DIGEST}]}",
        "fit@eyes: {params: {params.yaml: {studies.eyes: {methods: {ad: {beta: 0.5}}}}}}",
    ],
)
def test_figures_that_are_older_than_their_params_are_marked(renata, committed, stage):
    params = Path("params.yaml")
    digest = hashlib.md5(params.read_bytes()).hexdigest()
    Path("dvc.lock").write_text(f"stages: {{{stage.replace('DIGEST', digest)}}}")
    assert "*" not in renata("compare HEAD --study eyes").out
    params.write_text(params.read_text().replace("0.5", "2.0"))
    assert "HEAD, workspace*" in renata("compare HEAD --study eyes").out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare worksapce", "did you mean 'workspace'?"),
        ("compare HEAD --study eye", "did you mean 'eyes'?"),
    ],
)
def test_an_unknown_name_gets_the_nearest(renata, committed, line, message):
    outcome = renata(line)
    assert outcome.failed and message in outcome.err
