"""A prepared data set on disk: rows.parquet, about.json and, for images, images.npy."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from renata.pictures import UNMANAGED, Decoding
from renata.spec import Kind


class DatasetFacts(BaseModel):
    kind: Kind
    digest: str  # of the rows and pixels: it carries a change on through the partition
    features: list[str] = []  # a table's model inputs, in order
    missing: dict[str, list[str]] = {}  # the features' codes for no value, for `predict` to repeat
    blank: dict[str, str] = {}  # and what their empty cells mean
    credit: str = ""
    synthetic: bool = False
    shareable: bool = False  # whether its real images may appear in a report
    crop: str = "none"  # how a source picture became a packed one, so that `predict` can repeat it
    decoding: Decoding = UNMANAGED
    skipped: dict[str, str] = {}  # file or row: why it was left out


@dataclass(frozen=True)
class Dataset:
    """Row i of `rows` goes with image i. Rows have a unique `id` and a `person`, both text."""

    folder: Path

    def facts(self) -> DatasetFacts:
        return DatasetFacts.model_validate_json((self.folder / "about.json").read_bytes())

    def rows(self) -> pd.DataFrame:
        return pd.read_parquet(self.folder / "rows.parquet")

    def images(self) -> np.ndarray:
        """Memory-mapped uint8 RGB, shaped (rows, size, size, 3)."""
        return np.load(self.folder / "images.npy", mmap_mode="r")
