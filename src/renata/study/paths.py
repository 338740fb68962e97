"""Where a pipeline keeps things, relative to the folder that holds its params.yaml."""

import json
from pathlib import Path
from typing import Any

from renata.datasets.store import Dataset
from renata.partition.store import Partition, PartitionFacts

CHECKED = Path("data/checked")  # the stamps
SOURCES_DIGEST = CHECKED / "sources"
CHECKPOINTS = Path("data/checkpoints")
STAND_INS = "weights.parquet"  # in a study's forecast/


def dataset_named(name: str) -> Dataset:
    return Dataset(Path("data/datasets") / name / "prepared")


def ita_folder(dataset: str) -> Path:
    return Path("data/datasets") / dataset / "ita"


def study_folder(study: str) -> Path:
    return Path("data/studies") / study


def partitioned_study(study: str) -> dict[str, Any]:
    """The params that the partition on disk was drawn from."""
    file = study_folder(study) / "cells.json"
    return json.loads(file.read_bytes()).get("study", {}) if file.is_file() else {}


def load_partition(study: str) -> Partition:
    folder = study_folder(study) / "real"
    return Partition.load(folder, dataset_named(PartitionFacts.load(folder).dataset))
