"""A user's table: columns found by name, and cells that are text until asked for as numbers."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from renata.datasets.user_files import WORKBOOKS, read_cells
from renata.datasets.user_spec import TableOptions
from renata.errors import InputError, nearest

# How R, pandas, SQL and spreadsheets write a missing number. In a column of text these are text.
NO_NUMBER: tuple[str, ...] = ("", "na", "n/a", "nan", "null", "none", "<na>", "?", "-", ".")
NO_NUMBER += ("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?")  # empty in a workbook too
_TITLE_ROWS = 30  # how far down an error message looks for the real header
_NUMBER = r"[+-]?([0-9]+{0}?[0-9]*|{0}[0-9]+)([eE][+-]?[0-9]+)?"


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def matching_key(text: str) -> str:
    """Equal for texts that differ only in letter case, spaces or the way accents are stored."""
    return tidy(text).casefold()


@dataclass(frozen=True)
class Table:
    """Rows are indexed from 1, below the header and without blank rows: the "data row"."""

    path: Path
    options: TableOptions
    names: list[str]  # "" for a column without a heading
    cells: pd.DataFrame

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, name: str) -> bool:
        return matching_key(name) in map(matching_key, self.names)

    def heading(self, name: str) -> str:
        """The column's name as the file spells it."""
        return self.names[self._position(name)]

    def text(self, name: str) -> pd.Series:
        """Only an empty cell is missing. Spellings of one value all become its commonest."""
        codes, distinct = pd.factorize(self.verbatim(name))
        spellings = [tidy(spelling) for spelling in distinct.tolist()]
        commonest: dict[str, str] = {}
        for code in np.argsort(-np.bincount(codes), kind="stable"):
            commonest.setdefault(spellings[code].casefold(), spellings[code])
        values = np.array([commonest[s.casefold()] or None for s in spellings], dtype=object)
        return pd.Series(values[codes], self.cells.index, "string[pyarrow]", name)

    def numbers(self, name: str, advice: str = "Correct or empty that cell.") -> pd.Series:
        """Floats, NaN where missing. Anything else in the column is an error."""
        cells = self.verbatim(name)
        present = cells[~cells.str.lower().isin(NO_NUMBER)]
        readable = present.str.fullmatch(_NUMBER.format(re.escape(self.options.decimal)))
        if readable.all():
            values = present.str.replace(",", ".").astype("float64[pyarrow]").astype(float)
            if (readable := np.isfinite(values)).all():
                return values.reindex(cells.index).rename(name)
        row = readable.idxmin()
        fix = self._separator_advice(cells[row]) or advice
        raise self.fault(row, name, f"'{cells[row]}' is not a number. {fix}")

    def verbatim(self, name: str) -> pd.Series:
        """The cells as text, with only the spaces round them removed; "" where empty."""
        cells = self.cells.iloc[:, self._position(name)]
        if isinstance(cells.dtype, pd.ArrowDtype):
            cells = self._typed_as_text(cells, name)
        return cells.str.strip()

    def fault(self, row: object, name: str, problem: str) -> InputError:
        return InputError(f"{self.path}, data row {row}, column '{name}': {problem}")

    def _position(self, name: str) -> int:
        keys = [matching_key(heading) for heading in self.names]
        if keys.count(matching_key(name)) == 1:
            return keys.index(matching_key(name))
        if name in self:
            raise InputError(f"{self.path} has several columns named '{name}'. Rename all but one.")
        raise InputError(f"{self.path} has no column '{name}'. {self._column_advice(name)}")

    def _column_advice(self, name: str) -> str:
        first_cells = self.cells.head(_TITLE_ROWS).to_numpy().ravel()
        if matching_key(name) in (matching_key(str(cell)) for cell in first_cells):
            return (
                "That name stands lower down, so the header seems to have a title above it. Give "
                "the header's row with `header_row: N`."
            )
        if len(self.names) == 1 and self.path.suffix.lower() not in WORKBOOKS:
            return (
                f"It reads as the one column '{self.names[0]}'. Check that every row has as many "
                "cells as the header, separated by commas, semicolons, tabs or bars."
            )
        headings = [heading for heading in self.names if heading]
        return (
            f"The nearest is '{nearest(name, headings)}', of: {', '.join(headings[:60])}."
            + _sheet_advice(self.path)
        )

    def _typed_as_text(self, cells: pd.Series, name: str) -> pd.Series:
        """Parquet's columns. Arrow prints a float so that it reads back exactly."""
        values = pa.array(cells)
        is_number = pa.types.is_floating(values.type) or pa.types.is_decimal(values.type)
        try:
            text = (values.cast(pa.float64()) if is_number else values).cast(pa.string())
        except pa.ArrowException:
            problem = f"holds {values.type}, not one number or text per row"
            raise InputError(f"{self.path}, column '{name}' {problem}. Export it so.") from None
        column = pd.Series(pd.array(text, "string[pyarrow]"), cells.index).fillna("")
        if is_number:
            return column.replace("nan", "").str.replace(".", self.options.decimal)
        return column

    def _separator_advice(self, cell: str) -> str:
        other = "," if self.options.decimal == "." else "."
        if re.fullmatch(_NUMBER.format(re.escape(other)), cell):
            return (
                f"If '{other}' is the decimal mark, set `decimal: '{other}'`. "
                "If it separates thousands, save the numbers without it."
            )
        grouped = re.fullmatch(r"[+-]?[0-9]+([.,'\s][0-9]+)+", cell)
        return "Save the numbers without thousands separators." if grouped else ""


def _sheet_advice(path: Path) -> str:
    advice = " If the table is on another sheet, set `sheet: NAME`."
    return advice if path.suffix.lower() in WORKBOOKS else ""


def read_table(path: Path, options: TableOptions | None = None) -> Table:
    options = options or TableOptions()
    header, cells = read_cells(path, options)
    if cells.empty:
        raise InputError(f"{path} has no rows below a header.{_sheet_advice(path)}")
    numbered = cells.set_axis(pd.RangeIndex(1, len(cells) + 1))
    return Table(path, options, [tidy(name) for name in header], numbered)
