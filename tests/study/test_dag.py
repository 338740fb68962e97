"""The real dvc.yaml at a tiny size: ./run with no network, experiments, pushing, and kills."""

import csv
import io
import json
import re
import shutil
import signal
import sys

import psutil
import pytest
from ray_cluster import ADDRESS, ISOLATED, NO_SUCH_GPU, needs_namespaces
from scratch_project import Project, stages_run, wait_for

pytestmark = pytest.mark.slow

PARAMS = """\
datasets:
  phantom: {reader: phantom, size: 32, count: 400}
  osmi: {reader: osmi}
ita:
  phantom: {kind: fundus}
studies:
  survey:
    dataset: osmi
    label: {column: treatment, values: [untreated, treated]}
    protected: {column: gender}
  eyes:
    dataset: phantom
    seeds: 2
    label: {column: lesions, cutoff: 1, names: [healthy, diseased]}
    protected: {ita: cielab, quantile: 0.5}
    exclude: [{label: diseased, group: dark}]
    split: {train_rows: 96, test_per_cell: 20}
    methods:
      ad: {beta: 1.0, train: {epochs: 3}}
      renata: {method: ad, data: augmented, train: {epochs: 3}}
      graft: {train: {epochs: 3}}
augment:
  eyes: {change: label, samples: 64, count: 16}
runs:
  eyes-slow: {study: eyes, data: real, method: baseline, train: {epochs: 20}}
presets:
  images:
    train: {network: small_cnn, epochs: 6, batch_size: 16, lr: 0.005}
    gan: {channels: 4, max_channels: 16, total_kimg: 0.8, snapshots: 2, distance_images: 8}
runner: {quick: [survey, eyes]}
"""
OFTEN = {"RENATA_CHECKPOINT_SECONDS": "0.1"}
STUDY = "data/studies/eyes"
GAN_CHECKPOINT = "data/checkpoints/eyes/gan-*/checkpoint.pt"
RUN_CHECKPOINT = "data/checkpoints/eyes/slow-*/**/[!.]*/*.pt"  # a draft is in a hidden folder
ON_RAY = ("./run", "--jobs", "3", "--ray", ADDRESS)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("dag") / "renata", PARAMS)
    output = project.call("./run")
    project.commit()
    return project, output


@pytest.fixture
def built(first_run):
    return first_run[0]


@pytest.fixture
def project(built, tmp_path):
    return built.copy(tmp_path / "renata")


@pytest.fixture
def without_gan(project):
    """DVC can't restore the GAN from its cache, and must train it again."""
    cache = project.folder.parent / "cache"
    shutil.copytree(project.cache, cache, ignore=shutil.ignore_patterns("runs"))
    (project.folder / ".dvc/config.local").write_text(f"[cache]\ndir = {cache}\n")
    shutil.rmtree(project.folder / STUDY / "gan")
    project.edit("dvc.lock", "stage gan eyes", "stage gan eyes --lost")
    return project


def test_run_with_no_network_builds_the_rest_and_says_what_to_get(first_run):
    project, output = first_run
    advice = output[output.index("Skipped survey:") :]
    assert "mental-heath-in-tech-2016_20161114.csv, from https://" in advice
    assert f"Put these in {project.folder / 'data/external/osmi'}" in advice
    assert not list(project.folder.glob("data/external/osmi/*"))
    assert f"The reports are in {project.folder / 'reports'}" in output
    assert "eyes/index.html" in (project.folder / "reports/index.html").read_text("utf-8")


def test_a_finding_is_printed_once_and_before_its_page_is_written(first_run):
    output = first_run[1]
    assert output.count("eyes: Predicting") == 1
    assert output.index("eyes: Predicting") < output.index("done     report@eyes")


def test_the_report_says_where_the_edits_landed(built):
    page = (built.folder / "reports/eyes/README.md").read_text("utf-8")
    assert "16 were kept, of 16 wanted" in page
    assert "| diseased / dark | real test images | 20 |" in page
    assert "| diseased / dark | grafts | 24 |" in page and "(figures/grafts.jpg)" in page
    assert {"pairs", "grafts"} <= {pdf.stem for pdf in built.folder.glob("data/pdf/eyes/*.pdf")}
    assert re.search(r"the AUC within dark: baseline .*; graft .*; relabel ", page)
    assert "untrained three-layer CNN, so it is not FID" in page


def test_nothing_is_stale_after_a_run_and_no_data_is_committed(built):
    assert built.stale("report@eyes") == set()
    assert built.call("git", "ls-files", "data") == ""
    assert not re.search("started|is valid", built.call("./run"))


def test_a_mark_leaves_the_overview_once_the_param_is_as_before(project):
    overview = project.folder / "reports/README.md"
    project.edit("params.yaml", "beta: 1.0", "beta: 4.0")
    project.call("./run", "report")
    assert "Out of date" in overview.read_text("utf-8")
    project.edit("params.yaml", "beta: 4.0", "beta: 1.0")
    project.call("./run", "eyes")
    assert "Out of date" not in overview.read_text("utf-8")


def test_a_comment_reruns_validate_alone(project):
    project.edit("src/renata/training/loop.py", "\n\n", "\n\n# A comment\n")
    assert stages_run(project.dvc("repro", "report@eyes")) == {"validate"}


def test_plain_repro_sees_a_change_in_the_data_folder(project):
    (project.folder / "data/external/osmi").mkdir(parents=True, exist_ok=True)
    (project.folder / "data/external/osmi/survey.csv").write_text("new")
    project.dvc("repro", "validate")
    assert json.loads((project.folder / "data/checked/download/osmi").read_bytes())["files"]


def test_status_and_params_diff_name_a_changed_setting(project):
    project.edit("params.yaml", "epochs: 20", "epochs: 2")
    project.edit("params.yaml", "beta: 1.0", "beta: 4.0")
    status = json.loads(project.dvc("status", "--json", "train@eyes-slow", "fit@eyes"))
    assert {stage: changes[0]["changed deps"] for stage, changes in status.items()} == {
        "train@eyes-slow": {"params.yaml": {"runs.eyes-slow": "modified"}},
        "fit@eyes": {"params.yaml": {"studies.eyes": "modified"}},
    }
    assert "studies.eyes.methods.ad.beta" in project.dvc("params", "diff")


def test_a_cutoff_that_moves_no_row_trains_nothing(project):
    project.edit("params.yaml", "cutoff: 1,", "cutoff: 0.9,")
    ran = stages_run(project.dvc("repro", "train@eyes-slow", "gan@eyes"))
    assert ran == {"validate", "partition@eyes"}


def test_a_misspelt_key_stops_everything(project):
    project.edit("params.yaml", "beta:", "betta:")
    project.edit("params.yaml", "count: 400", "count: 500")
    output = project.dvc("repro", "report@eyes", expect=255)
    assert "unknown key 'betta': did you mean 'beta'?" in output
    assert "Traceback" not in output
    assert stages_run(output) == {"validate"}


def test_a_queued_experiment_stands_beside_the_workspace(project):
    key = "studies.eyes.methods.ad.beta"
    project.dvc("exp", "run", "--queue", "--name", "beta", "-S", f"{key}=4.0", "tables@eyes")
    project.dvc("exp", "run", "--run-all")
    assert "Fitting ad; 2 of 3 runs are current" in project.dvc("queue", "logs", "beta")
    table = project.dvc("exp", "show", "--csv")
    rows = {row["Experiment"] or row["rev"]: row for row in csv.DictReader(io.StringIO(table))}
    assert rows["beta"][key] == "4.0"

    def results(name: str, run: str) -> dict[str, str]:
        return {
            key: value
            for key, value in rows[name].items()
            if key.startswith(f"metrics/eyes/{run}:")
        }

    assert results("beta", "baseline") == results("workspace", "baseline") != {}
    compared = project.call(sys.executable, "-m", "renata", "compare", PYTHONPATH="src")
    assert f"{key}\n  1 in HEAD and workspace\n  4 in beta\n" in compared
    worst = 100 * float(results("beta", "ad")["metrics/eyes/ad:cell_min"])
    assert re.search(rf"\nad +beta .* {worst:.1f} .*\n\(beta=4[;)] +[\d.]+ to ", compared)
    assert "*" not in compared
    assert project.call("git", "status", "--porcelain") == ""
    plot = "plots/runs/eyes.csv"
    plots = project.dvc("plots", "diff", "HEAD", "beta", "--json", "--targets", plot)
    points = json.loads(plots)["data"][plot][0]["content"]["data"]["values"]
    shown = {(point["rev"], point["setting"]) for point in points if point["run"] == "ad"}
    assert shown == {("HEAD", "beta=1"), ("beta", "beta=4")}


def test_push_sends_models_and_no_picture(project, tmp_path):
    project.dvc("remote", "add", "--default", "lab", str(tmp_path / "remote"))
    project.dvc("push")
    sent = {file.read_bytes() for file in tmp_path.glob("remote/**/*") if file.is_file()}
    data = project.folder / "data"
    pictures = [*data.rglob("*.npy"), *data.rglob("*.jpg")]
    folders = {"prepared", "ita", "gan", "augmented", "grafted", "grafts"}
    assert {file.parent.name for file in pictures} >= folders
    assert not sent & {file.read_bytes() for file in pictures}
    assert sent >= {file.read_bytes() for file in data.rglob("seed*.safetensors")} != set()

    shutil.rmtree(data)
    (project.folder / ".dvc/config.local").unlink()  # a colleague's clone, with an empty cache
    project.dvc("pull", "--allow-missing")
    assert len(list(data.rglob("seed*.safetensors"))) == 12
    ran = stages_run(project.dvc("repro", "fit@eyes", "train@eyes-slow"))
    assert ran == {"validate", "prepare@phantom", "ita@phantom"}


def results(project, folder=STUDY):
    """All but the provenance, whose commit is that of a scratch repository."""
    files = (path for path in (project.folder / folder).rglob("*") if path.is_file())
    kept = (file for file in files if file.name not in ("run.json", "receipt"))
    return {str(file.relative_to(project.folder)): file.read_bytes() for file in kept}


def descendants_once(process, project, checkpoint):
    wait_for(lambda: process.poll() is not None or any(project.folder.glob(checkpoint)))
    assert process.poll() is None, project.output()
    return psutil.Process(process.pid).children(recursive=True)


def gan_among(processes):
    (gan,) = (p for p in processes if is_alive(p) and is_gan(p.cmdline()))
    return gan


def is_gan(command):
    return command[1:] == ["-P", "-m", "renata", "stage", "gan", "eyes"]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("stage", "key", "checkpoint", "output"),
    [
        ("gan", "eyes", GAN_CHECKPOINT, "gan"),
        ("train", "eyes-slow", RUN_CHECKPOINT, "runs/eyes-slow"),
    ],
)
def test_a_stage_killed_with_sigkill_ends_the_same(built, project, stage, key, checkpoint, output):
    shutil.rmtree(project.folder / STUDY / output)
    command = ("env", "PYTHONPATH=src", "python", f"stages/{stage}.py", key)
    with project.start(*command, **OFTEN) as process:
        workers = descendants_once(process, project, checkpoint)
        process.kill()
    wait_for(lambda: not any(map(is_alive, workers)), seconds=10)
    assert not (project.folder / STUDY / output).exists()
    assert "Resuming from" in project.call(*command)
    assert results(project, f"{STUDY}/{output}") == results(built, f"{STUDY}/{output}") != {}


def test_ctrl_c_stops_every_job_and_the_next_run_goes_on(built, without_gan):
    project = without_gan
    with project.start("./run", **OFTEN) as process:
        started = descendants_once(process, project, GAN_CHECKPOINT)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 1
    wait_for(lambda: not any(map(is_alive, started)), seconds=10)
    assert "Stopped." in project.output()
    assert not (project.folder / STUDY / "gan").exists()

    assert "done     gan@eyes" in project.call("./run", "--jobs", "2")
    assert "Resuming from" in (project.folder / "data/logs/gan@eyes.log").read_text()
    assert project.stale("report@eyes") == set()
    assert results(project) == results(built)
    assert not re.search("started|Running stage|didn't change", project.call("./run"))


@needs_namespaces
def test_a_ray_cluster_survives_the_death_of_a_worker(built, without_gan):
    project = without_gan
    with project.start(*ISOLATED, *ON_RAY, **OFTEN) as process:
        worker = gan_among(descendants_once(process, project, GAN_CHECKPOINT)).parent()
        assert worker.cmdline()[0].startswith("ray::")
        worker.kill()
        assert process.wait(600) == 0, project.output()
    log = (project.folder / "data/logs/gan@eyes.log").read_text()
    assert "The cluster has 2." in log
    assert log.count(f", GPU {NO_SUCH_GPU}\n") == 2 and "Resuming from" in log
    assert project.stale("report@eyes") == set()
    assert results(project) == results(built)


@needs_namespaces
def test_ctrl_c_stops_a_stage_on_the_cluster(project):
    project.edit("params.yaml", "total_kimg: 0.8", "total_kimg: 1000")
    stays = f"{' '.join(ON_RAY)}; sleep 600"  # the cluster must outlive the run
    with project.start(*ISOLATED, "sh", "-c", stays, **OFTEN) as process:
        started = descendants_once(process, project, GAN_CHECKPOINT)
        gan = gan_among(started)
        raylet = gan.parent().parent()
        (runner,) = (p for p in started if is_alive(p) and p.cmdline()[2:4] == ["renata", "run"])
        runner.send_signal(signal.SIGINT)
        wait_for(lambda: not (is_alive(gan) or is_alive(runner)), seconds=30)
        assert is_alive(raylet)
