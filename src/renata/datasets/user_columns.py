"""Which of a user's columns are numbers, and which are categories."""

from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

from renata.datasets.user_table import NO_NUMBER, Table, matching_key
from renata.errors import InputError

MAX_CATEGORIES = 1000  # of one feature: each becomes an input of the network
_DIGITS = r"[+-]?[0-9.,' \x{a0}\x{202f}]*[0-9]\.?([eE][+-]?[0-9]+)?"  # however they are separated
_CODE = r"0[0-9]+|[0-9]{16,}"  # a float would lose its leading zeros, or its last digits


def typed_columns(table: Table, features: Sequence[str], categories: Sequence[str]) -> pd.DataFrame:
    """Every column that a study could name. Only a fault in a feature is an error."""
    inputs, codes = set(map(table.heading, features)), set(map(table.heading, categories))
    columns = {}
    for name in table.names:
        if name in inputs:
            columns[name] = _feature(table, name, is_code=name in codes)
        elif matching_key(name) not in ("", "id", "person"):
            with suppress(InputError):  # a repeated heading, or a column of lists
                columns[name] = table.text(name)
                if name not in codes and holds_numbers(table, name):
                    columns[name] = _whole_if_possible(table.numbers(name))
    return pd.DataFrame(columns, table.cells.index)


def _feature(table: Table, name: str, is_code: bool) -> pd.Series:
    if not is_code and holds_numbers(table, name):
        advice = "Correct or empty that cell, or list the column under `categories`."
        return _whole_if_possible(table.numbers(name, advice))
    values = table.text(name)
    count, where = values.nunique(), f"{table.path}, column '{name}'"
    if count == 0:
        raise InputError(f"{where} is empty. Fill it, or remove it from `features`.")
    if count > min(MAX_CATEGORIES, max(20, len(values) / 2)):
        raise InputError(
            f"{where} has {count:,} different values in {len(values):,} rows, like an id, a date "
            f"or free text ('{values.dropna().iloc[0]}'). Remove it from `features`, or recode it "
            "as a number or as fewer categories."
        )
    return values


def holds_numbers(table: Table, name: str) -> bool:
    """Most cells decide, so that one typing slip cannot turn a number into a category."""
    cells = table.verbatim(name)
    present = cells[~cells.str.lower().isin(NO_NUMBER)]
    mostly_digits = 2 * present.str.fullmatch(_DIGITS).sum() > len(present)
    return bool(mostly_digits and not present.str.fullmatch(_CODE).any())


def _whole_if_possible(numbers: pd.Series) -> pd.Series:
    """So that a group coded 1 is called "1", not "1.0"."""
    is_whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
    return numbers.astype("int64") if is_whole else numbers
