"""What all figures share: their style, their legends, and files that repeat byte for byte."""

import base64
import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from renata.evaluation.intervals import Interval
from renata.io.atomic import write_whole
from renata.reporting.palette import BLACK, BLUE, look
from renata.reporting.text import one_line
from renata.reporting.words import scale

COLUMN, WIDE = 3.4, 8.0  # inches: a column of a paper, and a page on a screen
MOST_KEY_COLUMNS, KEY_LINE = 8, 48  # the second is characters in one line of a run's name
PAPER, FAINT, SOFT, FRONT, MARKED = "#ffffff", "#e6e9ed", "#586272", "#c5ccd6", "#fdf6e3"
# What each colour becomes in a browser's dark theme. They match page.css.
DARK = {
    **{PAPER: "#14181f", FAINT: "#2b323d", SOFT: "#a3adbb", FRONT: "#4a5463", MARKED: "#332b14"},
    **{BLACK: "#e6e9ed", BLUE: "#3d9be0"},
}
LONGEST_LABEL = 36
Span = float | list[float]  # a place on an axis, or a value and its two limits
# matplotlib indents its tags, names each group and writes millionths of a point.
_TAG = re.compile(r"(?:(?<=\n) +)?(<[^>]+>)")
_UNNEEDED = re.compile(r'(?<=\.\d\d)\d{3,}|(?<=<g) id="[^"]*"')

STYLE: dict[str, Any] = {
    "text.parse_math": False,  # users' dollar signs stay text
    "svg.fonttype": "none",
    "svg.hashsalt": "renata",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "font.size": 8,
    "legend.fontsize": 7,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": BLACK,
    "axes.labelcolor": BLACK,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": SOFT,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "xtick.bottom": False,  # the grid marks them
    "ytick.left": False,
    "xtick.color": SOFT,
    "ytick.color": SOFT,
    "legend.frameon": False,
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw and save figures within this."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # Text is saved as text, so a name in any script is drawn by the reader's own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def drawing(height: float, width: float = COLUMN) -> Figure:
    """An empty figure. Sizes are in inches."""
    return Figure(figsize=(width, height), layout="constrained")


def save(picture: Figure, path: Path) -> None:
    """In the format of its suffix."""
    if path.suffix == ".svg":
        write_whole(path, svg(picture))
    else:
        undated = {"metadata": {"CreationDate": None}} if path.suffix == ".pdf" else {}
        picture.savefig(drawn := io.BytesIO(), format=path.suffix[1:], dpi=220, **undated)  # type: ignore[arg-type]
        write_whole(path, drawn.getvalue())


def data_address(picture: Figure) -> str:
    """For a page that is one file."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg(picture).encode()).decode()}"


def svg(picture: Figure) -> str:
    """Small, undated, and with colours for a dark theme."""
    picture.savefig(drawn := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
    rules = " ".join(
        f'[style*="{part}: {light.lower()}"] {{{part}: {dark} !important}}'
        for light, dark in DARK.items()
        for part in ("fill", "stroke")
    )
    theme = f"@media screen and (prefers-color-scheme: dark) {{{rules}}}"
    text = _TAG.sub(lambda tag: _UNNEEDED.sub("", tag[1]), drawn.getvalue())
    return text.replace("</style>", f" {theme}</style>", 1)


def label(text: str, longest: int = LONGEST_LABEL) -> str:
    """A user's name, cut to fit a figure."""
    text = one_line(text)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def marked(run: str, size: float = 5) -> dict[str, Any]:
    """A run's colour and marker, as arguments of `plot`."""
    _, colour, marker = look(run)
    return {"color": colour, "marker": marker, "markersize": size * (1.5 if marker == "*" else 1)}


def point(
    axes: Axes, run: str, x: Span, y: Span, size: float = 5, hollow: bool = False, line: str = "-"
) -> None:
    """A run's mark at a mean, on lines that span its intervals."""
    (across, *x_limits), (up, *y_limits) = np.broadcast_to(x, 3), np.broadcast_to(y, 3)
    xs, ys = [*x_limits, math.nan, across, across], [up, up, math.nan, *y_limits]
    axes.plot(xs, ys, line, color=look(run).colour, linewidth=0.9, alpha=0.45 if hollow else 0.7)
    fill: dict[str, Any] = {"zorder": 3, "markerfacecolor": PAPER} if hollow else {"zorder": 4}
    axes.plot([across], [up], linestyle="", **marked(run, size), **fill)


def scaled(figure: Interval, metric: str) -> list[float]:
    """Its value and limits, in the units that the metric is shown in."""
    return [value * scale(metric) for value in (figure.value, figure.low, figure.high)]


def legend(picture: Figure, runs: Mapping[str, str], extra: Mapping[str, Artist]) -> None:
    """Under the panels, with each run's name as given. The figure grows to hold it."""
    keys = [
        (textwrap.fill(label(name, 2 * KEY_LINE), KEY_LINE), Line2D([], [], ls="", **marked(run)))
        for run, name in runs.items()
    ]
    names, handles = zip(*keys, *extra.items(), strict=True)
    spacing: dict[str, Any] = {"columnspacing": 0.8, "handletextpad": 0.3, "handlelength": 1.4}
    for columns in range(min(len(names), MOST_KEY_COLUMNS), 0, -1):
        drawn = picture.legend(handles, names, loc="outside lower center", ncols=columns, **spacing)
        if columns == 1 or drawn.get_window_extent().width <= picture.bbox.width:
            break
        drawn.remove()
    lines = math.ceil(len(names) / columns) + "".join(names).count("\n")
    picture.set_figheight(picture.get_figheight() + 0.15 * lines)
