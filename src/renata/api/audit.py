"""Auditing the predictions in a user's file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from renata.datasets.tables import TableOptions, UserTable, read_table
from renata.errors import InputError
from renata.evaluation.audit import Audit, audit
from renata.partition.attributes import (
    MISSING,
    Attribute,
    Classes,
    group_classes,
    intersection,
    two_classes,
)

_DECISIONS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


@dataclass(frozen=True)
class FileAudit(Audit):
    left_out: dict[str, int]  # rows, by the first reason that applies

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"left_out": self.left_out}


def audit_file(
    path: str | Path,
    label: str,
    scores: str | Sequence[str],
    groups: str | Sequence[str],
    *,
    person: str | None = None,
    positive: Sequence[str] = (),
    cutoffs: Mapping[str, float] | None = None,
    values: Mapping[str, Sequence[str]] | None = None,
    threshold: float = 0.5,
    alphas: Sequence[float] = (0.5, 0.75),
    decimal: Literal[".", ","] = ".",
    header_row: int | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> FileAudit:
    """Compare the models whose scores are columns of a CSV, Parquet or Excel file.

    The first of `scores` is the baseline. Several `groups` columns are intersected. `cutoffs`
    splits a numeric label or group column in two, and `values` names the groups to keep of a
    column. A row that lacks any of the columns is left out for every model, and counted.
    """
    options = TableOptions(decimal=decimal, header_row=header_row, encoding=encoding, sheet=sheet)
    table = read_table(Path(path), options)
    models = {name: _scores(table, name) for name in _listed(scores)}
    rules = _rules(table, [label, *_listed(groups)], cutoffs or {}, values or {})
    if positive:
        rules[0]["positive"] = _whole(pd.Series(_listed(positive), dtype="string")).tolist()
    labels, crossed = _classes(table, rules)
    people = table.text(person) if person else None

    lacking = {"with no label": labels.codes == MISSING, "in no group": crossed.codes == MISSING}
    lacking |= {f"with no score in '{n}'": s.isna().to_numpy() for n, s in models.items()}
    if people is not None:
        lacking["with no person"] = people.isna().to_numpy()
    kept, left_out = _complete_rows(lacking, table)
    names = np.array(crossed.names, dtype=object)[crossed.codes[kept]]
    if len(set(names)) < 2:
        raise InputError(f"{path}: every usable row is in the group '{names[0]}'. A gap needs two.")
    result = audit(
        labels.codes[kept],
        {name: column[kept] for name, column in models.items()},
        names,
        None if people is None else people[kept],
        threshold=threshold,
        alphas=alphas,
    )
    return FileAudit(**vars(result), left_out=left_out)


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _scores(table: UserTable, name: str) -> pd.Series:
    """Numbers, or decisions written as yes/no or true/false."""
    words = table.verbatim(name).str.lower()
    if words.isin([*_DECISIONS, "", "na"]).all():
        return words.map(_DECISIONS).astype(float)
    return table.numbers(name)


def _rules(
    table: UserTable,
    columns: list[str],
    cutoffs: Mapping[str, float],
    values: Mapping[str, Sequence[str]],
) -> list[dict[str, Any]]:
    """For each column, what a study would say of it in params.yaml."""
    rules: list[dict[str, Any]] = [{"column": table.heading(name)} for name in columns]
    for key, given in (("cutoff", cutoffs), ("values", values)):
        for name, value in given.items():
            rule = next((rule for rule in rules if rule["column"] == table.heading(name)), None)
            if rule is None:
                raise InputError(
                    f"`{key}` names '{name}', which is not the label or a group column"
                )
            rule[key] = value
    return rules


def _classes(table: UserTable, rules: list[dict[str, Any]]) -> tuple[Classes, Classes]:
    """The labels by the first rule, and the groups by the others."""
    columns = [
        (table.numbers if "cutoff" in rule else table.text)(rule["column"]).to_frame()
        for rule in rules
    ]
    if "cutoff" not in rules[0]:
        columns[0] = columns[0].apply(_whole)
    try:
        label, *groups = [Attribute.parse(rule, f"column '{rule['column']}'") for rule in rules]
        parts = [group_classes(*pair) for pair in zip(columns[1:], groups, strict=True)]
        return two_classes(columns[0], label), intersection(parts)
    except InputError as error:
        raise InputError(f"{table.path}: {str(error).removeprefix('params.yaml, ')}") from None


def _whole(labels: pd.Series) -> pd.Series:
    """A column with a gap in it is often saved as floats, where the label 1 is "1.0" or "1,0"."""
    return labels.str.replace(r"^(-?[0-9]+)[.,]0+$", r"\1", regex=True)


def _complete_rows(
    lacking: dict[str, np.ndarray], table: UserTable
) -> tuple[np.ndarray, dict[str, int]]:
    kept, left_out = np.ones(len(table), bool), {}
    for reason, rows in lacking.items():
        if count := int((rows & kept).sum()):
            left_out[reason] = count
        kept &= ~rows
    if not kept.any():
        counts = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        raise InputError(f"{table.path} has no usable row: {counts}. Check the columns' names.")
    return kept, left_out
