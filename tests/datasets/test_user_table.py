"""Files as people save them give the clean file's values, or a message that names the fix."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from renata.datasets import tables
from renata.datasets.tables import TableOptions, read_table
from renata.errors import InputError

CLEAN = "id,region,score\n007,NA,0.25\n#8,None,1e-3\n009,Zürich,\n010,,-2\n011,Zürich,3.5\n"
SEMICOLONS = CLEAN.replace(",", ";")
ROWS = [line.split(",") for line in CLEAN.splitlines()]


def saved(folder, text, name="table.csv", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "table.xlsx")
    return folder / "table.xlsx"


def assert_clean(path, **options):
    table = read_table(path, TableOptions(**options))
    assert table.text("id").tolist() == ["007", "#8", "009", "010", "011"]
    assert table.text("region").tolist() == ["NA", "None", "Zürich", pd.NA, "Zürich"]
    np.testing.assert_array_equal(table.numbers("score"), [0.25, 0.001, np.nan, -2, 3.5])


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "blank rows": CLEAN.replace("\n009", "\n\n  \n,,\n009") + ",,\n\n",
    "a title": "Results of May\n\n" + CLEAN,
    "a separator line": "sep=;\n" + SEMICOLONS,
    "spaces": CLEAN.replace(",", " , "),
    "another case in the header": CLEAN.replace("id,region", "ID,Region"),
    "another case in a value": CLEAN.replace("011,Zürich", "011,ZÜRICH"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "quotes": "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS),
    "an empty last column": CLEAN.replace("\n", ",\n"),
    "a failed formula": CLEAN.replace("Zürich,\n", "Zürich,#DIV/0!\n"),
    "R's missing number": CLEAN.replace("Zürich,\n", "Zürich,NA\n"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_csv_file_reads_as_its_clean_twin(tmp_path, text):
    assert_clean(saved(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "encoding", "fix", "options"),
    [
        (SEMICOLONS.replace(".", ","), "utf-8", "`decimal: ','`", {"decimal": ","}),
        ("Results,,\n\n" + CLEAN, "utf-8", "`header_row: N`", {"header_row": 3}),
        (CLEAN, "cp1252", "`encoding: cp1252`", {"encoding": "cp1252"}),
        (CLEAN.replace(",", "\t"), "utf-16", "utf-16", {"encoding": "utf-16"}),
    ],
)
def test_the_error_names_the_option_that_reads_the_file(tmp_path, text, encoding, fix, options):
    path = saved(tmp_path, text, encoding=encoding)
    with pytest.raises(InputError, match=fix):
        assert_clean(path)
    assert_clean(path, **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("3.5", "high"), "data row 5, column 'score': 'high' is not a number"),
        (CLEAN.replace("3.5", "1e999"), "'1e999' is not a number"),
        (CLEAN.replace("3.5", '"1,234.5"'), "without thousands separators"),
        (CLEAN.replace("007,", "007,x,"), "line 2: too many columns"),
        (CLEAN.replace("009,", "009,x,"), "every row has as many cells as the header"),
        (CLEAN + "012,a,1,2\n", "line 7: too many columns"),
        (CLEAN.replace("010,,", "010,"), "line 5: missing columns"),
        (CLEAN.replace("region", "regoin"), "no column 'region'. The nearest is 'regoin'"),
        (CLEAN.replace("score", "Region"), "several columns named 'region'"),
        ("id,region,score\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        assert_clean(saved(tmp_path, text))


def test_a_name_is_never_taken_as_a_pattern(tmp_path):
    saved(tmp_path, "id,region,score\n1,a,1\n", "run1.csv")
    assert_clean(saved(tmp_path, CLEAN, "run[1].csv"))


def test_a_workbook_reads_as_the_csv_file(tmp_path):
    rows = [
        ROWS[0],
        [],
        *([name, region, score and float(score)] for name, region, score in ROWS[1:]),
    ]
    assert_clean(workbook(tmp_path, data=rows))

    path = workbook(tmp_path, notes=[["Exported in May"], ["by hand"]], Data=[["Title"], [], *rows])
    with pytest.raises(InputError, match="`sheet: NAME`"):
        assert_clean(path)
    with pytest.raises(InputError, match="Its sheets are notes, Data"):
        assert_clean(path, sheet="date")
    with pytest.raises(InputError, match="`header_row: N`"):
        assert_clean(path, sheet="data")
    assert_clean(path, sheet="data", header_row=3)
    assert_clean(path, sheet="data", header_row=3, decimal=",")  # true numbers have no mark


def test_a_workbook_past_the_size_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_WORKBOOK_BYTES", 100)
    with pytest.raises(InputError, match="unpacks to over"):
        read_table(workbook(tmp_path, data=ROWS))


def test_parquet_keeps_every_digit(tmp_path):
    scores = np.random.default_rng(0).random(3)
    columns = {
        "double": scores,
        "single": scores.astype("float32"),
        "code": [1.0, np.nan, 2.0],
        "flag": [True, False, True],
        "group": pd.Categorical(["NA", None, "b"]),
        "vector": [[1], [2], [3]],
    }
    pd.DataFrame(columns).to_parquet(tmp_path / "table.parquet")
    table = read_table(tmp_path / "table.parquet")
    np.testing.assert_array_equal(table.numbers("double"), scores)
    np.testing.assert_array_equal(table.numbers("single"), scores.astype("float32"))
    assert table.text("code").tolist() == ["1", pd.NA, "2"]
    assert table.text("flag").tolist() == ["true", "false", "true"]
    assert table.text("group").tolist() == ["NA", pd.NA, "b"]
    with pytest.raises(InputError, match="not one number or text per row"):
        table.text("vector")


@pytest.mark.parametrize("name", ["table.xlsx", "table.xls", "table.parquet", "table.pkl"])
def test_a_file_of_another_kind_is_an_input_error(tmp_path, name):
    (tmp_path / name).write_bytes(b"\x80\x04\x95 not a table")
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / name)
