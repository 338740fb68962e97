"""Users' text stays text in every format."""

import csv
from pathlib import Path
from xml.etree import ElementTree

import pytest
from made_up_reports import AWKWARD_NAMES

from renata.reporting import text as escape
from renata.reporting.text import latex


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("<b>x</b>", "&lt;b&gt;x&lt;/b&gt;"),
        ("50%_a&b", r"50%\_a&amp;b"),
        ("renata_filter", "renata_filter"),
        ("_a_ *b* `c` $d$", r"\_a\_ \*b\* \`c\` \$d\$"),
        ("[a](b)|c\n# d", r"\[a\](b)\|c \# d"),
        ("- a", r"\- a"),
    ],
)
def test_markdown(text: str, written: str) -> None:
    assert escape.markdown(text) == written


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("50%_a&b", r"50\%\_a\&b"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("<b>$#", r"\textless{}b\textgreater{}\$\#"),
        ("[1]\n\nα", r"{[}1{]} $\alpha$"),
    ],
)
def test_latex(text: str, written: str) -> None:
    assert latex(text) == written


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1"])
def test_a_formula_is_marked_as_text(text: str) -> None:
    assert escape.spreadsheet(text) == "'" + text


def test_terminal_codes_are_dropped() -> None:
    assert escape.one_line("a\x1b[2Jb\r\nc") == "a [2Jb c"


def test_pages_hold_names_as_text(reports: Path) -> None:
    for name in ("index.html", "README.md"):
        for page in (reports / "awkward" / name, reports / name):
            text = page.read_text("utf-8")
            assert "&lt;b&gt;x&lt;/b&gt;" in text
            assert "<b>x" not in text and "<script>alert" not in text


def test_tables_hold_names_as_text(reports: Path) -> None:
    tables = reports / "awkward/tables"
    assert r"\textless{}b\textgreater{}x" in (tables / "paper.tex").read_text("utf-8")
    rows = [line for line in (tables / "paper.md").read_text("utf-8").splitlines() if "|" in line]
    assert {row.replace(r"\|", "").count("|") for row in rows} == {4}


def test_results_hold_no_formula(reports: Path) -> None:
    with (reports / "awkward/results.csv").open(encoding="utf-8") as stream:
        groups = {row["group"] for row in csv.DictReader(stream)}
    assert groups == {"", "'=1+1", *AWKWARD_NAMES} - {"=1+1"}


def test_figures_hold_names_as_text(reports: Path) -> None:
    text = "".join(ElementTree.parse(reports / "awkward/figures/cells.svg").getroot().itertext())
    assert "healthy, <b>x</b>" in text and sum(name in text for name in AWKWARD_NAMES) == 3
