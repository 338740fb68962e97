"""Real stages, killed part way: by hand, under --jobs and on a Ray cluster."""

import re
import signal
import subprocess
import time

import psutil
import pytest
from ray_cluster import ADDRESS, ISOLATED, NAMESPACES
from scratch_project import Project

pytestmark = pytest.mark.slow

PARAMS = """\
root: .
report: {alphas: [0.5]}
datasets:
  phantom: {reader: phantom, size: 32, count: 400}
user_data: {}
ita: {}
studies:
  eyes:
    dataset: phantom
    preset: tiny
    seeds: 2
    label: {column: lesions, cutoff: 1, names: [healthy, diseased]}
    protected: {column: pigment, cutoff: 0.5, names: [light, dark]}
    exclude: [{label: diseased, group: dark}]
    split: {train_rows: 96, test_per_cell: 20}
augment:
  eyes: {change: label, samples: 64, count: 16}
runs:
  eyes-baseline: {study: eyes, data: real, method: baseline}
  eyes-renata: {study: eyes, data: augmented, method: ad}
presets:
  tiny:
    train: {network: small_cnn, epochs: 20, batch_size: 16, lr: 0.005}
    gan: {channels: 4, max_channels: 16, total_kimg: 1.6, snapshots: 2, distance_images: 8}
runner: {quick: [eyes]}
"""
OFTEN = {"RENATA_CHECKPOINT_SECONDS": "0.1"}
STUDY = "data/studies/eyes"
GAN_CHECKPOINT = "data/checkpoints/eyes/gan-*/checkpoint.pt"
ON_RAY = ("./run", "--jobs", "3", "--ray", ADDRESS)
needs_namespaces = pytest.mark.skipif(
    subprocess.call([*NAMESPACES, "true"]) != 0, reason="this machine allows no network namespace"
)


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("serial") / "renata", PARAMS)
    project.call("./run")
    return project


@pytest.fixture
def project(serial, tmp_path):
    """Built up to the partition, with a cache of its own so that DVC can restore no training."""
    copy = serial.copy(tmp_path / "renata")
    (copy.folder / ".dvc/config.local").unlink()
    copy.call("rm", "-r", "reports", *(f"{STUDY}/{name}" for name in ("gan", "augmented", "runs")))
    return copy


def results(project, folder=STUDY):
    """All but the provenance, whose commit is that of a scratch repository."""
    files = (path for path in (project.folder / folder).rglob("*") if path.is_file())
    return {
        str(f.relative_to(project.folder)): f.read_bytes() for f in files if f.name != "run.json"
    }


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def descendants_once(process, project, checkpoint):
    wait_for(lambda: process.poll() is not None or any(project.folder.glob(checkpoint)))
    assert process.poll() is None, project.output()
    return psutil.Process(process.pid).children(recursive=True)


def gan_among(processes):
    (gan,) = (p for p in processes if is_alive(p) and p.cmdline()[1:2] == ["./stages/gan.py"])
    return gan


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("stage", "key", "checkpoint", "output"),
    [
        ("gan", "eyes", GAN_CHECKPOINT, "gan"),
        ("train", "eyes-baseline", "data/checkpoints/eyes/*/*/*/*/*.pt", "runs/eyes-baseline"),
    ],
)
def test_a_stage_killed_with_sigkill_ends_the_same(serial, project, stage, key, checkpoint, output):
    command = ("env", "PYTHONPATH=src", "python", f"stages/{stage}.py", key)
    with project.start(*command, **OFTEN) as process:
        workers = descendants_once(process, project, checkpoint)
        process.kill()
    wait_for(lambda: not any(map(is_alive, workers)), seconds=10)
    assert not (project.folder / STUDY / output).exists()
    assert "Resuming from" in project.call(*command)
    assert results(project, f"{STUDY}/{output}") == results(serial, f"{STUDY}/{output}") != {}


def test_ctrl_c_stops_every_job_and_the_next_run_goes_on(serial, project):
    with project.start("./run", "--jobs", "2", **OFTEN) as process:
        started = descendants_once(process, project, GAN_CHECKPOINT)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 1
    wait_for(lambda: not any(map(is_alive, started)), seconds=10)
    assert "Stopped." in project.output()
    assert not (project.folder / STUDY / "gan").exists()

    assert "done     gan@eyes" in project.call("./run", "--jobs", "2")
    assert "Resuming from" in (project.folder / "data/logs/gan@eyes.log").read_text()
    assert project.stale("report@eyes") == set()
    assert results(project) == results(serial)
    assert not re.search("started|Running stage|didn't change", project.call("./run"))


@needs_namespaces
def test_a_ray_cluster_survives_the_death_of_a_worker(serial, project):
    with project.start(*ISOLATED, *ON_RAY, **OFTEN) as process:
        worker = gan_among(descendants_once(process, project, GAN_CHECKPOINT)).parent()
        assert worker.cmdline()[0].startswith("ray::")
        worker.kill()
        assert process.wait(600) == 0, project.output()
    log = (project.folder / "data/logs/gan@eyes.log").read_text()
    assert "The cluster has 2." in log
    assert log.count(", GPU 0\n") == 2 and "Resuming from" in log
    assert project.stale("report@eyes") == set()
    assert results(project) == results(serial)
    assert results(project, "reports/eyes/tables") == results(serial, "reports/eyes/tables")


@needs_namespaces
def test_ctrl_c_stops_a_stage_on_the_cluster(project):
    project.edit("params.yaml", "total_kimg: 1.6", "total_kimg: 1000")
    stays = f"{' '.join(ON_RAY)}; sleep 600"  # the cluster must outlive the run
    with project.start(*ISOLATED, "sh", "-c", stays, **OFTEN) as process:
        started = descendants_once(process, project, GAN_CHECKPOINT)
        gan = gan_among(started)
        raylet = gan.parent().parent()
        (runner,) = (p for p in started if is_alive(p) and p.cmdline()[2:4] == ["renata", "run"])
        runner.send_signal(signal.SIGINT)
        wait_for(lambda: not (is_alive(gan) or is_alive(runner)), seconds=30)
        assert is_alive(raylet)
