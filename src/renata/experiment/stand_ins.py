"""Weights under which held-out rows of other cells stand in for each cell that training lacks."""

from collections.abc import Iterable
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from renata.cells import are_linked
from renata.experiment.plan import StudyData
from renata.experiment.workers import run_jobs
from renata.partition.store import MAIN_TEST, TRAIN, VALIDATION, Partition
from renata.training.additive import density_ratios
from renata.training.device import borrowed_threads
from renata.training.learner import Learner
from renata.training.recipe import Recipe

COLUMNS = ["fold", "seed", "row", "label", "group", "weight"]


def stand_ins(partition: Partition, recipe: Recipe, seeds: int, work: Path) -> pd.DataFrame:
    """A row per fold, seed, stand-in and missing cell. None where the cells aren't linked."""
    trainings = {name: StudyData(each, Learner) for name, each in partition.trainings().items()}
    jobs = [
        partial(stand_ins_of, fold, data, recipe, seed, work / str(number))
        for number, ((fold, data), seed) in enumerate(product(trainings.items(), range(seeds)))
    ]
    found = tqdm(run_jobs(jobs, recipe.threads), "forecast", len(jobs), unit="model")
    return joined(found)


def joined(found: Iterable[list[pd.DataFrame]]) -> pd.DataFrame:
    return pd.concat([part for parts in found for part in parts] or [pd.DataFrame(columns=COLUMNS)])


def stand_ins_of(
    fold: str, data: StudyData, recipe: Recipe, seed: int, work: Path | None = None
) -> list[pd.DataFrame]:
    """Those of one training: a table for each missing cell."""
    cells, train = data.partition.facts.cells, data.part(TRAIN, seed)
    trained = cells.count(train["label"], train["group"])
    if not are_linked(trained > 0):
        return []
    # Few rows resemble a missing cell, so the other cells' test rows serve too.
    test = data.part(MAIN_TEST, seed)
    is_present = ~pd.MultiIndex.from_frame(test[["label", "group"]]).isin(cells.missing)
    rows = pd.concat([data.part(VALIDATION, seed), test[is_present]])
    encoder = data.fit_encoder(recipe, seed)
    with borrowed_threads(recipe.threads):
        ratios = density_ratios(data.task(recipe, seed, encoder, work), data.encoded(rows, encoder))
    # The ratios are against training's mix of cells, which these rows must be given.
    labels, groups = rows["label"].to_numpy(), rows["group"].to_numpy()
    mix = trained[labels, groups] / cells.count(labels, groups)[labels, groups]
    lines = ((fold, seed, rows["row"], y, g, mix * ratios[:, y, g]) for y, g in cells.missing)
    return [pd.DataFrame(dict(zip(COLUMNS, line, strict=True))) for line in lines]
