"""A study's rows as label and group codes, before any is drawn."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from renata.datasets.store import Dataset
from renata.errors import InputError
from renata.partition.attributes import (
    MISSING,
    Attribute,
    Classes,
    group_classes,
    intersection,
    label_classes,
)
from renata.partition.cells import CellReport
from renata.partition.spec import Study


def study_rows(study: Study) -> pd.DataFrame:
    """The prepared rows, with their ITA if the study reads it."""
    dataset = Dataset.named(study.dataset)
    rows = dataset.rows()
    scales = sorted({attribute.source for attribute in study.attributes if attribute.ita})
    if not scales:
        return rows
    measured = dataset.folder.parent / "ita" / "ita.parquet"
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
