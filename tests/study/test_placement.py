import socket
from pathlib import Path

import pytest
import torch

from renata.errors import InputError
from renata.study import scheduler
from renata.study.remote import PASSED_ON
from renata.study.scheduler import CORES, GPU, Placement, wants_a_gpu


def start(placement, *uses_gpu):
    """The variables of as many of these jobs as have room."""
    running = []
    for needs in uses_gpu:
        if found := placement.variables(needs, Path("log"), running, len(uses_gpu) - len(running)):
            running.append(found)
    return running


@pytest.mark.parametrize(("waiting", "cores"), [(1, ["8"]), (2, ["4", "4"]), (5, ["2"] * 3)])
def test_jobs_share_the_cores(waiting, cores):
    assert [job[CORES] for job in start(Placement(jobs=3, cores=8), *[False] * waiting)] == cores


def test_by_default_two_jobs_may_each_use_every_core(monkeypatch):
    monkeypatch.setattr(scheduler, "cpu_count", lambda: 8)
    assert start(Placement.here(), False, False, False) == [{CORES: "8"}] * 2


def test_a_visible_gpu_has_one_job_and_other_stages_pass_those_that_wait_for_one(monkeypatch):
    monkeypatch.setenv(GPU, "5,2")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    jobs = start(Placement(jobs=4, cores=8), True, True, True, False)
    assert [job.get(GPU) for job in jobs] == ["5", "2", None]


def test_only_work_on_images_waits_for_a_gpu():
    long = Path(__file__).parents[2] / "stages/long"
    wanting = ["gan@fairface_ita", "train@fairface_gender-ad", "embed@fairface_features"]
    others = ["fit@adult", "forecast@adult_missing", "fit@fairface_race_features"]
    assert [stage for stage in wanting + others if wants_a_gpu(long, stage)] == wanting


def test_ray_gets_the_gpu_stages_alone():
    remote, local = start(Placement(jobs=2, cores=8, ray="head:6379"), True, False)
    assert remote["RAY_ADDRESS"] == "head:6379"
    assert local == {CORES: "8"}


def test_a_worker_gets_what_it_needs_to_fetch_weights_and_no_other_secret():
    needed = ["HF_TOKEN", "HF_ENDPOINT", "https_proxy", "NO_PROXY", "SSL_CERT_FILE", "RENATA_DATA"]
    names = [*needed, "AWS_SECRET_ACCESS_KEY", "CUDA_VISIBLE_DEVICES", "PATH"]
    assert [*filter(PASSED_ON.fullmatch, names)] == needed


def test_a_wrong_address_is_named_at_once():
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{refusing.getsockname()[1]}", "127.0.0.1", "127.0.0.1:x"):
            with pytest.raises(InputError, match=f"no Ray cluster at {address}"):
                Placement.here(2, address)
