"""The whole pipeline: beside another revision on the same environment, and beside plain DVC."""

import os
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measure import Result, seconds
from benchmarks.revisions import call, checkout
from renata.study.project import dvc_command

STUDIES = ("osmi_gender", "osmi_age")
IDLE_ROUNDS = 3
BETA, TARGET = "studies.phantom.methods.renata.beta", "report@phantom"
BETAS = ("0.05", "0.1", "0.25", "0.5", "1.0")
# What ./run calls. The script itself would install each revision's own requirements.
RUN = [sys.executable, "-m", "renata", "run"]


def osmi_against(revision: str) -> Iterator[Result]:
    command = [*RUN, *STUDIES]
    with checkout("HEAD") as mine, checkout(revision) as other:
        (ours, _), (theirs, _) = (_from_nothing(command, clone) for clone in (mine, other))
        sides = f"{ours:.0f} s against {theirs:.0f} s at {revision}"
        yield Result("The OSMI studies from nothing", sides, theirs / ours, at_least=2)
        runs = [partial(call, command, clone) for clone in (mine, other)]
        ours, theirs = np.median([[*map(seconds, runs)] for _ in range(IDLE_ROUNDS)], axis=0)
    sides = f"{ours:.1f} s against {theirs:.1f} s at {revision}"
    yield Result("Their time with nothing stale", sides, ours / theirs, at_most=0.5)


def two_jobs_against_dvc() -> Iterator[Result]:
    with checkout("HEAD") as first, checkout("HEAD") as second:
        serial, busy = _from_nothing(dvc_command("repro", *(f"report@{s}" for s in STUDIES)), first)
        parallel, _ = _from_nothing([*RUN, "--jobs", "2", *STUDIES], second)
    sides = (
        f"{parallel:.0f} s against {serial:.0f} s for dvc repro, which kept {busy:.2f} cores busy"
    )
    yield Result("The OSMI studies with --jobs 2", sides, serial / parallel, at_least=1.6)


def sweep_against_the_queue() -> Iterator[Result]:
    """Five values of β on the phantom. Each side starts from a clone with nothing built."""
    override = f"{BETA}={','.join(BETAS)}"
    queue = [
        dvc_command(
            "exp", "run", "--queue", "--name", f"beta-{beta}", "-S", f"{BETA}={beta}", TARGET
        )
        for beta in BETAS
    ]
    sides = [[[*RUN, "phantom", "-S", override]], [*queue, dvc_command("exp", "run", "--run-all")]]
    (ours, swept), (theirs, queued) = map(_experiments, sides)
    if len(swept) != len(BETAS) or swept != queued:
        sys.exit("the sweep and the queue did not give the same results")
    timings = f"{ours:.0f} s against {theirs:.0f} s for DVC's queue, with equal results"
    yield Result("Five values of β on the phantom", timings, ours / theirs, at_most=0.5)


def _experiments(commands: list[list[str]]) -> tuple[float, dict[str, str]]:
    """The seconds that they take in a new clone, and each experiment's results.csv."""
    with checkout("HEAD") as clone:
        for key, value in (("user.name", "benchmark"), ("user.email", "benchmark@example.com")):
            call(["git", "config", key, value], clone)
        taken = seconds(lambda: [call(command, clone) for command in commands])
        refs = call(["git", "for-each-ref", "--format=%(refname)", "refs/exps/??/*/*"], clone)
        return taken, {
            Path(ref).name: call(["git", "show", f"{ref}:reports/phantom/results.csv"], clone)
            for ref in refs.split()
        }


def _from_nothing(command: list[str], clone: Path) -> tuple[float, float]:
    """The seconds taken, and the mean number of cores in use."""
    shutil.rmtree(clone / "reports")
    (clone / "dvc.lock").unlink(missing_ok=True)
    before = os.times()
    taken = seconds(lambda: call(command, clone))
    after = os.times()
    if not all((clone / "reports" / study / "index.html").exists() for study in STUDIES):
        sys.exit(f"`{' '.join(command)}` did not build {' and '.join(STUDIES)} in {clone}")
    return taken, (sum(after[2:4]) - sum(before[2:4])) / taken
