"""Text in each format: users' words kept as words, and tables in Markdown, LaTeX and a terminal."""

import re
import textwrap
from itertools import starmap, zip_longest

from renata.reporting.blocks import Cell, Row, Table

# An underscore between two letters or digits is plain in Markdown, and run names are full of them.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # at the start of a row, it would be read as an argument of \\
        "]": "{]}",
        "*": "{*}",
        "α": r"$\alpha$",
        "β": r"$\beta$",
        "−": "$-$",
        "×": r"$\times$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "°": r"$^\circ$",
        "–": "--",
        "“": "``",
        "”": "''",
        "†": r"\dag{}",
    }
)


def one_line(text: str) -> str:
    """Without line breaks, or control characters that a terminal would act on."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text)).translate(_ENTITIES)


def latex(text: str) -> str:
    return one_line(text).translate(_LATEX)


def spreadsheet(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from taking the cell as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


TERMINAL_WIDTH, CELL_WIDTH = 100, 16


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
    if quiet and text:
        text = f"*{text}*"
    return text + (f"<br><sub>{markdown(cell.detail)}</sub>" if cell.detail else "")


def latex_table(table: Table, label: str) -> str:
    sides = ["l" if column in table.words else "r" for column in range(len(table.header))]

    def line(row: Row) -> str:
        pairs = zip(row.cells, sides, strict=True)
        return " & ".join(_latex_cell(cell, side, row.quiet) for cell, side in pairs) + r" \\"

    lines = [
        r"% Needs \usepackage{booktabs,graphicx} and \usepackage[T1]{fontenc}.",
        r"\begin{table}",
        r"\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join(sides)}}}",
        r"\toprule",
        line(Row(table.header)),
        r"\midrule",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\caption{{{latex(' '.join([table.title + '.', *table.notes]))}}}",
        rf"\label{{tab:{label}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _latex_cell(cell: Cell, side: str, quiet: bool) -> str:
    text = latex(cell.text)
    if quiet and text:
        text = rf"\textit{{{text}}}"
    if not cell.detail:
        return text
    detail = rf"\scriptsize {latex(cell.detail)}"
    return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}{text}\\{detail}\end{{tabular}}"


def text_table(table: Table) -> str:
    """Each cell's detail is on a line of its own, which keeps the table narrow."""
    head = _text_lines(table.header, table.words)
    body = [line for row in table.rows for line in _text_lines(row.cells, table.words)]
    widths = [max(map(len, column)) for column in zip(*head, *body, strict=True)]
    grid = [
        "  ".join(
            text.ljust(width) if column in table.words else text.rjust(width)
            for column, (text, width) in enumerate(zip(line, widths, strict=True))
        ).rstrip()
        for line in [*head, ["-" * width for width in widths], *body]
    ]
    return "\n".join([one_line(table.title), *grid, *map(paragraph, table.notes)])


def _text_lines(row: list[Cell], words: tuple[int, ...]) -> list[list[str]]:
    def folded(column: int, cell: Cell) -> list[str]:
        parts = [cell.text, f"({cell.detail})" if cell.detail and column in words else cell.detail]
        return [
            line
            for part in map(one_line, parts)
            for line in textwrap.wrap(part, CELL_WIDTH, break_long_words=False)
        ]

    return [list(line) for line in zip_longest(*starmap(folded, enumerate(row)), fillvalue="")]


def paragraph(text: str) -> str:
    return textwrap.fill(one_line(text), TERMINAL_WIDTH)
