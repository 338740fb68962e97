"""A trained model with its preprocessing, kept as one safetensors file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from renata.errors import InputError
from renata.files import write_whole
from renata.pictures import UNMANAGED, Decoding
from renata.training.device import best_device
from renata.training.encoding import TableEncoder
from renata.training.examples import Examples
from renata.training.loop import probabilities
from renata.training.networks import Classifier, build_classifier
from renata.training.recipe import Recipe
from renata.training.thresholds import GroupThresholds

FORMAT_VERSION = 1


class ModelCard(BaseModel):
    format_version: int = FORMAT_VERSION
    run: str
    setting: str
    seed: int
    recipe: Recipe
    labels: list[str]
    groups: list[str]
    encoder: TableEncoder | None = None  # for tables
    packed_size: int | None = None  # for images, with the crop that made them
    crop: str = "none"
    decoding: Decoding = UNMANAGED
    thresholds: GroupThresholds | None = None  # if set, scoring needs each row's group


@dataclass(frozen=True)
class Model:
    card: ModelCard
    network: Classifier

    def save(self, path: Path) -> None:
        weights = {name: w.cpu().contiguous() for name, w in self.network.state_dict().items()}
        write_whole(path, save(weights, {"renata": self.card.model_dump_json()}))

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with safe_open(path, "pt") as file:
                described = json.loads((file.metadata() or {})["renata"])
        except (OSError, SafetensorError, KeyError) as error:
            raise InputError(f"{path} is not a model saved by renata: {error}") from None
        if described["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was saved by a newer release: upgrade renata to open it")
        card = ModelCard.model_validate(described)
        recipe = card.recipe.model_copy(update={"pretrained": False})
        network = build_classifier(recipe, card.encoder.widths if card.encoder else ())
        network.load_state_dict(load_file(path))
        return cls(card, network.to(best_device()).eval())

    def predict(
        self, data: pd.DataFrame | np.ndarray, groups: np.ndarray | None = None
    ) -> pd.DataFrame:
        """A score and a decision for a table's rows, or for uint8 images at the packed size."""
        if groups is None and self.card.thresholds:
            raise InputError(f"'{self.card.run}' has a threshold per group: give each row's group")
        inputs = self.card.encoder(data) if self.card.encoder else data
        unknown = np.zeros(len(inputs))
        return self.score(
            Examples.of_inputs(inputs, unknown, unknown if groups is None else groups)
        )

    def score(self, examples: Examples) -> pd.DataFrame:
        scores = probabilities(self.network, examples)[:, 1]
        decisions = scores >= 0.5
        if self.card.thresholds:
            scores = self.card.thresholds(scores, examples.groups)
            decisions = np.random.default_rng(self.card.seed).random(len(scores)) < scores
        return pd.DataFrame({"score": scores, "decision": decisions.astype("int8")})


def model_path(run_folder: Path, setting: str, seed: int) -> Path:
    return run_folder / "models" / (setting or "default") / f"seed{seed}.safetensors"
