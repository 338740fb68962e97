"""The phantom's stages from prepare to train, at its usual size and at ten times that."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import yaml

from benchmarks.measure import REPO, Result
from renata.study.reading import read_params

STAGES = {"prepare": "phantom", "ita": "phantom", "partition": "phantom"}
STAGES |= {"fit": "phantom"}


def ten_times_the_images() -> Iterator[Result]:
    (usual, usual_heap), (large, large_heap) = _seconds_and_heap(1), _seconds_and_heap(10)
    sides = f"{large:.0f} s against {usual:.0f} s at the usual size"
    yield Result("The time for ten times the images", sides, large / usual, at_most=11)
    sides = f"at most {large_heap / 1e6:,.0f} MB against {usual_heap / 1e6:,.0f} MB"
    yield Result("The heap for ten times the images", sides, large_heap / usual_heap, at_most=1.25)


def _seconds_and_heap(factor: int) -> tuple[float, int]:
    params = read_params(REPO / "params.yaml")
    study = params["studies"]["phantom"]
    study["seeds"], study["methods"] = 1, {}
    sizes = {"count": params["datasets"]["phantom"]}
    for key, section in (sizes | dict.fromkeys(study["split"], study["split"])).items():
        section[key] = factor * int(section[key])
    with TemporaryDirectory() as folder:
        Path(folder, "params.yaml").write_text(yaml.safe_dump(params), "utf-8")
        peak_heap(folder, "validate")
        start = time.perf_counter()
        heap = max(peak_heap(folder, *stage) for stage in STAGES.items())
        return time.perf_counter() - start, heap


def peak_heap(folder: str, stage: str, *key: str) -> int:
    """Of the stage and its workers. Mapped files are left out: the kernel can drop their pages."""
    command, peak = [sys.executable, REPO / f"stages/{stage}.py", *key], 0
    with Path(folder, "log").open("wb") as log:
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                sizes = [each.memory_info() for each in (process, *process.children(True))]
                peak = max(peak, sum(size.rss - size.shared for size in sizes))
            time.sleep(0.1)
    if process.returncode:
        sys.exit(Path(folder, "log").read_text("utf-8"))
    return peak
