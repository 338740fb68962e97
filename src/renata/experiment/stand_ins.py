"""Weights under which validation rows stand in for each cell that training lacks."""

from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from renata.cells import are_linked
from renata.experiment.sweep import StudyData
from renata.experiment.workers import run_jobs
from renata.partition.store import TRAIN, VALIDATION, Partition
from renata.training.additive import density_ratios
from renata.training.device import borrowed_threads
from renata.training.learner import Learner
from renata.training.recipe import Recipe

COLUMNS = ["fold", "seed", "row", "label", "group", "weight"]


def stand_ins(partition: Partition, recipe: Recipe, seeds: int, work: Path) -> pd.DataFrame:
    """A row per fold, seed, validation row and missing cell. None where the cells aren't linked."""
    trainings = {name: StudyData(each, Learner) for name, each in partition.trainings().items()}
    jobs = [
        partial(_weights, fold, data, recipe, seed, work / str(number))
        for number, ((fold, data), seed) in enumerate(product(trainings.items(), range(seeds)))
    ]
    found = tqdm(run_jobs(jobs, recipe.threads), "forecast", len(jobs), unit="model")
    return pd.concat([part for parts in found for part in parts] or [pd.DataFrame(columns=COLUMNS)])


def _weights(
    fold: str, data: StudyData, recipe: Recipe, seed: int, work: Path
) -> list[pd.DataFrame]:
    cells, train = data.partition.facts.cells, data.part(TRAIN, seed)
    if not are_linked(cells.count(train["label"], train["group"]) > 0):
        return []
    with borrowed_threads(recipe.threads):
        ratios = density_ratios(data.task(recipe, seed, data.fit_encoder(recipe, seed), work))
    rows = data.part(VALIDATION, seed)["row"]
    return [
        pd.DataFrame(dict(zip(COLUMNS, (fold, seed, rows, y, g, ratios[:, y, g]), strict=True)))
        for y, g in cells.missing
    ]
