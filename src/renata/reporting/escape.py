"""Keep users' text as text. HTML is escaped by the templates, and figures never parse maths."""

import re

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
