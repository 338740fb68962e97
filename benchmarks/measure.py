"""What the benchmarks share: a result, and ways to time work."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch

REPO = Path(__file__).resolve().parents[1]
Value = TypeVar("Value")


@dataclass(frozen=True)
class Result:
    work: str
    sides: str  # what each side measured
    value: float
    at_least: float | None = None
    at_most: float | None = None
    unit: str = "×"

    def __str__(self) -> str:
        value, unit = self.value, self.unit
        if self.at_most:
            target, is_met = f"at most {self.at_most:,g}", value <= self.at_most
        else:
            assert self.at_least
            target, is_met = f"at least {self.at_least:,g}", value >= self.at_least
        verdict = "met" if is_met else "MISSED"
        return (
            f"{self.work}: {value:,.2f}{unit}, target {target}{unit}: {verdict}\n    {self.sides}"
        )


def seconds(work: Callable[[], object]) -> float:
    _wait_for_gpu()
    start = time.perf_counter()
    work()
    _wait_for_gpu()
    return time.perf_counter() - start


def in_fresh_process(function: Callable[..., Value], *arguments: Any) -> Value:
    """So that neither side gains from the other's allocator settings or tuned kernels."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _wait_for_gpu() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
