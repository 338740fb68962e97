"""Figures of the data: the density of ITA, and the GAN's progress."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Drawing
from matplotlib.patches import Patch

from renata.partition.counts import Cutoff, by_attribute
from renata.reporting.context import Context
from renata.reporting.figures.style import FRONT, NARROW, drawing, label, legend
from renata.reporting.palette import BLACK, BLUE, ORANGE

STEP = 0.075  # of the axes' height, by which each further band's name stands lower
TAIL = 0.002  # of the images at each end, which may fall outside the axis


def ita_density(context: Context) -> Drawing:
    """As the paper's Figure 5, in both colour scales."""
    picture, ita = drawing(3.6), context.ita
    panels = picture.subplots(1, len(ita["scales"]), squeeze=False)[0]
    keys = {"all images": Patch(color=FRONT)}
    for axes, (scale, found) in zip(panels, ita["scales"].items(), strict=True):
        cutoffs = [cutoff for cutoff in context.cutoffs if cutoff.column == f"ita_{scale}"]
        _density_panel(axes, np.array(ita["bin_edges"]), found, cutoffs)
        axes.set_title(f"{scale} (undefined for {found['undefined_share']:.1%})", loc="left")
        for value, colour in zip(found["histograms_by_label"], (BLUE, ORANGE), strict=False):
            name = label(f"{ita['compare']['column']}: {value}")
            keys[name] = Patch(edgecolor=colour, fill=False, linewidth=1.6)
    panels[0].set_ylabel("Share of images per degree")
    legend(picture, [], keys)
    return picture


def _density_panel(
    axes: Axes, edges: np.ndarray, found: dict[str, Any], cutoffs: list[Cutoff]
) -> None:
    overall = _density(found["histogram"], edges)
    axes.stairs(overall, edges, fill=True, color=FRONT)
    for counts, colour in zip(found["histograms_by_label"].values(), (BLUE, ORANGE), strict=False):
        axes.stairs(_density(counts, edges), edges, color=colour, linewidth=1.6)
    ends = np.searchsorted(np.cumsum(overall * np.diff(edges)), [TAIL, 1 - TAIL])
    shown = [*edges[ends], *(cutoff.value for cutoff in cutoffs)]
    axes.set(xlim=(min(shown) - 3, max(shown) + 4), xlabel="ITA (degrees)")
    steps = [(step, cut) for cuts in by_attribute(cutoffs) for step, cut in enumerate(cuts)]
    lowest = max((step for step, _ in steps), default=0)
    axes.set_ylim(0, (1.15 + 2 * STEP * lowest) * axes.get_ylim()[1])
    for step, cutoff in steps:
        height = 1 - STEP * step
        axes.axvline(cutoff.value, ymax=height, color=BLACK, linewidth=1.2)
        top: dict[str, Any] = {"va": "top", "textcoords": "offset points"}
        top |= {"xy": (cutoff.value, height), "xycoords": axes.get_xaxis_transform()}
        below, above = map(label, cutoff.names)
        if not step:
            axes.annotate(below, xytext=(-5, -2), ha="right", **top)
        axes.annotate(f"{above}: from {cutoff.value:.1f}°", xytext=(5, -2), ha="left", **top)


def _density(counts: list[int], edges: np.ndarray) -> np.ndarray:
    return np.array(counts) / max(sum(counts), 1) / np.diff(edges)


def gan_curve(context: Context) -> Drawing:
    picture, (seen, distances) = drawing(2.8, NARROW), zip(*context.curve, strict=True)
    line: dict[str, Any] = {"color": BLUE, "marker": "o", "markersize": 4}
    panels = picture.subplots(1, 1 + bool(context.auc_curve), squeeze=False)[0]
    panels[0].plot(seen, distances, **line)
    panels[0].set(ylabel="Feature distance", ylim=(0, None))
    if context.auc_curve:
        panels[1].plot(seen, context.auc_curve, **line)
        panels[1].set(ylabel="AUC, generated against real", ylim=(0.45, 1.02))
    picture.supxlabel("Thousands of real images seen", fontsize="medium")
    return picture
