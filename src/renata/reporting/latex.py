"""Tables for a plain LaTeX article. One that is too wide or too long is split, and not shrunk."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from renata.reporting.blocks import Cell, Row, Table
from renata.reporting.text import one_line

# The article class at 10 pt, with text in \footnotesize and details in \scriptsize.
LINE_POINTS, COLUMN_GAP, PAGE_LINES = 345, 8, 44
TEXT_POINTS, DETAIL_POINTS = 4.3, 3.8  # per character
WORDS_WIDTH, HEADING_WIDTH, DETAIL_WIDTH = 24, 11, 16  # characters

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


class _Box(NamedTuple):
    """A cell, broken into lines."""

    text: list[str]
    detail: list[str]

    @classmethod
    def of(cls, cell: Cell, holds_words: bool) -> "_Box":
        widths = (WORDS_WIDTH, WORDS_WIDTH) if holds_words else (HEADING_WIDTH, DETAIL_WIDTH)
        text, detail = (
            textwrap.wrap(one_line(part), width, break_long_words=False)
            for part, width in zip((cell.text, cell.detail), widths, strict=True)
        )
        return cls(text, detail)

    @property
    def points(self) -> float:
        text, detail = (max(map(len, lines), default=0) for lines in self)
        return max(TEXT_POINTS * text, DETAIL_POINTS * detail)


def latex(text: str) -> str:
    return one_line(text).translate(_LATEX)


def latex_table(table: Table, label: str) -> str:
    rows = [Row(table.header), *table.rows]
    boxes = [[_Box.of(cell, n in table.words) for n, cell in enumerate(r.cells)] for r in rows]
    widths = [COLUMN_GAP + max(box.points for box in column) for column in zip(*boxes, strict=True)]
    heights = [max(1, *(len(box.text) + len(box.detail) for box in row)) for row in boxes]
    parts = [
        (down, across)
        for across in _split(widths, table.stub, LINE_POINTS)
        for down in _split(heights, 1, PAGE_LINES)
    ]
    lines = [r"% Needs \usepackage{booktabs,graphicx} and \usepackage[T1]{fontenc}."]
    for number, (down, across) in enumerate(parts, 1):
        sides = {n: "l" if n in table.words else "r" for n in across}
        head, *body = (
            " & ".join(_cell(boxes[r][n], sides[n], rows[r].quiet) for n in across) + r" \\"
            for r in down
        )
        title = table.title + f", part {number} of {len(parts)}" * (len(parts) > 1)
        notes = table.notes if number == len(parts) else []
        lines += [
            r"\begin{table}[htbp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            # Only a single name that is too long for the line is left for this to shrink.
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join(sides.values())}}}",
            *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            rf"\caption{{{latex(' '.join([title + '.', *notes]))}}}",
            rf"\label{{tab:{label}{f'-{number}' * (number > 1)}}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _split(sizes: Sequence[float], repeated: int, room: float) -> Iterator[list[int]]:
    """Runs of places that fit the room, each after the first `repeated` ones."""
    start = [*range(repeated)]
    part = [*start]
    for place in range(repeated, len(sizes)):
        if part != start and sum(sizes[n] for n in [*part, place]) > room:
            yield part
            part = [*start]
        part.append(place)
    yield part


def _cell(box: _Box, side: str, quiet: bool) -> str:
    lines = [rf"\textit{{{latex(line)}}}" if quiet else latex(line) for line in box.text]
    lines += [rf"\scriptsize {latex(line)}" for line in box.detail]
    if len(lines) < 2:
        return "".join(lines)
    stacked = r"\\".join(lines)
    return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}"
