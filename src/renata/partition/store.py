"""A study's partition on disk, and the synthetic rows that may be added to it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from renata.datasets.store import Dataset, Kind

TRAIN, VALIDATION, MAIN_TEST = "train", "validation", "main"
CEILING_TRAIN, CEILING_VALIDATION = "ceiling_train", "ceiling_validation"


class PartitionFacts(BaseModel):
    """No cutoffs and no timestamps, so that an unchanged partition stops a recompute."""

    dataset: str
    digest: str
    kind: Kind
    labels: list[str]  # the names of label 0 and label 1
    groups: list[str]
    test_sets: dict[str, list[str]]  # "main" and each transfer test: its groups
    balanced_test: bool  # whether the test cells' sizes are fixed by design
    excluded: list[tuple[int, int]]  # (label, group) cells that are absent or thinned
    protected_columns: list[str]
    splits: int


@dataclass(frozen=True)
class Partition:
    """`rows` has the columns split, part, row, person, label and group.

    `row` is a position in the prepared data set. `person`, `label` and `group` are integer codes;
    in a transfer test, `group` counts in that test's own groups.
    """

    facts: PartitionFacts
    rows: pd.DataFrame

    @classmethod
    def load(cls, study: str) -> Self:
        folder = study_folder(study) / "real"
        facts = PartitionFacts.model_validate_json((folder / "about.json").read_bytes())
        return cls(facts, pd.read_parquet(folder / "rows.parquet"))

    def save(self, study: str) -> None:
        folder = study_folder(study) / "real"
        folder.mkdir(parents=True, exist_ok=True)
        self.rows.to_parquet(folder / "rows.parquet", index=False)
        (folder / "about.json").write_text(self.facts.model_dump_json(indent=2), "utf-8")

    @property
    def dataset(self) -> Dataset:
        return Dataset.named(self.facts.dataset)

    def part(self, name: str, seed: int = 0) -> pd.DataFrame:
        """The rows of one part, in the split that this seed uses."""
        chosen = (self.rows["part"] == name) & (self.rows["split"] == seed % self.facts.splits)
        return self.rows[chosen].reset_index(drop=True)


def study_folder(study: str) -> Path:
    return Path("data/studies") / study


def load_synthetic(study: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The synthetic rows (label and group codes) and their images, at the packed size."""
    folder = study_folder(study) / "augmented"
    return pd.read_parquet(folder / "rows.parquet"), np.load(folder / "images.npy", mmap_mode="r")
