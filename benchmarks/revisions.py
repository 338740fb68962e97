"""Running another revision of this repository, on this checkout's environment."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import REPO
from renata.study.project import stage_environment
from renata.study.sources import data_folder

FIRST_RELEASE = "ce50251"
# A process starts with its parent's peak memory as its own, so a small one stands in between.
METER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
    "print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
)
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@contextmanager
def checkout(revision: str, existing: Path | None = None) -> Iterator[Path]:
    """The existing one, or else a new clone."""
    commit = _commit(revision, REPO)
    if existing:
        if _commit("HEAD", existing) != commit:
            sys.exit(f"{existing} is not a checkout of {revision}")
        yield existing.resolve()
        return
    with TemporaryDirectory() as temporary:
        clone = Path(temporary, "renata")
        call(["git", "clone", "--no-checkout", str(REPO), str(clone)], REPO)
        call(["git", "checkout", "--detach", commit], clone)
        yield clone


def call(command: list[str], folder: Path) -> str:
    """With the folder's own source, and this checkout's data."""
    own = {"PYTHONPATH": str(folder / "src"), "RENATA_DATA": str(data_folder("osmi", REPO).parent)}
    variables = stage_environment() | own
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def metered(command: list[str], folder: Path = REPO) -> tuple[str, float, float]:
    """What it printed, its seconds of processor time, and its peak memory in GB."""
    *printed, used = call([sys.executable, "-c", METER, *command], folder).splitlines()
    seconds, peak = map(float, used.split())
    return "\n".join(printed), seconds, peak * RSS_UNIT / 1e9


def _commit(revision: str, folder: Path) -> str:
    return call(["git", "rev-parse", "--verify", f"{revision}^{{commit}}"], folder).strip()
