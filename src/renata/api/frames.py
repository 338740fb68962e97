"""Arrays and DataFrames, read as a user's table is."""

from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from renata.datasets.own import UserData, table_contents
from renata.datasets.store import Dataset
from renata.datasets.tables import UserTable, matching_key, tidy
from renata.datasets.writer import TableContents, Vectors, in_memory
from renata.errors import InputError

EMBEDDING_WIDTH = 64  # so many columns of numbers with no gap are features, and no table
SOURCE = Path("X")


def as_frame(inputs: pd.DataFrame | np.ndarray) -> pd.DataFrame:
    """Columns without names of text are x0, x1 and so on, as in scikit-learn."""
    frame = pd.DataFrame(inputs).reset_index(drop=True)
    if not all(isinstance(name, str) for name in frame.columns):
        frame.columns = [f"x{position}" for position in range(frame.shape[1])]
    names = pd.Series([*map(matching_key, frame.columns)])
    if (is_unclear := names.duplicated() | (names == "")).any():
        name = frame.columns[is_unclear.argmax()]
        raise InputError(f"X has a column '{name}' that no name tells from the others: rename it")
    return frame


def as_table(frame: pd.DataFrame) -> UserTable:
    return UserTable.of_frame(SOURCE, frame.apply(_one_type))


def as_vectors(frame: pd.DataFrame) -> np.ndarray:
    try:
        vectors = frame.to_numpy("float32")
    except (TypeError, ValueError) as error:
        raise InputError(f"X must hold numbers alone, as it did in training: {error}") from None
    if not (is_finite := np.isfinite(vectors).all(axis=1)).all():
        raise InputError(f"X, data row {is_finite.argmin() + 1} holds NaN or an infinite number")
    return vectors


def attribute_columns(values: Any, argument: str, rows: int) -> pd.DataFrame:
    """One or several columns, by position. Those without a name take the argument's."""
    is_named = isinstance(values, pd.DataFrame | pd.Series | dict)
    try:
        frame = pd.DataFrame(values if is_named else np.asarray(values, object))
    except ValueError as error:
        raise InputError(f"`{argument}` must hold a value for each row of X: {error}") from None
    if len(frame) != rows or frame.empty:
        raise InputError(f"`{argument}` is shaped {frame.shape}, and X has {rows:,} rows")
    names = [name if isinstance(name, str) else f"{argument}{name or ''}" for name in frame]
    return frame.set_axis(names, axis=1).reset_index(drop=True)


def dataset_of(frame: pd.DataFrame, others: pd.DataFrame, people: pd.Series | None) -> Dataset:
    """`others` holds the columns that are no inputs. With no `people`, each row is its own."""
    if people is not None and people.isna().any():
        raise InputError(f"`person` is empty in data row {people.isna().argmax() + 1}")
    ids = [f"row {n}" for n in range(1, len(frame) + 1)]
    rows = others.assign(id=ids, person=ids if people is None else pd.factorize(people)[0])
    if _are_embeddings(frame):
        vectors, columns = as_vectors(frame), [*map(tidy, frame.columns)]
        positions = np.arange(len(rows))
        return in_memory(Vectors(rows=rows, vectors=vectors, positions=positions, columns=columns))
    codes = list(frame.select_dtypes("category"))
    spec = UserData(path=SOURCE, features=list(frame), categories=codes)
    read = table_contents(as_table(frame), spec)
    return in_memory(
        TableContents(rows=rows.join(read.rows[read.features]), features=read.features)
    )


def _are_embeddings(frame: pd.DataFrame) -> bool:
    is_float = all(map(pd.api.types.is_float_dtype, frame.dtypes))
    return frame.shape[1] >= EMBEDDING_WIDTH and is_float and not frame.isna().any(axis=None)


def _one_type(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if column.dtype != object:
        return column
    for value in column.dropna():
        if not isinstance(value, str | Real | np.bool_):
            raise TypeError(
                f"X, column '{column.name}' holds a {type(value).__name__}: each cell of that "
                "argument must be a string or a number"
            )
    return column.astype("string")
