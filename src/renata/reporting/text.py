"""Text in each format: users' words kept as words, and tables in Markdown and a terminal."""

import io
import re
import textwrap
from itertools import chain, starmap

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from renata.reporting.blocks import Cell, Row, Table

# An underscore between two letters or digits is plain in Markdown, and run names are full of them.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def one_line(text: str) -> str:
    """Without line breaks, or control characters that a terminal would act on."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text)).translate(_ENTITIES)


def spreadsheet(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from taking the cell as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


TERMINAL_WIDTH, CELL_WIDTH = 100, 18


def markdown_table(table: Table) -> str:
    rule = ["---" if column in table.words else "--:" for column in range(len(table.header))]
    head, *body = (
        [_markdown_cell(cell, row.quiet) for cell in row.cells]
        for row in [Row(table.header), *table.rows]
    )
    grid = "\n".join(f"| {' | '.join(line)} |" for line in [head, rule, *body])
    return "\n\n".join([grid, *map(markdown, table.notes)])


def _markdown_cell(cell: Cell, quiet: bool) -> str:
    text = markdown(cell.text)
    if cell.link:
        text = f"[{text}]({cell.link}/README.md)"
    if cell.is_best:
        text = f"**{text}**"
    elif quiet and text:
        text = f"*{text}*"
    return text + (f"<br><sub>{markdown(cell.detail)}</sub>" if cell.detail else "")


def text_table(table: Table, is_short: bool = False) -> str:
    """Each cell's detail is on a line of its own, which keeps it narrow, unless it `is_short`."""

    def folded(column: int, cell: Cell) -> Text:
        if is_short:
            return Text(one_line(str(cell)))
        detail = f"({cell.detail})" if cell.detail and column in table.words else cell.detail
        width = CELL_WIDTH if column in table.words else len("−00.0 to −00.0")
        parts = (
            textwrap.wrap(one_line(p), width, break_long_words=False) for p in (cell.text, detail)
        )
        return Text("\n".join(chain(*parts)))

    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, cell in enumerate(table.header):
        grid.add_column(folded(column, cell), justify="left" if column in table.words else "right")
    for row in table.rows:
        first, *rest = starmap(folded, enumerate(row.cells))
        grid.add_row(Text("  " * row.continues) + first, *rest)
    # As wide as the table needs, since a cut name or number would mislead.
    Console(file=(drawn := io.StringIO()), width=10_000, color_system=None).print(grid)
    lines = [line.rstrip() for line in drawn.getvalue().splitlines()]
    return "\n".join([one_line(table.title), *lines, *map(paragraph, table.notes)])


def paragraph(text: str) -> str:
    return textwrap.fill(one_line(text), TERMINAL_WIDTH, break_on_hyphens=False)
