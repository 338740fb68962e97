"""The whole pipeline: with two jobs, and with nothing to do."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import REPO, Result, seconds
from renata.datasets.archives import data_folder
from renata.pipeline.project import dvc_command

STUDIES = ("osmi_gender", "osmi_age")


def two_jobs_against_dvc() -> Iterator[Result]:
    serial, busy = _in_a_fresh_copy(dvc_command("repro", *(f"report@{s}" for s in STUDIES)))
    parallel, _ = _in_a_fresh_copy(["./run", "--jobs", "2", *STUDIES])
    sides = (
        f"{parallel:.0f} s against {serial:.0f} s for dvc repro, which kept {busy:.2f} cores busy"
    )
    yield Result("The OSMI studies with --jobs 2", sides, serial / parallel, at_least=1.6)


def with_nothing_stale() -> Iterator[Result]:
    _call(["./run"], REPO)  # builds the quick studies in this checkout, if they are stale
    taken = seconds(lambda: _call(["./run"], REPO))
    yield Result("./run with nothing stale", "in this checkout", taken, at_most=10, unit=" s")


def _in_a_fresh_copy(command: list[str]) -> tuple[float, float]:
    """The seconds taken, and the mean number of cores in use."""
    with TemporaryDirectory() as temporary:
        copy = Path(temporary, "renata")
        _call(["git", "clone", "--quiet", str(REPO), str(copy)], REPO)
        shutil.rmtree(copy / "reports")
        (copy / "dvc.lock").unlink(missing_ok=True)
        (copy / ".venv").symlink_to(REPO / ".venv")
        before = os.times()
        taken = seconds(lambda: _call(command, copy))
        after = os.times()
        if not all((copy / "reports" / study / "index.html").exists() for study in STUDIES):
            sys.exit(f"`{' '.join(command)}` did not build {' and '.join(STUDIES)}")
    return taken, (sum(after[2:4]) - sum(before[2:4])) / taken


def _call(command: list[str], folder: Path) -> None:
    variables = os.environ | {"RENATA_DATA": str(data_folder("osmi", REPO).parent)}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
