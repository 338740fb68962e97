"""A study's partition: test sets first, then validation and training rows from other people.

A pool is a frame with the columns person, label and group, sorted by person in random order.
Taking rows from the top of each cell then spends as few people as possible.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from renata.cells import Cells, State
from renata.datasets.store import Dataset, DatasetFacts
from renata.errors import InputError
from renata.partition.attributes import (
    MISSING,
    Attribute,
    Classes,
    group_classes,
    intersection,
    key,
    label_classes,
)
from renata.partition.counts import CellReport, shortfall_table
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


def shuffled(pool: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    place = rng.permutation(pool["person"].max() + 1)
    return pool.iloc[np.argsort(place[pool["person"]], kind="stable")]


def without_people(pool: pd.DataFrame, taken: pd.DataFrame) -> pd.DataFrame:
    return pool[~pool["person"].isin(taken["person"])]


def cell_sizes(rows: pd.DataFrame, groups: int) -> np.ndarray:
    """Row counts, shaped (label, group)."""
    return np.bincount(rows["label"] * groups + rows["group"], minlength=2 * groups).reshape(2, -1)


def take(pool: pd.DataFrame, quotas: np.ndarray) -> pd.DataFrame:
    """The first quotas[label, group] rows of each cell, or all that it has."""
    rank = pool.groupby(["label", "group"]).cumcount()
    return pool[rank < quotas[pool["label"], pool["group"]]]


def take_share(pool: pd.DataFrame, share: float) -> pd.DataFrame:
    """Whole people, until they hold this share of the rows."""
    return pool[pool["person"].isin(pool["person"].iloc[: round(share * len(pool))])]


def paper_proportions(rows: float, kept: np.ndarray) -> np.ndarray:
    """Half the rows for each label, spread over its cells by their weights in `kept`.

    With one of four cells excluded this is the paper's 2 : 1 : 1.
    """
    return np.floor(rows / 2 * kept / kept.sum(axis=1, keepdims=True) + 1e-9).astype(int)


def largest_balanced_test(sizes: np.ndarray, kept: np.ndarray) -> int:
    """Rows per cell: up to all of an excluded cell, two thirds of any other, a third overall."""
    spare = np.where(kept == 0, sizes, sizes * 2 // 3)
    return int(min(spare.min(), sizes.sum() // (3 * sizes.size)))


def study_rows(study: Study, dataset: Dataset, ita: Path) -> pd.DataFrame:
    """The prepared rows, with their ITA from the folder `ita` if the study reads it."""
    rows = dataset.rows()
    scales = sorted({attribute.source for attribute in study.attributes if attribute.ita})
    if not scales:
        return rows
    measured = ita / "ita.parquet"
    if not measured.exists():
        raise InputError(
            f"there is no ITA for '{study.dataset}': add it under `ita` in params.yaml"
        )
    return rows.assign(**pd.read_parquet(measured, columns=scales))


@dataclass(frozen=True)
class Population:
    people: np.ndarray
    labels: Classes
    groups: Classes
    test_cells: Classes  # the groups, divided further by `balance_on`
    transfer_groups: dict[str, Classes]

    @classmethod
    def of(cls, rows: pd.DataFrame, study: Study, report: CellReport) -> "Population":
        def crossed(attributes: list[Attribute]) -> Classes:
            parts = [group_classes(rows, attribute) for attribute in attributes]
            for attribute, classes in zip(attributes, parts, strict=True):
                report.add_cutoff(attribute, classes)
            return intersection(parts)

        labels, groups = label_classes(rows, study.label), crossed(study.protected)
        if len(groups.names) < 2:
            raise InputError(f"`protected` needs two or more groups, and has {groups.names}")
        no_label = labels.codes == MISSING
        no_group = (groups.codes == MISSING) & ~no_label
        for reason, lacking in (("with no label", no_label), ("in no group", no_group)):
            if lacking.any():
                report.left_out[reason] = int(lacking.sum())
        return cls(
            people=pd.factorize(rows["person"])[0],
            labels=labels,
            groups=groups,
            test_cells=intersection([groups, *(crossed([a]) for a in study.split.balance_on)]),
            transfer_groups={name: crossed(t.protected) for name, t in study.transfer.items()},
        )

    def pool(self, groups: Classes) -> pd.DataFrame:
        """The rows that have a label and one of these groups, indexed by position."""
        columns = {"person": self.people, "label": self.labels.codes, "group": groups.codes}
        rows = pd.DataFrame(columns).rename_axis("row")
        return rows[(rows["label"] != MISSING) & (rows["group"] != MISSING)]

    def kept_shares(self, study: Study) -> np.ndarray:
        """How much of each (label, group) cell may be learnt from: 0 for an excluded one."""
        kept = np.ones((2, len(self.groups.names)))
        for cell in study.exclude:
            label = self.labels.code_of(cell.label, "the label in `exclude`")
            kept[label, self.groups.code_of(cell.group, "the group in `exclude`")] = cell.keep
        for name, shares in zip(self.labels.names, kept, strict=True):
            if not shares.any():
                raise InputError(f"`exclude` leaves no row labelled '{name}' to learn from")
        return kept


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

    lacking: list[tuple[int, int, State]] = [
        (label, group, "thinned" if kept[label, group] else "held out")
        for label, group in np.argwhere(kept < 1).tolist()
    ]
    protected = {key(attribute.source) for attribute in study.protected}
    facts = PartitionFacts(
        dataset=study.dataset,
        digest=dataset.digest,
        kind=dataset.kind,
        cells=Cells(labels=labels, groups=groups, lacking=lacking),
        test_sets=test_sets,
        balanced_test=study.split.test_share is None,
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
