"""One stage, run by a DVC process of its own, with its output in a log."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

GRACE_SECONDS = 5


def dvc_command(*arguments: str) -> list[str]:
    return [sys.executable, "-m", "dvc", *arguments]


def stage_environment() -> dict[str, str]:
    """Stages call `python`, which must be this one even if its environment isn't activated."""
    return os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    }


class Job:
    def __init__(self, stage: str, root: Path, log: Path, variables: dict[str, str]) -> None:
        self.stage, self.log, self.variables = stage, log, variables
        self._started = time.monotonic()
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_bytes(b"")
        with log.open("ab") as output:  # a worker on another machine appends to it too
            self.process = subprocess.Popen(
                dvc_command("--wait-for-lock", "repro", "--single-item", stage),
                cwd=root,
                env=stage_environment() | variables | {"PYTHONUNBUFFERED": "1"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def last_lines(self, count: int) -> list[str]:
        with self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - 4096))
            lines = log.read().decode(errors="replace").splitlines()
        return [line for line in lines if line.strip()][-count:]

    def signal(self, number: int) -> None:
        """To DVC, the stage and its workers."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)


def stop(jobs: Collection[Job]) -> None:
    """Interrupt them as a terminal would, so that DVC frees its locks. Then end what is left."""
    deadline = time.monotonic() + GRACE_SECONDS
    try:
        for job in jobs:
            job.signal(signal.SIGINT)
        for job in jobs:
            with suppress(subprocess.TimeoutExpired):
                job.process.wait(deadline - time.monotonic())
    finally:
        for job in jobs:
            job.signal(signal.SIGKILL)
            job.process.wait()
