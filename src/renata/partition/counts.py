"""What a partition says about itself: cell counts, cutoffs and the rows left out."""

import numpy as np
import pandas as pd
from pydantic import BaseModel

from renata.partition.attributes import MISSING, Attribute, Classes

ALMOST_EMPTY = 0.03


class CellCount(BaseModel):
    part: str
    label: str
    group: str
    rows: int


class Cutoff(BaseModel):
    column: str
    value: float
    names: list[str]


class CellReport(BaseModel):
    cells: list[CellCount] = []
    cutoffs: list[Cutoff] = []
    left_out: dict[str, int] = {}
    warnings: list[str] = []

    def add_cells(self, part: str, sizes: np.ndarray, labels: list[str], groups: list[str]) -> None:
        self.cells += [
            CellCount(part=part, label=labels[label], group=groups[group], rows=rows)
            for (label, group), rows in np.ndenumerate(sizes)
        ]

    def add_cutoff(self, attribute: Attribute, classes: Classes) -> None:
        if classes.cutoff is None:
            return
        cutoff = Cutoff(column=attribute.source, value=classes.cutoff, names=classes.names)
        self.cutoffs.append(cutoff)
        sizes = np.bincount(classes.codes[classes.codes != MISSING], minlength=2)
        if sizes.min() < ALMOST_EMPTY * sizes.sum():
            self.warnings.append(
                f"the cutoff {cutoff.value:g} on {cutoff.column} leaves only {sizes.min():,} of "
                f"{sizes.sum():,} rows '{cutoff.names[sizes.argmin()]}'. Cutoffs don't carry "
                "between data sets or colour scales: consider a `quantile`."
            )

    def __str__(self) -> str:
        cells = pd.DataFrame([cell.model_dump() for cell in self.cells])
        table = cells.pivot_table("rows", ["label", "group"], "part", sort=False)
        lines = [
            table.rename_axis(columns=None).to_string(na_rep="", float_format="{:,.0f}".format)
        ]
        lines += [f"left out: {rows:,} rows {reason}" for reason, rows in self.left_out.items()]
        return "\n".join(lines + [f"warning: {warning}" for warning in self.warnings])


def shortfall_table(
    have: np.ndarray, need: np.ndarray | int, labels: list[str], groups: list[str]
) -> str:
    index = pd.MultiIndex.from_product([labels, groups], names=["label", "group"])
    counts = {"has": have.ravel(), "needs": np.broadcast_to(need, have.shape).ravel()}
    return pd.DataFrame(counts, index).to_string()
