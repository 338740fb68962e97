"""The folder in which a stage keeps the checkpoints of its trainings on one partition."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from renata.checkpoint import CHECKPOINTS, fingerprint
from renata.partition.store import Partition


@contextmanager
def work_folder(
    name: str, partition: Partition, settings: object, more_data: Iterable[np.ndarray] = ()
) -> Iterator[Path]:
    """It stays if the stage fails or is killed, and goes once the work is done."""
    # The facts hold a digest of the data set's rows and pixels.
    described = (settings, partition.facts, partition.dataset.facts())
    rows = np.frombuffer(partition.rows.to_parquet(), "uint8")
    folder = CHECKPOINTS / f"{name}-{fingerprint(described, [rows, *more_data])}"
    folder.mkdir(parents=True, exist_ok=True)
    yield folder
    shutil.rmtree(folder)
