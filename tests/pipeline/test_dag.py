"""The real dvc.yaml at a tiny size: what an edit reruns, experiments, and ./run with no network."""

import csv
import io
import json

import pytest
from scratch_project import Project, stages_run

pytestmark = pytest.mark.slow

PARAMS = """\
root: .
report:
  alphas: [0.5]
datasets:
  phantom: {reader: phantom, size: 32, count: 400}
  osmi: {reader: osmi}
user_data: {}
ita:
  phantom: {kind: fundus}
studies:
  survey:
    dataset: osmi
    preset: table
    label: {column: treatment, values: [untreated, treated]}
    protected: {column: gender}
  eyes:
    dataset: phantom
    preset: tiny
    seeds: 1
    label: {column: lesions, cutoff: 1, names: [healthy, diseased]}
    protected: {ita: cielab, quantile: 0.5}
    exclude: [{label: diseased, group: dark}]
    split: {train_rows: 96, test_per_cell: 20}
  plain:
    dataset: phantom
    preset: tiny
    seeds: 1
    label: {column: lesions, cutoff: 1, names: [healthy, diseased]}
    protected: {column: pigment, cutoff: 0.5, names: [light, dark]}
    exclude: [{label: diseased, group: dark}]
    split: {train_rows: 96, test_per_cell: 20}
augment:
  eyes: {change: label, samples: 64, count: 16}
runs:
  survey-baseline: {study: survey, data: real, method: baseline}
  eyes-baseline: {study: eyes, data: real, method: baseline}
  eyes-renata: {study: eyes, data: augmented, method: ad, beta: 1.0}
  plain-baseline: {study: plain, data: real, method: baseline}
presets:
  table:
    train: {network: mlp}
  tiny:
    train: {network: small_cnn, epochs: 6, batch_size: 16, lr: 0.005}
    gan: {channels: 4, max_channels: 16, total_kimg: 0.064, snapshots: 1, distance_images: 8}
runner:
  quick: [survey, eyes, plain]
  minutes: {survey: 1, eyes: 2, plain: 1}
"""
REPORTS = ("report@eyes", "report@plain")
CHANGES = {
    "alpha": "report.alphas=[0.25]",
    "beta": "runs.eyes-renata.beta=4.0",
    "cutoff": "studies.eyes.protected.quantile=0.4",
    "exclusion": "studies.plain.exclude=[{label: diseased, group: light}]",
}


def of(study: str, stages: str) -> set[str]:
    return {f"{stage}@{study}" for stage in stages.split()}


def reporting(study: str) -> set[str]:
    return of(study, "evaluate describe tables figures report")


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("dag") / "renata", PARAMS)
    output = project.call("./run")
    project.commit()
    return project, output


@pytest.fixture
def project(first_run, tmp_path):
    return first_run[0].copy(tmp_path / "renata")


def experiment(project: Project, change: str) -> set[str]:
    return stages_run(project.dvc("exp", "run", "-S", CHANGES[change], *REPORTS))


def test_run_with_no_network_builds_the_rest_and_says_what_to_get(first_run):
    project, output = first_run
    assert output.startswith("Building, in about 4 min on 2 cores")
    advice = output[output.index("Skipped survey:") :]
    assert "mental-heath-in-tech-2016_20161114.csv, from https://" in advice
    assert f"Put these in {project.folder / 'data/external/osmi'}" in advice
    assert not list(project.folder.glob("data/external/osmi/*"))
    assert f"The reports are in {project.folder / 'reports'}" in output
    assert output.index("\nrenata ") < output.index("== plain")  # its table, as soon as it can
    assert "eyes/index.html" in (project.folder / "reports/index.html").read_text("utf-8")


def test_the_report_says_where_the_edits_landed(first_run):
    page = (first_run[0].folder / "reports/eyes/README.md").read_text("utf-8")
    assert "16 were kept, of 16 wanted" in page
    assert "| diseased / dark | real test images | 20 |" in page
    assert "untrained three-layer CNN, so it is not FID" in page


def test_nothing_is_stale_after_a_run_and_no_data_is_committed(project):
    assert project.stale(*REPORTS) == set()
    assert project.call("git", "ls-files", "data") == ""


def test_alpha_reruns_reporting_only(project):
    pages = "tables figures report"
    assert experiment(project, "alpha") == {"validate"} | of("eyes", pages) | of("plain", pages)
    diff = project.dvc("metrics", "diff", "--targets", "reports/eyes/metrics.json")
    assert "eyes.renata.cai_0.25" in diff
    assert "eyes.renata.acc " not in diff


def test_one_beta_reruns_that_run_and_its_report(project):
    assert experiment(project, "beta") == {"validate", "train@eyes-renata"} | reporting("eyes")
    plots = json.loads(project.dvc("plots", "diff", "--json", "--targets", "reports/eyes/plot.csv"))
    points = plots["data"]["reports/eyes/plot.csv"][0]["content"]["data"]["values"]
    shown = {(point["rev"], point["setting"]) for point in points if point["run"] == "renata"}
    assert shown == {("HEAD", "beta=1"), ("workspace", "beta=4")}


def test_a_cutoff_reruns_from_the_partition_on_and_never_ita(project):
    onward = of("eyes", "partition gan augment judge") | reporting("eyes")
    trainings = {"train@eyes-baseline", "train@eyes-renata"}
    assert experiment(project, "cutoff") == {"validate"} | onward | trainings


def test_a_cutoff_that_moves_no_row_trains_nothing(project):
    project.edit("params.yaml", "pigment, cutoff: 0.5", "pigment, cutoff: 0.50000001")
    ran = stages_run(project.dvc("repro", "train@plain-baseline"))
    assert ran == {"validate", "partition@plain"}


def test_an_exclusion_reruns_that_study_alone(project):
    study = {"partition@plain", "train@plain-baseline"} | reporting("plain")
    assert experiment(project, "exclusion") == {"validate"} | study


def test_a_caption_makes_only_pages_stale(project):
    project.edit("src/renata/reporting/captions.py", "\n", "\n\n")
    assert project.stale(*REPORTS) == set(REPORTS)


def test_a_helper_makes_stale_the_stages_that_import_it_and_no_others(project):
    project.edit("src/renata/ita/fundus.py", "\n", "\n\n")
    project.edit("src/renata/partition/sampling.py", "\n", "\n\n")
    importers = {"ita@phantom", "judge@eyes", "partition@eyes", "partition@plain"}
    assert project.stale(*REPORTS) == importers


def test_a_new_method_makes_no_training_stale(project):
    methods = project.folder / "src/renata/methods"
    (methods / "mine.py").write_text((methods / "ad.py").read_text("utf-8"), "utf-8")
    assert project.stale(*REPORTS) == {"validate"}
    line = "  eyes-mine: {study: eyes, data: real, method: mine}\n"
    project.edit("params.yaml", "presets:", line + "presets:")
    ran = stages_run(project.dvc("repro", "evaluate@eyes", "evaluate@plain"))
    assert ran == {"validate", "train@eyes-mine", "evaluate@eyes"}


def test_a_misspelt_key_stops_everything(project):
    project.edit("params.yaml", "beta:", "betta:")
    project.edit("params.yaml", "count: 400", "count: 500")
    output = project.dvc("repro", *REPORTS, expect=255)
    assert "unknown key 'betta': did you mean 'beta'?" in output
    assert "Traceback" not in output
    assert stages_run(output) == {"validate"}


def test_queued_experiments_stand_side_by_side(project):
    for name, change in CHANGES.items():
        study = "plain" if name in ("alpha", "exclusion") else "eyes"
        project.dvc("exp", "run", "--queue", "--name", name, "-S", change, f"tables@{study}")
    project.dvc("exp", "run", "--run-all")
    table = project.dvc("exp", "show", "--csv")
    rows = {row["Experiment"] or row["rev"]: row for row in csv.DictReader(io.StringIO(table))}
    assert {rows[name]["State"] for name in CHANGES} <= {"", "Success"}
    assert rows["beta"]["runs.eyes-renata.beta"] == "4.0"

    def results(name: str, prefix: str) -> dict[str, str]:
        return {key: value for key, value in rows[name].items() if key.startswith(prefix)}

    assert results("beta", "eyes.baseline.") == results("workspace", "eyes.baseline.")
    assert results("beta", "eyes.renata.") != results("workspace", "eyes.renata.")
    assert results("cutoff", "eyes.baseline.") != results("workspace", "eyes.baseline.")
    assert results("exclusion", "plain.") != results("workspace", "plain.")
    assert project.call("git", "status", "--porcelain") == ""
