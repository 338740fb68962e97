"""A table as one LaTeX float. Many columns go in blocks, one under another."""

import math
import re
import textwrap

import numpy as np

from renata.reporting.blocks import Cell, Row, Table
from renata.reporting.text import one_line

MOST_ACROSS, HEADING_WIDTH = 7, 15  # columns in a block, and characters
PACKAGES = r"\usepackage[T1]{fontenc} \usepackage{booktabs,graphicx}"

_MATHS = {"α": "alpha", "β": "beta", "η": "eta", "λ": "lambda", "σ": "sigma", "×": "times"}
_LATEX = (
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"$\\{name}$" for character, name in _MATHS.items()}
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
        "−": "$-$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "–": "--",
        "“": "``",
        "”": "''",
        "†": r"\dag{}",
    }
)
# pdfLaTeX stops at a letter that it has no font for, so it gets the letter's code point.
GLYPH = (
    r"\providecommand{\glyph}[2]{\ifdefined\Umathchar#1\else"
    r"\ifcsname u8:\detokenize{#1}\endcsname#1\else{[U+#2]}\fi\fi}"
)


def latex(text: str) -> str:
    def written(found: re.Match[str]) -> str:
        letter = found[0]
        plain = letter if ord(letter) < 256 else rf"\glyph{{{letter}}}{{{ord(letter):X}}}"
        return _LATEX.get(letter, plain)

    return re.sub(r"[^A-Za-z0-9 ]", written, one_line(text))


def latex_table(table: Table, label: str) -> str:
    columns = range(1, len(table.header))
    blocks = np.array_split(columns, math.ceil(len(columns) / MOST_ACROSS))
    lines: list[str] = []
    for block in blocks:
        head = " & ".join(_heading(table.header[n], "r" if n else "l") for n in [0, *block])
        lines += [r"\midrule\addlinespace" if lines else r"\toprule", rf"{head} \\", r"\midrule"]
        lines += [_line(row, [0, *block]) for row in table.rows]
    body = "\n".join(
        [
            r"\begin{table*}[htbp]",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption[]{{{latex(' '.join([table.title + '.', *table.notes]))}}}",
            rf"\label{{tab:{label}}}\medskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            r"\resizebox*{!}{\ifdim\totalheight>.65\textheight.65\textheight\else\totalheight\fi}{%",
            rf"\begin{{tabular}}{{@{{}}l{'r' * len(blocks[0])}@{{}}}}",
            *lines,
            r"\bottomrule",
            r"\end{tabular}}}",
            r"\end{table*}",
        ]
    )
    return "\n".join([f"% Needs {PACKAGES}", *[GLYPH] * (r"\glyph" in body), body, ""])


def _heading(cell: Cell, side: str) -> str:
    lines = textwrap.wrap(one_line(cell.text), HEADING_WIDTH, break_long_words=False)
    lines += re.split(r"(?<=,) ", cell.detail) if cell.detail else []
    stacked = r"\\".join(map(latex, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}"


def _line(row: Row, columns: list[int]) -> str:
    def shown(cell: Cell) -> str:
        style = "textbf" if cell.is_best else "textit" if row.quiet else ""
        text = latex(cell.text).replace("$-$", r"{\boldmath$-$}" if cell.is_best else "$-$")
        return rf"\{style}{{{text}}}" if style and text else text

    start = r"\quad " if row.continues else r"\addlinespace[2pt] "
    return start + " & ".join(shown(row.cells[n]) for n in columns) + r" \\"
