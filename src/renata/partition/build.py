"""A study's partition: test sets first, then validation and training rows from other people."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from renata.datasets.store import DatasetFacts
from renata.errors import InputError
from renata.partition.attributes import Classes, key
from renata.partition.cells import CellReport, shortfall_table
from renata.partition.population import Population
from renata.partition.sampling import (
    cell_sizes,
    largest_balanced_test,
    paper_proportions,
    shuffled,
    take,
    take_share,
    without_people,
)
from renata.partition.spec import AVAILABLE, Split, Study
from renata.partition.store import (
    CEILING_TRAIN,
    CEILING_VALIDATION,
    MAIN_TEST,
    TRAIN,
    VALIDATION,
    Partition,
    PartitionFacts,
)

Parts = dict[str, pd.DataFrame]


def build_partition(
    rows: pd.DataFrame, dataset: DatasetFacts, study: Study
) -> tuple[Partition, CellReport]:
    if key(study.label.source) in map(key, dataset.features):
        raise InputError(
            f"the label '{study.label.source}' is an input too: drop it from `features`"
        )
    report = CellReport()
    population = Population.of(rows, study, report)
    kept = population.kept_shares(study)
    splits = [_Splitter(population, study, kept).draw(k) for k in range(study.split.splits)]

    labels, groups = population.labels.names, population.groups.names
    test_sets = {MAIN_TEST: groups} | {n: c.names for n, c in population.transfer_groups.items()}
    for name, part in ({AVAILABLE: population.pool(population.groups)} | splits[0]).items():
        names = test_sets.get(name, groups)
        report.add_cells(name, cell_sizes(part, len(names)), labels, names)
    drawn = len(splits[0][TRAIN])
    if study.split.train_rows and drawn + kept.size < study.split.train_rows:
        report.warnings.append(f"train_rows shrank from {study.split.train_rows:,} to {drawn:,}")

    protected = {key(attribute.source) for attribute in study.protected}
    facts = PartitionFacts(
        dataset=study.dataset,
        digest=dataset.digest,
        kind=dataset.kind,
        labels=labels,
        groups=groups,
        test_sets=test_sets,
        balanced_test=study.split.test_share is None,
        excluded=np.argwhere(kept < 1).tolist(),
        protected_columns=[name for name in dataset.features if key(name) in protected],
        splits=study.split.splits,
    )
    parts = {
        (k, n): part.sort_index() for k, split in enumerate(splits) for n, part in split.items()
    }
    return Partition(facts, pd.concat(parts, names=["split", "part"]).reset_index()), report


@dataclass(frozen=True)
class _Splitter:
    population: Population
    study: Study
    kept: np.ndarray

    @property
    def spec(self) -> Split:
        return self.study.split

    def draw(self, split: int) -> Parts:
        tests = self._tests(split)
        pool = without_people(self.population.pool(self.population.groups), pd.concat(tests))
        pool = shuffled(pool, np.random.default_rng([self.spec.seed, 1, split]))
        train, validation = self._learning_rows(pool)
        ceiling = self._draw_learning_rows(pool, np.ones_like(self.kept), len(train))
        return {
            TRAIN: train,
            VALIDATION: validation,
            **tests,
            **dict(zip((CEILING_TRAIN, CEILING_VALIDATION), ceiling, strict=True)),
        }

    def _tests(self, split: int) -> Parts:
        population = self.population
        tests: Parts = {}

        def untested(groups: Classes, stream: int = 0) -> pd.DataFrame:
            pool = population.pool(groups)
            for test in tests.values():
                pool = without_people(pool, test)
            rng = np.random.default_rng([self.spec.seed, 0, stream])
            return shuffled(pool, rng) if len(pool) else pool

        # Transfer tests go first: few rows may carry their attribute.
        for name, groups in population.transfer_groups.items():
            size = self.study.transfer[name].test_per_cell
            tests[name] = self._balanced(untested(groups), groups, size, f"transfer.{name}")

        if self.spec.test_share:
            main = take_share(untested(population.groups, split), self.spec.test_share)
            self._require(main, population.groups, 1, "test set", "raise `split.test_share`")
        else:
            pool = untested(population.test_cells)
            main = self._balanced(pool, population.test_cells, self._test_size(pool), "split")
            main = main.assign(group=population.groups.codes[main.index])
        return {MAIN_TEST: main} | tests

    def _test_size(self, pool: pd.DataFrame) -> int:
        if self.spec.test_per_cell != "auto":
            return self.spec.test_per_cell
        sizes = cell_sizes(pool, len(self.population.test_cells.names))
        kept = np.ones(sizes.shape)
        groups = self.population.groups.codes[pool.index]
        kept[pool["label"], pool["group"]] = self.kept[pool["label"], groups]
        return max(1, largest_balanced_test(sizes, kept))

    def _balanced(self, pool: pd.DataFrame, groups: Classes, size: int, where: str) -> pd.DataFrame:
        self._require(pool, groups, size, "test set", f"lower `{where}.test_per_cell`")
        return take(pool, np.full((2, len(groups.names)), size))

    def _learning_rows(self, pool: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        groups, wanted = self.population.groups, float(self.spec.train_rows or 0)
        while True:
            train, validation = self._draw_learning_rows(pool, self.kept, wanted)
            need = np.maximum(paper_proportions(wanted, self.kept), self.kept == 1)
            filled = (cell_sizes(train, len(groups.names))[need > 0] / need[need > 0]).min()
            if not (self.spec.shrink and 0 < filled < 1):
                break
            wanted *= max(filled, 0.95)  # in steps, since a smaller validation set frees rows
        fix = "lower `split.train_rows` or the test size, set `split.shrink`"
        self._require(train, groups, need, "training set", fix)
        if validation["label"].nunique() < 2:
            raise InputError("the validation set lacks a label: raise `split.validation_share`")
        return train, validation

    def _draw_learning_rows(
        self, pool: pd.DataFrame, kept: np.ndarray, rows: float
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        share = self.spec.validation_share
        if self.spec.train_rows is None:
            pool = take(pool, np.round(kept * cell_sizes(pool, kept.shape[1])))
            validation = take_share(pool, share)
            return without_people(pool, validation), validation
        validation = take(pool, paper_proportions(rows * share / (1 - share), kept))
        return take(without_people(pool, validation), paper_proportions(rows, kept)), validation

    def _require(
        self, rows: pd.DataFrame, groups: Classes, need: np.ndarray | int, part: str, fix: str
    ) -> None:
        have = cell_sizes(rows, len(groups.names))
        if (have < need).any():
            table = shortfall_table(have, need, self.population.labels.names, groups.names)
            raise InputError(
                f"too few rows for the {part}:\n{table}\nIn params.yaml, {fix}, "
                "or change the `cutoff`, `quantile` or `values` that define these cells."
            )
