"""C1: classifiers of the label and of the group, trained on real images."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from renata.errors import InputError
from renata.generative.editing.spec import Factor
from renata.partition.store import TRAIN, VALIDATION, Partition
from renata.training.examples import Examples
from renata.training.fitting import fit_classifier, probabilities
from renata.training.networks import Classifier
from renata.training.recipe import Recipe

FACTORS: tuple[Factor, Factor] = ("label", "group")


@dataclass(frozen=True)
class ImageClassifiers:
    networks: dict[Factor, Classifier]

    def __call__(self, images: np.ndarray) -> dict[Factor, np.ndarray]:
        """Each factor's probabilities, shaped (images, classes)."""
        unknown = np.zeros(len(images))
        examples = Examples.of_inputs(images, unknown, unknown)
        return {name: probabilities(network, examples) for name, network in self.networks.items()}


def fit_image_classifiers(
    partition: Partition, recipe: Recipe, unconfounded: bool, seed: int, work: Path | None = None
) -> ImageClassifiers:
    """With no older women to learn from, "older" comes to mean "male", and "female" "younger".

    `unconfounded` prevents that: each factor is learnt only where the other says nothing about it.
    """
    facts, images = partition.facts, partition.dataset.images()
    train, validation = partition.part(TRAIN), partition.part(VALIDATION)
    if unconfounded:
        recipe = recipe.model_copy(update={"sampling": "cells"})
    networks = {}
    for factor, other in (FACTORS, FACTORS[::-1]):
        strata = complete_strata(train, factor, other) if unconfounded else train[other].unique()
        parts = [
            _examples(images, rows[rows[other].isin(strata)], factor, other)
            for rows in (train, validation)
        ]
        if not all(parts):
            raise InputError(
                f"`hold` needs a {other} in which every {factor} has training and validation "
                "rows, and the exclusions leave none. Thin a cell with `keep`, or remove `hold`"
            )
        classes = len(facts.labels if factor == "label" else facts.groups)
        networks[factor] = fit_classifier(
            recipe, parts[0], parts[1], seed, classes, work and work / factor
        )
    return ImageClassifiers(networks)


def complete_strata(rows: pd.DataFrame, factor: Factor, other: Factor) -> list[int]:
    """The values of `other` that occur with every value of `factor`."""
    present = pd.crosstab(rows[other], rows[factor]) > 0
    return present.index[present.all(axis="columns")].tolist()


def _examples(images: np.ndarray, rows: pd.DataFrame, factor: Factor, other: Factor) -> Examples:
    # Batches are balanced over 2 · groups + labels, so the spacing keeps many classes apart.
    spacing = int(rows[factor].max()) + 1 if len(rows) else 1
    return Examples.of_images(images, rows["row"], rows[factor], rows[other] * spacing)
