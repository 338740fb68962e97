"""Where a job runs: on a share of this machine, or on a Ray cluster."""

import os
import socket
from collections.abc import Collection
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import torch
from joblib import cpu_count

from renata.errors import InputError
from renata.pipeline.dag import REMOTE

GPU, CORES = "CUDA_VISIBLE_DEVICES", "LOKY_MAX_CPU_COUNT"  # joblib's cpu_count() obeys the second


@dataclass(frozen=True)
class Placement:
    jobs: int
    cores: int
    gpus: tuple[str, ...] = ()
    ray: str | None = None

    @classmethod
    def here(cls, jobs: int | None, ray: str | None = None) -> "Placement":
        if ray:
            _check_cluster(ray)
        count = torch.cuda.device_count()
        names = os.environ[GPU].split(",") if GPU in os.environ else map(str, range(count))
        return cls(jobs or cpu_count(), cpu_count(), tuple(names)[:count], ray)

    def variables(
        self, uses_gpu: bool, log: Path, running: Collection[dict[str, str]], waiting: int
    ) -> dict[str, str] | None:
        """The environment for one of the waiting jobs, or None while there is no room for it."""
        if len(running) >= self.jobs:
            return None
        if uses_gpu and self.ray:
            remote = {REMOTE: "-mrenata.pipeline.remote", "RENATA_LOG": str(log)}
            return remote | {"RAY_ADDRESS": self.ray, "RAY_USAGE_STATS_ENABLED": "0"}
        at_once = min(self.jobs, sum(REMOTE not in other for other in running) + waiting)
        share = {CORES: str(max(1, self.cores // at_once))}
        if not (uses_gpu and self.gpus):
            return share
        free = [gpu for gpu in self.gpus if all(gpu != other.get(GPU) for other in running)]
        return share | {GPU: free[0]} if free else None


def _check_cluster(address: str) -> None:
    """Ray itself would try a wrong address for minutes, once for every stage."""
    if not find_spec("ray"):
        raise InputError("--ray needs Ray: install renata with its `ray` extra")
    try:
        place = urlsplit(f"//{address}")
        if not (place.hostname and place.port):
            raise ValueError("it is not HOST:PORT")
        socket.create_connection((place.hostname, place.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Ray cluster at {address}: {error}. Give the address of its head node"
        ) from None
