"""The folder in which a stage keeps the checkpoints of its trainings on one partition."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from renata.partition.store import Partition
from renata.pipeline.paths import CHECKPOINTS
from renata.pipeline.stage import loaded_code
from renata.training.device import best_device
from renata.training.recipe import Recipe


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


def fingerprint(settings: object, arrays: Iterable[np.ndarray]) -> str:
    """Of the settings, the data and the code, so that only the same work finds a checkpoint."""
    digest = hashlib.sha256(repr((settings, torch.__version__, best_device().type)).encode())
    for file in loaded_code():
        digest.update(file.read_bytes())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


def checked_recipe(study: str) -> Recipe:
    """The recipe of a study's preset, as the `validate` stage wrote it out."""
    checked = json.loads(Path("data/checked", study, "train.json").read_bytes())
    return Recipe.model_validate(checked["recipe"])
