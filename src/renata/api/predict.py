"""Scoring new rows or images with a model that the pipeline saved."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from renata.api.files import SKIPPED
from renata.datasets.tables import UserTable
from renata.errors import InputError
from renata.experiment.models import Model
from renata.partition.attributes import Classes
from renata.pictures import BadPicture, open_picture, packed
from renata.training.encoding import Column

PICTURES_AT_ONCE = 256


def predict_table(
    model: Model,
    table: UserTable,
    group: str | None,
    keep: Sequence[str],
    warn: Callable[[str], None],
) -> pd.DataFrame:
    """`keep` names columns to copy. Thresholds per group need `group`, a column of their names."""
    assert model.card.encoder
    columns = model.card.encoder.columns
    rows = pd.DataFrame({column.name: _feature(table, column, warn) for column in columns})
    groups = None
    if group:
        names = table.text(group).fillna("")
        where = f"{table.path}, column '{group}'"
        codes = {name: _group_code(model, name, where) for name in names.unique()}
        groups = names.map(codes).to_numpy(int)
    scored = _named(model, model.predict(rows, groups)).set_axis(rows.index)
    scored = scored[rows.notna().any(axis=1)]  # a row of units, or a note, gets no score
    copied = pd.DataFrame({name: table.verbatim(name) for name in keep}, rows.index)
    if clash := {"row", *scored} & set(keep):
        raise InputError(f"the output has its own column '{min(clash)}': rename yours to keep it")
    return copied.join(scored).reset_index(names="row")


def predict_pictures(model: Model, files: Sequence[Path], group: str | None) -> pd.DataFrame:
    """`group` names the one group that all these pictures are in. A bad file gets no score."""
    assert model.card.packed_size
    code = _group_code(model, group, "--group") if group else None
    scored, reasons = [], dict.fromkeys(range(len(files)), "")
    with tqdm(desc="scoring", total=len(files), delay=2, unit="image") as progress:
        for start in range(0, len(files), PICTURES_AT_ONCE):
            pixels = {}
            for row, file in enumerate(files[start : start + PICTURES_AT_ONCE], start):
                try:
                    picture = open_picture(file, model.card.decoding)
                    pixels[row] = packed(picture, model.card.crop, model.card.packed_size)
                except BadPicture as error:
                    reasons[row] = f"{SKIPPED}{error}"
                progress.update()
            if pixels:
                groups = None if code is None else np.full(len(pixels), code)
                batch = model.predict(np.stack(list(pixels.values())), groups)
                scored.append(_named(model, batch).set_axis(list(pixels)))
    paths = pd.DataFrame({"path": pd.Series(map(str, files), dtype=object)})
    return paths.join(pd.concat(scored or [pd.DataFrame()])).assign(reason=pd.Series(reasons))


def _feature(table: UserTable, column: Column, warn: Callable[[str], None]) -> pd.Series:
    values = (table.numbers if column.is_number else table.text)(column.name)
    where = f"column '{column.name}'"
    if missing := values.isna().sum():
        warn(f"{where} is empty in {missing:,} of {len(values):,} rows")
    if column.categories is not None:
        if not column.is_number:
            values = _as_in_training(values, column.categories)
        unseen = values[(column.codes(values.to_frame()) < 0) & values.notna().to_numpy()]
        if len(unseen):
            warn(
                f"{where} has values that training never saw, such as '{unseen.iloc[0]}', in "
                f"{len(unseen):,} rows. It saw: {', '.join(column.categories[:12])}"
            )
    return values


def _as_in_training(values: pd.Series, categories: list[str]) -> pd.Series:
    """TRUE for yes, say, as when a table has been through a spreadsheet since."""
    known, spelled = Classes(np.array([]), categories), {}
    for value in values.dropna().unique():
        with suppress(InputError):
            spelled[value] = categories[known.code_of(value, "")]
    return values.map(spelled).astype(values.dtype).fillna(values)


def _group_code(model: Model, name: str, where: str) -> int:
    return Classes(np.array([]), model.card.groups).code_of(name, where)


def _named(model: Model, scored: pd.DataFrame) -> pd.DataFrame:
    names = np.array(model.card.labels)[scored["decision"]]
    return scored.astype({"decision": "Int8"}).assign(prediction=names)
