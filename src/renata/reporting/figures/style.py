"""What all figures share: their style, their legends, and SVG files that repeat byte for byte."""

import io
import math
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Drawing
from matplotlib.lines import Line2D

from renata.evaluation.intervals import Figure
from renata.files import write_whole
from renata.reporting.palette import BLACK, BLUE, look
from renata.reporting.text import one_line
from renata.reporting.words import scale

WIDE, NARROW = 9.6, 7.0  # inches; a narrow figure can still be read on a phone
PAPER, FAINT, SOFT, FRONT, MARKED = "#ffffff", "#e6e9ed", "#586272", "#c5ccd6", "#fdf6e3"
# What each colour becomes in a browser's dark theme. They match page.css.
DARK = {
    **{PAPER: "#14181f", FAINT: "#2b323d", SOFT: "#a3adbb", FRONT: "#4a5463", MARKED: "#332b14"},
    **{BLACK: "#e6e9ed", BLUE: "#3d9be0"},
}
LONGEST_LABEL = 36
# matplotlib indents its tags, names each group and writes millionths of a point.
_TAG = re.compile(r"(?:(?<=\n) +)?(<[^>]+>)")
_UNNEEDED = re.compile(r'(?<=\.\d\d)\d{3,}|(?<=<g) id="[^"]*"')

STYLE: dict[str, Any] = {
    "text.parse_math": False,  # users' dollar signs stay text
    "svg.fonttype": "none",
    "svg.hashsalt": "renata",
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": BLACK,
    "axes.labelcolor": BLACK,
    "axes.titlesize": 10,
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
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # Text is saved as text, so a name in any script is drawn by the reader's own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def drawing(height: float, width: float = WIDE) -> Drawing:
    return Drawing(figsize=(width, height), layout="constrained")


def save(picture: Drawing, path: Path) -> None:
    write_whole(path, svg(picture))


def svg(picture: Drawing) -> str:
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
    text = one_line(text)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def marked(run: str, size: float = 7) -> dict[str, Any]:
    colour, marker = look(run)
    return {"color": colour, "marker": marker, "markersize": size * (1.5 if marker == "*" else 1)}


def point(axes: Axes, run: str, x: tuple[Figure, str], y: tuple[Figure, str], full: bool) -> None:
    """A mean with both its intervals. A setting that wasn't selected is small and hollow."""
    (across, *x_limits), (up, *y_limits) = scaled(*x), scaled(*y)
    xs, ys = [*x_limits, float("nan"), across, across], [up, up, float("nan"), *y_limits]
    axes.plot(xs, ys, color=look(run).colour, linewidth=1, alpha=0.55 if full else 0.3)
    fill: dict[str, Any] = {"zorder": 4} if full else {"zorder": 3, "markerfacecolor": "white"}
    axes.plot([across], [up], linestyle="", **marked(run, 7 if full else 4.5), **fill)


def scaled(figure: Figure, metric: str) -> list[float]:
    return [value * scale(metric) for value in (figure.value, figure.low, figure.high)]


def legend(
    picture: Drawing, runs: Iterable[str], extra: Mapping[str, Artist], columns: int = 4
) -> None:
    """Under the panels. The figure grows to hold it."""
    keys = [(label(run), Line2D([], [], linestyle="", **marked(run))) for run in runs]
    names, handles = zip(*keys, *extra.items(), strict=True)
    picture.legend(handles, names, loc="outside lower center", ncols=columns, columnspacing=1.2)
    picture.set_figheight(picture.get_figheight() + 0.2 * math.ceil(len(names) / columns))
