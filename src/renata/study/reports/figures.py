"""A study's figures and their captions."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from PIL import Image

from renata.evaluation.verdicts import pareto_front
from renata.io.atomic import replacing
from renata.reporting import plots
from renata.reporting.blocks import Cell, Picture
from renata.reporting.leaderboard import COLLAPSED
from renata.reporting.palette import BLACK, BLUE, ORANGE, look, setting_name
from renata.reporting.plots import FRONT, SOFT, drawing, label, legend, point, scaled
from renata.reporting.words import (
    THREE_GAPS,
    THREE_SOFT_GAPS,
    capitalised,
    cell_name,
    heading,
    joined,
)
from renata.study.partition.counts import by_attribute
from renata.study.reports.context import Context
from renata.study.reports.study import MAIN, StudyResults

SCALES = {"cielab": "from CIELAB", "lab8": "from 8-bit Lab"}
STEP = 0.09  # of the axes' height, by which each further band of ITA is named lower
TAIL = 0.002  # of the images at each end of ITA, which may fall outside the axis
NAME_ROOM = 0.15, 0.035  # of the axes' width and height, that a setting's name takes
MOST_LABELS, MOST_GROUPS = 2, 3  # whose cells have a panel
SHEET_COLUMNS, ACROSS, DOWN = 8, 4, 3  # pictures: across a stage's sheet, and in a figure
# By sheet: the examples that its stage saves, their count in a cell's record, and their steps.
SHEETS = {
    "pairs": (24, "kept", ["Generated", "Edited"]),
    "grafts": (16, "count", ["Real", "Nearest", "Its edit", "Graft"]),
}
_RING: dict[str, Any] = {"marker": "o", "markersize": 9, "color": "#c1121f", "fillstyle": "none"}
_FRONT: dict[str, Any] = {"color": FRONT, "linewidth": 4, "solid_capstyle": "round"}
_HOLLOW: dict[str, Any] = {"marker": "o", "markersize": 3.5, "color": SOFT, "fillstyle": "none"}
_POINTS = "Up and to the left is better. Lines through a point are 95% intervals."
# In the papers' order. The first sentence is the title.
_CAPTIONS = {
    "pairs": "Intelligent augmentation. Of each pair, the left is a generated image and the right "
    "is its edit towards the cell that training lacks. These are the first that were kept.",
    "grafts": "How a graft is made. It is the real image, plus part of the edit's change.",
    "ita": "The density of ITA. Lower is darker. ITA measures light and camera as well as pigment, "
    "and it is not race.",
    "accuracy_gap": f"Accuracy against gap. {_POINTS}",
    "tradeoff": f"AP against each gap, on decisions. {_POINTS} A run's settings are joined in "
    "order of strength. The Pareto front is that of the means, less settings that collapsed.",
    "tradeoff_soft": "AP against each gap, on scores. Shrinking all scores towards the threshold "
    "lowers these gaps and changes no decision, so read them beside those on decisions.",
    "cells": "Accuracy in each cell. With 95% intervals. The dotted line is chance.",
    "gan_curve": "The GAN's progress. How far the features of generated images are from those of "
    "real ones. Lower is closer.",
    "masks": "Where ITA is measured. Images from light to dark, with their masks drawn on.",
    "samples": "The GAN's samples. All are generated.",
}


def pictures(study: StudyResults, *names: str) -> Iterator[Picture]:
    """Those of the named pictures, or of all, that have been written for this study."""
    captions = _CAPTIONS | {
        f"transfer_{test}": f"Accuracy against gap, by {test}. {_POINTS}"
        for test in study.transfers
    }
    for name in names or captions:
        paths = (f"figures/{name}.svg", f"figures/{name}.jpg", f"context/{name}.jpg")
        if path := next((path for path in paths if (study.folder / path).is_file()), ""):
            caption = joined(captions[name], *_remarks(study, name), by=" ")
            yield Picture(path, *caption.split(". ", 1))


def _remarks(study: StudyResults, name: str) -> Iterator[str]:
    """What the named picture's caption says in this study only."""
    if name == "cells":
        yield study.main.only_the_hardest(MOST_LABELS, MOST_GROUPS)
        if study.main.absent:
            yield "A hollow mark on a dashed line is a forecast."
        if study.main.rotates:
            yield "Each panel is from the fold without that cell."
    is_swept = any(study.settings(entry.name)[1:] for entry in study.trained)
    if is_swept and name.startswith(("accuracy_gap", "transfer_")):
        yield "A setting that was not selected is named if there is room."


def write_figures(study: StudyResults, target: Path, as_pdf: bool = False) -> None:
    """In place of the folder `target`: for the study's page, or for a paper."""
    with replacing(target) as folder, plots.styled():
        for name, picture in _figures(study):
            suffix = "pdf" if as_pdf else "jpg" if name in SHEETS else "svg"
            plots.save(picture, folder / f"{name}.{suffix}")


def _figures(study: StudyResults) -> Iterator[tuple[str, Figure]]:
    if study.is_tradeoff:
        yield "tradeoff", against_gaps(study, "ap", THREE_GAPS)
        yield "tradeoff_soft", against_gaps(study, "ap", THREE_SOFT_GAPS)
    elif not study.main.absent:
        yield "accuracy_gap", against_gaps(study, "acc", ["acc_gap"])
    yield "cells", accuracy_per_cell(study)
    for test in study.transfers:
        yield f"transfer_{test}", against_gaps(study, "acc", ["acc_gap"], test)
    if study.context.ita:
        yield "ita", ita_density(study.context)
    for sheet, record in {"pairs": study.context.edits, "grafts": study.context.grafts}.items():
        if record and (study.folder / f"context/{sheet}.jpg").is_file():
            yield sheet, steps(study, sheet, record)
    if study.context.curve:
        yield "gan_curve", gan_curve(study.context)


def against_gaps(
    study: StudyResults, quality: str, gaps: Sequence[str], test: str = MAIN
) -> Figure:
    """Every setting, in a panel for each gap. For AP it is GroupMixNorm's Figures 3 and 4."""
    is_ap = quality == "ap"  # then a run's settings are joined, and else each is named
    entries = [entry for entry in study.trained if entry.ranks_people or not is_ap]
    tried = [each for entry in entries for each in study.settings(entry.name)]
    cards, runs = [each.tests[test] for each in tried], np.array([each.run for each in tried])
    collapsed = np.array([bool(card.collapse) for card in cards])
    picture = drawing(max(2.6, 1.75 * len(gaps)))
    panels = picture.subplots(len(gaps), sharey=True, squeeze=False).flat
    for axes, gap in zip(panels, gaps, strict=True):
        spans = np.array([[scaled(card.figure(m), m) for m in (gap, quality)] for card in cards])
        means = spans[..., 0]
        if is_ap:
            sound = means[~collapsed]  # a collapsed model has no gap, whatever its AP
            front = sound[pareto_front(sound[:, 1].tolist(), sound[:, 0].tolist())]
            axes.plot(*front[front[:, 0].argsort()].T, "o-", markersize=8, zorder=1.8, **_FRONT)
            for run in dict.fromkeys(runs):
                axes.plot(*means[runs == run].T, color=look(run).colour, linewidth=0.9)
            axes.locator_params(axis="x", nbins=6)
        for each, (x, y) in zip(tried, spans, strict=True):
            point(axes, each.run, x, y, 5 if each.selected else 3.5, hollow=not each.selected)
            if not (each.selected or is_ap) and _has_room((x[0], y[0]), spans):
                beside: dict[str, Any] = {"textcoords": "offset points", "size": 6, "color": SOFT}
                axes.annotate(setting_name(each.setting), (x[0], y[0]), (3, 3), **beside)
        axes.plot(*means[collapsed].T, linestyle="", **_RING)
        axes.set(xlabel=heading(gap), ylabel=heading(quality))
    marks = {"Setting not selected": _HOLLOW} if not all(each.selected for each in tried) else {}
    marks |= {"Collapsed": _RING} if collapsed.any() else {}
    keys: dict[str, Artist] = {name: Line2D([], [], linestyle="", **marks[name]) for name in marks}
    keys |= {"Pareto front": Line2D([], [], **_FRONT)} if is_ap else {}
    names = {e.name: Cell(study.name_of(e.name), setting_name(e.setting)) for e in entries}
    legend(picture, {run: name.text if is_ap else str(name) for run, name in names.items()}, keys)
    return picture


def _has_room(place: tuple[float, float], spans: np.ndarray) -> bool:
    """Whether no other point is so near to this one that their names would overlap."""
    extent = np.fmax.reduce(spans, axis=(0, 2)) - np.fmin.reduce(spans, axis=(0, 2))
    return bool((np.abs(spans[..., 0] - place) < extent * NAME_ROOM).all(axis=1).sum() <= 1)


def accuracy_per_cell(study: StudyResults) -> Figure:
    """Every run, in a panel for each cell of the hardest labels and groups."""
    entries, (labels, groups) = study.trained, study.main.hardest(MOST_LABELS, MOST_GROUPS)
    picture = drawing(0.35 + len(groups) * (0.4 + 0.12 * len(entries)))
    panels = picture.subplots(len(groups), len(labels), sharex=True, sharey=True, squeeze=False)
    for (row, column), axes in np.ndenumerate(panels):
        cell = labels[column], groups[row]
        axes.axvline(100 * entries[0].card.chance, color=SOFT, linewidth=0.8, linestyle=":")
        for place, entry in enumerate(entries):
            figure, is_forecast = entry.accuracy(cell)
            line = "--" if is_forecast else "-"
            point(axes, entry.name, scaled(figure, "acc"), place, 4, is_forecast, line)
        exclusion = study.context.exclusion(*cell)
        title = textwrap.fill(", ".join(label(name, 18) for name in cell), 20)
        axes.set_title(joined(title, exclusion, by="\n"), fontsize=7)
        axes.set_facecolor(plots.MARKED if exclusion else plots.PAPER)
    names = [
        label(study.name_of(e.name), 24) + f" ({COLLAPSED})" * e.has_collapsed for e in entries
    ]
    panels[0, 0].set_yticks(range(len(entries)), names)
    panels[0, 0].set_ylim(len(entries) - 0.4, -0.6)
    picture.supxlabel(heading("acc"), fontsize="medium")
    return picture


def ita_density(context: Context) -> Figure:
    """As the paper's Figure 5, in the colour scale that the study cuts."""
    picture, ita, cut = drawing(2.2), context.ita, {each.column for each in context.cutoffs}
    scale = next((scale for scale in ita["scales"] if f"ita_{scale}" in cut), "cielab")
    axes, found, edges = picture.subplots(), ita["scales"][scale], np.array(ita["bin_edges"])
    cutoffs = [cutoff for cutoff in context.cutoffs if cutoff.column == f"ita_{scale}"]

    def density(counts: list[int]) -> np.ndarray:
        return np.array(counts) / max(sum(counts), 1) / np.diff(edges)

    axes.stairs(overall := density(found["histogram"]), edges, fill=True, color=FRONT)
    keys: dict[str, Artist] = {"All images": Patch(color=FRONT)}
    by_label = found["histograms_by_label"].items()
    for (value, counts), colour in zip(by_label, (BLUE, ORANGE), strict=False):
        column = ita["compare"]["column"].replace("_", " ").lower()
        name = {"0": f"not {column}", "1": column}.get(value, f"{column}: {value}")
        keys[label(capitalised(name))] = axes.stairs(density(counts), edges, color=colour, lw=1.1)
    ends = np.searchsorted(np.cumsum(overall * np.diff(edges)), [TAIL, 1 - TAIL])
    shown = [*edges[ends], *(cutoff.value for cutoff in cutoffs)]
    bands = [(step, cutoff) for cuts in by_attribute(cutoffs) for step, cutoff in enumerate(cuts)]
    room = 1.15 + 2 * STEP * max((step for step, _ in bands), default=0)
    axes.set(xlim=(min(shown) - 3, max(shown) + 4), ylim=(0, room * axes.get_ylim()[1]))
    axes.set(xlabel=f"ITA (degrees, {SCALES[scale]})", ylabel="Density")
    for step, cutoff in bands:
        height = 1 - STEP * step
        keys["Cutoff"] = axes.axvline(cutoff.value, ymax=height, color=BLACK, linewidth=1.2)
        top: dict[str, Any] = {"va": "top", "textcoords": "offset points"}
        top |= {"xy": (cutoff.value, height), "xycoords": axes.get_xaxis_transform()}
        below, above = map(label, cutoff.names)
        if not step:
            axes.annotate(below, xytext=(-5, -2), ha="right", **top)
        axes.annotate(f"{above}, from {cutoff.value:.3g}°", xytext=(5, -2), ha="left", **top)
    legend(picture, {}, keys)
    return picture


def gan_curve(context: Context) -> Figure:
    """How near its images came to real ones, during training."""
    picture, (seen, distances) = drawing(1.8), zip(*context.curve, strict=True)
    line: dict[str, Any] = {"color": BLUE, "marker": "o", "markersize": 3}
    panels = picture.subplots(1, 1 + bool(context.auc_curve), squeeze=False)[0]
    panels[0].plot(seen, distances, **line)
    panels[0].set(ylabel="Feature distance", ylim=(0, None))
    if context.auc_curve:
        panels[1].plot(seen, context.auc_curve, **line)
        panels[1].set(ylabel="AUC against real", ylim=(0.45, 1.02))
    picture.supxlabel("Thousands of real images seen", fontsize="medium")
    return picture


def steps(study: StudyResults, sheet: str, record: dict[str, Any]) -> Figure:
    """Edits or grafts, as in RENATA's Figures 3 and 4: the first, so none is picked for looks."""
    most, key, heads = SHEETS[sheet]
    counts = [min(cell[key], math.ceil(most / len(record["cells"]))) for cell in record["cells"]]
    with Image.open(study.folder / f"context/{sheet}.jpg") as saved:
        pixels = np.asarray(saved)
    strips = np.array_split(pixels, round(len(pixels) * SHEET_COLUMNS / pixels.shape[1]))
    tiles = [tile for strip in strips for tile in np.array_split(strip, SHEET_COLUMNS, 1)]
    starts = accumulate(counts, initial=0)
    shown = [each for each in zip(record["cells"], starts, counts, strict=False) if each[2]][:DOWN]
    rows = DOWN // len(shown)
    picture = drawing(len(shown) * (0.35 + 0.94 * rows * plots.COLUMN / ACROSS))
    parts = picture.subfigures(len(shown), squeeze=False)[:, 0]
    for part, (cell, start, count) in zip(parts, shown, strict=True):
        part.suptitle(_change(study, record, cell), fontsize="medium", fontweight="bold")
        own = tiles[start * len(heads) : (start + count) * len(heads)]
        sides = part.subfigures(1, ACROSS // len(heads), wspace=0.08, squeeze=False)[0]
        panels = np.hstack([side.subplots(rows, len(heads), squeeze=False) for side in sides])
        for place, axes in enumerate(panels.flat):
            axes.set_axis_off()
            if place < len(own):
                axes.imshow(own[place], interpolation="none")
                axes.set_title(heads[place % len(heads)] * (place < ACROSS), pad=2)
    return picture


def _change(study: StudyResults, record: dict[str, Any], cell: dict[str, Any]) -> str:
    target, moved = (cell["label"], cell["group"]), record["settings"]["change"] == "group"
    names = study.aggregates.test_sets[MAIN] if moved else study.aggregates.labels
    source, others = [*target], [name for name in names if name != target[moved]]
    source[moved] = "others" if others[1:] else others[0]
    return " → ".join(label(cell_name((y, group)), 28) for y, group in (source, target))
