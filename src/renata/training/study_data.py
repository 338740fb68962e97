"""What one seed of a run may learn from, and what it is scored on."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from renata.errors import InputError
from renata.partition.store import (
    CEILING_TRAIN,
    CEILING_VALIDATION,
    TRAIN,
    VALIDATION,
    Partition,
)
from renata.training.encoding import TableEncoder
from renata.training.examples import Examples
from renata.training.method import Method
from renata.training.recipe import Recipe


@dataclass
class StudyData:
    partition: Partition
    method: type[Method]
    synthetic: tuple[pd.DataFrame, np.ndarray] | None = None
    filtered: bool = False
    inputs: pd.DataFrame | np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        dataset, facts = self.partition.dataset, self.partition.facts
        if facts.kind == "images":
            self.inputs = dataset.images()
            return
        hidden = [] if self.method.sees_protected_columns else facts.protected_columns
        features = [name for name in dataset.facts().features if name not in hidden]
        if not features:
            raise InputError("no feature is left once the protected columns are dropped")
        self.inputs = dataset.rows()[features]

    def part(self, name: str, seed: int) -> pd.DataFrame:
        if self.method.sees_excluded:
            name = {TRAIN: CEILING_TRAIN, VALIDATION: CEILING_VALIDATION}.get(name, name)
        return self.partition.part(name, seed)

    def fit_encoder(self, recipe: Recipe, seed: int) -> TableEncoder | None:
        if not isinstance(self.inputs, pd.DataFrame):
            return None
        return TableEncoder.fit(self.inputs.iloc[self.part(TRAIN, seed)["row"]], recipe)

    def examples(self, name: str, seed: int, encoder: TableEncoder | None) -> Examples:
        rows = self.part(name, seed)
        if encoder and isinstance(self.inputs, pd.DataFrame):
            table = encoder(self.inputs.iloc[rows["row"]])
            return Examples.of_inputs(table, rows["label"], rows["group"])
        examples = Examples.of_images(self.inputs, rows["row"], rows["label"], rows["group"])
        if name != TRAIN or self.synthetic is None:
            return examples
        added, images = self.synthetic
        return examples.with_synthetic(images, added["label"], added["group"], self.filtered)
