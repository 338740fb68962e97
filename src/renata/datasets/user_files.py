"""From a user's CSV, Parquet or Excel file to cells. DuckDB, Arrow and calamine do the parsing."""

import zipfile
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from renata.datasets.user_spec import TableOptions
from renata.errors import InputError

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
