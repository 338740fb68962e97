"""The whole pipeline: beside another revision on the same environment, and beside plain DVC."""

import os
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measure import REPO, Result, seconds
from benchmarks.revisions import call, checkout
from renata.pipeline.project import dvc_command

STUDIES = ("osmi_gender", "osmi_age")
IDLE_ROUNDS = 3
# What ./run calls. The script itself would install each revision's own requirements.
RUN = [sys.executable, "-m", "renata", "run"]


def osmi_against(revision: str) -> Iterator[Result]:
    (ours, _), (theirs, _) = (_from_nothing([*RUN, *STUDIES], side) for side in ("HEAD", revision))
    sides = f"{ours:.0f} s against {theirs:.0f} s at {revision}"
    yield Result("The OSMI studies from nothing", sides, theirs / ours, at_least=2)


def idle_against(revision: str, built: Path | None) -> Iterator[Result]:
    """In this checkout, and in `built` or else a new clone. Each first builds what is stale."""
    with checkout(revision, built) as other:
        runs = [partial(call, RUN, folder) for folder in (REPO, other)]
        rounds = [[seconds(run) for run in runs] for _ in range(1 + IDLE_ROUNDS)]
    ours, theirs = np.median(rounds[1:], axis=0)
    sides = f"{ours:.1f} s against {theirs:.1f} s at {revision}"
    yield Result("The time of ./run with nothing stale", sides, ours / theirs, at_most=0.5)


def two_jobs_against_dvc() -> Iterator[Result]:
    serial, busy = _from_nothing(dvc_command("repro", *(f"report@{s}" for s in STUDIES)), "HEAD")
    parallel, _ = _from_nothing([*RUN, "--jobs", "2", *STUDIES], "HEAD")
    sides = (
        f"{parallel:.0f} s against {serial:.0f} s for dvc repro, which kept {busy:.2f} cores busy"
    )
    yield Result("The OSMI studies with --jobs 2", sides, serial / parallel, at_least=1.6)


def _from_nothing(command: list[str], revision: str) -> tuple[float, float]:
    """The seconds taken, and the mean number of cores in use."""
    with checkout(revision) as clone:
        shutil.rmtree(clone / "reports")
        (clone / "dvc.lock").unlink(missing_ok=True)
        before = os.times()
        taken = seconds(lambda: call(command, clone))
        after = os.times()
        if not all((clone / "reports" / study / "index.html").exists() for study in STUDIES):
            sys.exit(f"`{' '.join(command)}` did not build {' and '.join(STUDIES)} at {revision}")
    return taken, (sum(after[2:4]) - sum(before[2:4])) / taken
