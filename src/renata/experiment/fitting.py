"""One method, fitted for use: a study of one model, in memory, that measures that very model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from renata.cells import Cells
from renata.datasets.store import Dataset
from renata.errors import InputError
from renata.evaluation.aggregates import BASELINE, Aggregates
from renata.evaluation.selection import Selection
from renata.evaluation.study import TrainedRun, evaluate_study
from renata.experiment.models import SavedModel
from renata.experiment.plan import RunPlan, StudyData
from renata.experiment.presets import BUILT_IN_PRESETS, RECOMMENDED
from renata.experiment.runs import Run, find_method, refuse_estimator
from renata.experiment.stand_ins import joined, stand_ins_of
from renata.partition.attributes import key
from renata.partition.counts import CellReport
from renata.partition.pools import Pool
from renata.partition.split import build_partition
from renata.partition.store import (
    CEILING_TRAIN,
    CEILING_VALIDATION,
    MAIN_TEST,
    TRAIN,
    VALIDATION,
    Partition,
    PartitionFacts,
)
from renata.partition.study import AVAILABLE, Split, Study
from renata.spec import Kind
from renata.training.learner import Learner
from renata.training.recipe import BOOSTING, Recipe

SEEDS = 3
FEWEST_TEST_ROWS, MOST_TEST_ROWS = 50, 2000  # of a cell: ±14 and ±2 points


@dataclass(frozen=True)
class Choice:
    """What to train on what. `line` is an entry of a study's `methods`, with its `method`."""

    line: dict[str, Any]
    dataset: Dataset
    estimator: Any = None
    seed: int = 0
    protected_columns: Sequence[str] = ()  # features that `blind` hides, beyond the study's own

    @property
    def kind(self) -> Kind:
        return self.dataset.facts().kind

    @property
    def run(self) -> Run:
        return chosen_run(self.line, self.kind, self.estimator is not None)

    @property
    def recipe(self) -> Recipe:
        return self.run.recipe(BUILT_IN_PRESETS[self.kind]["train"], "method")

    def plan(self, partition: Partition) -> RunPlan:
        run, recipe = self.run, self.recipe
        return RunPlan(
            run.method, run, self.kind, recipe, 1, partition, None, estimator=self.estimator
        )

    def baseline(self) -> Self:
        return replace(self, line={"method": BASELINE, "train": self.run.train})


def chosen_run(line: dict[str, Any], kind: Kind, has_estimator: bool = False) -> Run:
    """The method "auto" is the recommended one."""
    name = line.get("method", "auto")
    name = next(iter(RECOMMENDED[kind])) if name == "auto" else name
    run = Run.parse(line | {"study": "", "data": "real", "method": name}, "method")
    if find_method(run.method).sees_excluded:
        raise InputError(f"'{run.method}' is a study's reference, and no method to use")
    if has_estimator or run.train.get("network") == BOOSTING:
        refuse_estimator(run.method)
    run.settings("method")
    return run


@dataclass(frozen=True)
class Fitted:
    model: SavedModel
    aggregates: Aggregates
    partition: Partition
    counts: CellReport


def fit_for_use(study: Study, choice: Choice, compare: bool) -> Fitted:
    """With `compare`, the aggregates hold a baseline too. Otherwise the method is its own."""
    partition, counts = _partition(study, choice)
    choice.run.check(study, choice.recipe, choice.kind, "method", partition.facts.cells.classes)
    name = choice.run.method if compare else BASELINE
    choices = {BASELINE: choice.baseline()} | {name: choice}
    trained = {run: _train(each, partition) for run, each in choices.items()}

    weights = None
    if partition.facts.is_forecast:
        trainings = partition.trainings().items()
        weights = joined(
            stand_ins_of(fold, StudyData(each, Learner), choice.recipe, choice.seed)
            for fold, each in trainings
        ).assign(seed=0)
    runs = {run: predicted for run, (predicted, _) in trained.items()}
    runs[name].about.description += ". This is the saved model"
    aggregates = evaluate_study(study.dataset, partition.facts, runs, Selection(), weights)
    model = trained[name][1][aggregates.selected(name).setting]
    card = model.card.model_copy(update={"cells": _cells(aggregates, name, partition, counts)})
    return Fitted(replace(model, card=card), aggregates, partition, counts)


def fit_without_groups(labels: pd.Series, choice: Choice) -> SavedModel:
    """A plain model of every row, for categorical `labels`. Nothing is held out or measured."""
    choice, codes = choice.baseline(), labels.cat.codes.to_numpy()
    cells = Cells(labels=[*labels.cat.categories], groups=["all"])
    rows = pd.DataFrame({"row": range(len(codes)), "person": 0, "label": codes, "group": 0})
    pool = Pool(rows.assign(person=choice.dataset.rows()["person"].factorize()[0]), cells)
    validation = pool.shuffled(choice.seed).take_share(Split().validation_share)
    train = pool.without_people(validation)
    if not (train.sizes.all() and validation.sizes.all()):  # too few rows to spare any
        train = validation = pool
    parts = pd.concat([train.rows.assign(part=TRAIN), validation.rows.assign(part=VALIDATION)])
    facts = PartitionFacts(
        dataset="",
        digest="",
        kind=choice.kind,
        cells=cells,
        test_sets={},
        balanced_test=False,
        protected_columns=[],
        splits=1,
    )
    partition = Partition(facts, parts.assign(fold="", split=0), choice.dataset)
    return _averaged_model(choice.plan(partition), "", choice.seed)


def _averaged_model(plan: RunPlan, setting: str, first_seed: int) -> SavedModel:
    """A method that draws nothing gives the same model twice, and is then kept once."""
    seeds: list[SavedModel] = []
    for seed in range(first_seed, first_seed + SEEDS):
        seeds.append(plan.train(setting, seed)[0])
        if len(seeds) == 2 and pd.DataFrame.equals(*(plan.predictions(m, 0) for m in seeds)):
            return seeds[0]
    return SavedModel.average(seeds)


def _partition(study: Study, choice: Choice) -> tuple[Partition, CellReport]:
    """With half of a study's test rows, since here the model matters as much as its measure."""
    rows, facts = choice.dataset.rows(), choice.dataset.facts()
    partition, counts = build_partition(rows, facts, study)
    if not study.split.column:
        test, cells = partition.part(MAIN_TEST), partition.facts.cells
        sizes = cells.count(test["label"], test["group"])
        # A rare cell that has to be trained on gives fewer rows than the rest, and has no say.
        usual = max(n for cell, n in np.ndenumerate(sizes) if cells.state(*cell) == "present")
        size = min(max(usual // 2, min(usual, FEWEST_TEST_ROWS)), MOST_TEST_ROWS)
        split = study.split.model_copy(update={"test_per_cell": int(size)})
        partition, counts = build_partition(rows, facts, study.model_copy(update={"split": split}))
    counts.cells = [c for c in counts.cells if c.part not in (CEILING_TRAIN, CEILING_VALIDATION)]
    hidden = set(map(key, choice.protected_columns))
    partition.facts.protected_columns += [name for name in facts.features if key(name) in hidden]
    return replace(partition, source=choice.dataset), counts


def _train(choice: Choice, partition: Partition) -> tuple[TrainedRun, dict[str, SavedModel]]:
    """The averaged models' predictions, as one seed's, and the study's own models by setting."""
    models, predictions = {}, []
    for fold, training in partition.trainings().items():
        plan = choice.plan(training)
        for setting in plan.run.settings():
            models[fold, setting] = model = _averaged_model(plan, setting, choice.seed)
            predictions.append(
                plan.predictions(model, 0).assign(setting=setting, seed=0, fold=fold)
            )
    own = {setting: model for (fold, setting), model in models.items() if not fold}
    record = choice.plan(partition).record()
    if (seeds := max(len(model.seeds) for model in own.values())) > 1:
        record.description += f", averaged over {seeds} seeds"
    return TrainedRun(record, pd.concat(predictions)), own


def _cells(
    aggregates: Aggregates, run: str, partition: Partition, counts: CellReport
) -> list[dict[str, Any]]:
    card, cells = aggregates.selected(run).tests[MAIN_TEST], partition.facts.cells
    rows = {(c.label, c.group): c.rows for c in counts.cells if c.part == AVAILABLE}
    table = []
    for label, group in np.ndindex(cells.shape):
        name = cells.labels[label], cells.groups[group]
        is_forecast = not card.cell(name).defined
        figure = card.forecast(name) if is_forecast else card.cell(name)
        values = (figure.value, figure.low, figure.high) if figure and figure.defined else ()
        table.append(
            {"label": label, "group": name[1], "rows": rows[name], "forecast": is_forecast}
            | dict(zip(("accuracy", "low", "high"), values, strict=False))
        )
    return table
