"""Reading any user's table: its cells, its header, and each column as text or numbers."""

import re
import unicodedata
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import PositiveInt
from python_calamine import CalamineError, CalamineWorkbook

from renata.errors import InputError, nearest
from renata.spec import Spec


class TableOptions(Spec):
    """What a reader cannot tell from the file."""

    decimal: Literal[".", ","] = "."
    header_row: PositiveInt | None = None  # counted from 1, as a spreadsheet shows it
    encoding: str = "utf-8"
    sheet: str | None = None


MAX_WORKBOOK_BYTES = 4 * 2**30  # unpacked; a full sheet of 50 columns takes about half of this
PARQUET, WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

# No comment character, since "#1" can be an id. Quotes are fixed, since a sample may hold none.
_READ_CSV = """SELECT * FROM read_csv(
    ?, header = false, all_varchar = true, comment = '', quote = '"', escape = '"' {})"""


def read_cells(path: Path, options: TableOptions) -> tuple[list[str], pd.DataFrame]:
    """The header, and the rows below it with columns numbered from 0."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Give a CSV, Parquet or Excel file.")
    try:
        if path.suffix.lower() in PARQUET:
            return _parquet(path)
        read = _workbook if path.suffix.lower() in WORKBOOKS else _csv
        cells = read(path, options)
    except (OSError, pa.ArrowException, CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read ({error}). Export it again.") from None
    cells = _without_blank_rows(cells)
    return (list(cells.iloc[0]) if len(cells) else []), cells.iloc[1:]


def _without_blank_rows(cells: pd.DataFrame) -> pd.DataFrame:
    filled = np.zeros(len(cells), bool)
    for _, column in cells.items():
        filled |= (column.str.strip() != "").to_numpy(bool)
    return cells[filled]


def _parquet(path: Path) -> tuple[list[str], pd.DataFrame]:
    with path.open("rb") as stream:
        table = pq.ParquetFile(stream).read()
    numbered = table.rename_columns([str(n) for n in range(table.num_columns)])
    return table.column_names, numbered.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)


def _workbook(path: Path, options: TableOptions) -> pd.DataFrame:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                limit = f"{MAX_WORKBOOK_BYTES / 2**30:g} GB"
                raise InputError(f"{path} unpacks to over {limit}. Save it as CSV or Parquet.")
    with CalamineWorkbook.from_path(path) as workbook:
        names = workbook.sheet_names
        wanted = (options.sheet or names[0]).strip().casefold()
        name = next((name for name in names if name.strip().casefold() == wanted), None)
        if name is None:
            raise InputError(
                f"{path} has no sheet '{options.sheet}'. Its sheets are {', '.join(names)}: "
                f"name one with `sheet: NAME`."
            )
        rows = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)

    def as_text(cell: object) -> str:
        is_number = isinstance(cell, float)
        return (
            str(cell).removesuffix(".0").replace(".", options.decimal) if is_number else str(cell)
        )

    below_title = rows[(options.header_row or 1) - 1 :]
    return pd.DataFrame([list(map(as_text, row)) for row in below_title], dtype="string[pyarrow]")


def _csv(path: Path, options: TableOptions) -> pd.DataFrame:
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with TemporaryDirectory() as folder, duckdb.connect(config={**offline}) as database:
        # DuckDB reads a copy: alone it knows three encodings and takes `*` in a name as a pattern.
        copy = Path(folder) / "table.csv"
        _copy_as_utf8(path, copy, options)
        try:
            query = _READ_CSV.format(", skip = 0" if options.header_row else "")
            table = pa.table(database.sql(query, params=[str(copy)]))
            if table.num_columns == 1 or table.num_rows == 1:  # what a ragged file comes out as
                _refuse_ragged_rows(database, copy, path, options)
        except duckdb.Error as error:
            cause = " ".join(str(error).replace(str(copy), str(path)).splitlines()[:3])
            raise InputError(
                f"{path} cannot be read as CSV. Check that quotes are closed and that every row "
                f"has as many cells as the header. ({cause})"
            ) from None
    return table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow")).fillna("")


def _copy_as_utf8(path: Path, copy: Path, options: TableOptions) -> None:
    try:
        with (
            path.open(encoding=options.encoding) as source,
            copy.open("w", encoding="utf-8") as out,
        ):
            lines = islice(source, (options.header_row or 1) - 1, None)
            out.writelines("\n" if line.isspace() else line for line in lines)
    except (UnicodeError, LookupError):
        raise InputError(
            f"{path} is not text in the encoding '{options.encoding}'. Save it as UTF-8 CSV, or "
            f"name its encoding: `encoding: cp1252` for Excel's plain CSV in "
            "Western Europe and the Americas, or utf-16 for its Unicode text."
        ) from None


def _refuse_ragged_rows(
    database: duckdb.DuckDBPyConnection, copy: Path, path: Path, options: TableOptions
) -> None:
    database.execute(_READ_CSV.format(", store_rejects = true"), [str(copy)]).fetchall()
    faults = database.execute("SELECT line, error_type FROM reject_errors").fetchall()
    if faults:
        line, fault = min(faults)
        raise InputError(
            f"{path}, line {line + (options.header_row or 1) - 1}: {fault.lower()}. Every "
            "row needs as many cells as the header, with quotes round any cell that holds the "
            f"separator. To skip lines above the header, set `header_row: N`."
        )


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
class UserTable:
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


def read_table(path: Path, options: TableOptions | None = None) -> UserTable:
    options = options or TableOptions()
    header, cells = read_cells(path, options)
    if cells.empty:
        raise InputError(f"{path} has no rows below a header.{_sheet_advice(path)}")
    numbered = cells.set_axis(pd.RangeIndex(1, len(cells) + 1))
    return UserTable(path, options, [tidy(name) for name in header], numbered)


MAX_CATEGORIES = 1000  # of one feature: each becomes an input of the network
_DIGITS = r"[+-]?[0-9.,' \x{a0}\x{202f}]*[0-9]\.?([eE][+-]?[0-9]+)?"  # however they are separated
_CODE = r"0[0-9]+|[0-9]{16,}"  # a float would lose its leading zeros, or its last digits


def typed_columns(
    table: UserTable, features: Sequence[str], categories: Sequence[str]
) -> pd.DataFrame:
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


def _feature(table: UserTable, name: str, is_code: bool) -> pd.Series:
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


def holds_numbers(table: UserTable, name: str) -> bool:
    """Most cells decide, so that one typing slip cannot turn a number into a category."""
    cells = table.verbatim(name)
    present = cells[~cells.str.lower().isin(NO_NUMBER)]
    mostly_digits = 2 * present.str.fullmatch(_DIGITS).sum() > len(present)
    return bool(mostly_digits and not present.str.fullmatch(_CODE).any())


def _whole_if_possible(numbers: pd.Series) -> pd.Series:
    """So that a group coded 1 is called "1", not "1.0"."""
    is_whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
    return numbers.astype("int64") if is_whole else numbers
