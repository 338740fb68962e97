"""The search for near-copies among 20,000 synthetic thumbnails, and among ten times as many."""

import tracemalloc
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from benchmarks.measure import Result, seconds
from renata.datasets.picture_copies import SIDE, near_copies

FEW, MANY = 20_000, 200_000
BLOCK, COPIES_PER_BLOCK = 1000, 100


def ten_times_the_pictures() -> Iterator[Result]:
    few_seconds, few_bytes, _ = _search(FEW)
    many_seconds, many_bytes, found = _search(MANY)
    sides = f"{many_seconds:.1f} s for {MANY:,} against {few_seconds:.1f} s for {FEW:,}"
    yield Result("The time to find near-copies", sides, many_seconds / few_seconds, at_most=13)
    sides = f"{many_bytes / 1e6:,.0f} MB against {few_bytes / 1e6:,.0f} MB, with the thumbnails"
    yield Result("The memory to find near-copies", sides, many_bytes / few_bytes, at_most=11)
    planted = MANY * COPIES_PER_BLOCK // BLOCK
    sides = f"{found:,} of {planted:,}"
    yield Result("The near-copies found", sides, 100 * found / planted, at_least=99, unit="%")


def _search(count: int) -> tuple[float, int, int]:
    """Its seconds, its peak bytes, and how many of the planted copies it found."""
    rng, each, found = np.random.default_rng(0), np.arange(count), []
    thumbnails = np.concatenate([_block(rng) for _ in range(count // BLOCK)])
    tracemalloc.start()
    taken = seconds(lambda: found.append(near_copies(thumbnails, each, each)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return taken, peak + thumbnails.nbytes, np.sum(np.diff(found[0]) == COPIES_PER_BLOCK)


def _block(rng: np.random.Generator) -> np.ndarray:
    """All show one disc, so each has candidates to compare: the slowest case."""
    disc = np.hypot(*np.indices((SIDE, SIDE)) - (SIDE - 1) / 2) < 0.45 * SIDE
    grey = (
        60 + 100 * disc + ndimage.gaussian_filter(rng.normal(0, 40, (BLOCK, SIDE, SIDE)), (0, 1, 1))
    )
    originals = grey[:COPIES_PER_BLOCK]
    grey[COPIES_PER_BLOCK : 2 * COPIES_PER_BLOCK] = 1.1 * originals + rng.normal(
        0, 1, originals.shape
    )
    return grey.clip(0, 255).astype(np.uint8)
