"""`renata compare`, `report --check` and `clean`, on made-up results in a git repository."""

import base64
import re
import shutil
from pathlib import Path

import pytest
from made_up_reports import Model, make_study
from scratch_project import IDENTITY, run_script

from renata.study.git import git
from renata.study.listing import recorded_params
from renata.study.params import parse
from renata.study.record import write_record

PARAMS = """\
report: {alphas: [0.5]}
user_data: {visits: {path: visits.csv, features: [age]}}
studies:
  eyes:
    dataset: visits
    label: {column: ill}
    protected: {column: age, cutoff: 40}
    methods: {ad: {beta: 0.5}}
"""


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
    Path("params.yaml").write_text(PARAMS.replace("beta: 0.5", f"beta: {beta}"))
    shutil.copytree(studies[beta].folder, "reports/eyes", dirs_exist_ok=True)
    for part in ("aggregates", "context"):
        write_record(Path("reports/eyes", part), recorded_params(parse(), "eyes"))
    return studies[beta]


def edit(old, new):
    Path("params.yaml").write_text(Path("params.yaml").read_text().replace(old, new))


@pytest.fixture
def committed(renata, studies, monkeypatch):
    for name, value in IDENTITY.items():
        monkeypatch.setenv(name, value)
    study = build(studies, 0.5)
    for step in (["init"], ["add", "."], ["commit", "--message", "Test"]):
        git(Path(), *step)
    return study


def percent(figure):
    return [f"{100 * v:.1f}".replace("-", "−") for v in (figure.value, figure.low, figure.high)]


def test_each_revision_shows_its_own_figures_intervals_and_verdict(renata, studies, committed):
    edited = build(studies, 2.0)
    out = renata("compare HEAD").out
    assert "studies.eyes.methods.ad.beta\n  0.5 in HEAD\n  2 in workspace\n" in out
    assert re.search(r"\nbaseline +all ", out)
    for name, study, verdict in (("HEAD", committed, "not"), ("workspace", edited, "better")):
        found = study.main.figures(study.main.entries[1])
        shown = (percent(found[metric]) for metric in ("acc", "acc_gap", "cai_0.5", "cell_min"))
        values, intervals = zip(*((v, f"{low} to {high}") for v, low, high in shown), strict=True)
        lines = f"ad +{name} +{' +'.join(values)} +{verdict}.*\n +{' +'.join(intervals)}"
        assert re.search(lines, out)


def test_another_alpha_is_another_result_and_both_are_shown(renata, studies, committed):
    study = build(studies, 2.0)
    git(Path(), "commit", "--all", "--message", "Test")
    edit("[0.5]", "[0.25]")
    out = renata("compare HEAD").out
    assert "report.alphas\n  [0.5] in HEAD\n  [0.25] in workspace" in out and "The same" not in out
    gains = (percent(study.main.gain(study.main.entries[1], alpha))[0] for alpha in (0.25, 0.5))
    assert re.search(rf"\nad +all .* {' +'.join(gains)} ", out)


def test_metrics_can_be_chosen(renata, committed):
    out = renata("compare HEAD --study eyes --metric auc --metric cai_0.3").out
    assert re.search(r"\nRun +Experiment +AUC +(CAI at α = )?(0.3 )?\(%\) +Verdict\n", out), out
    assert "0.3" in out and "Accuracy" not in out


def test_the_page_draws_each_metric_against_the_swept_value(renata, studies, committed):
    build(studies, 2.0)
    assert not renata("compare HEAD --out pages").failed
    page = Path("pages/index.html").read_text("utf-8")
    drawn = base64.b64decode(re.search(r'base64,([^"]+)"', page)[1]).decode()
    texts = re.findall(r">([^<>]+)</text>", drawn)
    assert {"Accuracy (%)", "Accuracy gap (%)", "CAI at α = 0.5 (%)", "Worst cell (%)"} < {*texts}
    assert texts.count("studies.eyes.methods.ad.beta") == 3 and texts[:2] == ["0.5", "2"]
    assert "| ad | workspace |" in Path("pages/comparison.md").read_text("utf-8")


def test_a_study_that_did_not_change_is_shown_only_if_named(renata, committed):
    out = renata("compare HEAD").out
    assert "The same params and results in HEAD and workspace" in out and "baseline" not in out
    assert "baseline" in renata("compare HEAD --study eyes").out


def test_figures_that_are_older_than_their_params_are_marked(renata, committed):
    assert "*" not in renata("compare HEAD --study eyes").out
    edit("beta: 0.5", "beta: 2")
    out = " ".join(renata("compare HEAD").out.split())
    assert "HEAD, workspace*" in out and "ad.beta (was 0.5, is 2)" in out


def test_results_with_no_record_of_their_params_are_compared_and_say_so(renata, studies, committed):
    build(studies, 2.0)
    for record in Path("reports").rglob("record.json"):
        record.unlink()
    assert "0.5 in HEAD\n  2 in workspace" in renata("compare HEAD").out
    renata("report")
    assert "don't record their params" in Path("reports/eyes/README.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare worksapce", "did you mean 'workspace'?"),
        ("compare HEAD --study eye", "did you mean 'eyes'?"),
        ("compare HEAD --study eyes --metric acc_gab", "did you mean 'acc_gap'?"),
        ("regenerate HAED", "did you mean 'HEAD'?"),
    ],
)
def test_an_unknown_name_gets_the_nearest(renata, committed, line, message):
    outcome = renata(line)
    assert outcome.failed and message in outcome.err


def test_the_check_fails_until_the_pages_name_the_params_that_have_changed(renata, committed):
    renata("report")
    edit("0.5}", "0.50}")
    assert not renata("report --check").failed
    edit("0.50}", "2}")
    edit("cutoff: 40", "cutoff: 45")
    named = ["ad.beta (was 0.5, is 2)", "protected.cutoff (was 40, is 45)", "results of eyes"]
    refused = renata("report --check")
    assert refused.failed and all(words in refused.err for words in named)
    renata("report")
    for page in ("eyes/README.md", "eyes/index.html"):
        assert all(words in Path("reports", page).read_text("utf-8") for words in named)
    for page in ("eyes/tables/paper.tex", "index.html"):
        assert "Out of date" in Path("reports", page).read_text("utf-8")
    assert not renata("report --check").failed


def test_one_command_clears_a_renamed_study_and_validate_names_it(renata, committed, capsys):
    renata("report")
    kept = ["metrics/mine.json", "data/studies/older/gan/about.json", "data/datasets/visits/rows"]
    gone = ["data/studies/eyes/real/rows", "data/datasets/old/rows", "data/headlines/eyes.json"]
    gone += ["data/studies/clinic/runs/clinic-removed/run.json"]
    for file in map(Path, [*kept, *gone]):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    Path("dvc.lock").write_text("stages: {validate: {}, fit@eyes: {}, fit@clinic: {}, my@eyes: {}}")
    edit("  eyes:", "  clinic:")
    edit("user_data: {", "user_data: {mine: {path: data/studies/older/gan, features: [a]}, ")
    capsys.readouterr()
    run_script("validate")
    assert re.search("warning: .*reports/eyes.*`renata clean`", capsys.readouterr().out)
    assert "Removed reports/eyes\n" in renata("clean").out
    assert [*map(Path.exists, map(Path, kept + gone))] == [True] * len(kept) + [False] * len(gone)
    assert not [*Path().glob("*/eyes"), *Path().glob("plots/*/eyes.csv")]
    assert re.findall(r"\w+@\w+", Path("dvc.lock").read_text()) == ["fit@clinic", "my@eyes"]
    assert "nothing to remove" in renata("clean").out
