"""Figures of results: accuracy against gap, accuracy per cell, CAI against α, and trade-offs."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Drawing
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from renata.evaluation.aggregates import CONSTANT, Candidate
from renata.evaluation.differences import pareto_front
from renata.evaluation.scoring import CellName
from renata.files import replacing
from renata.reporting.contest import COLLAPSED, Contest, Entry
from renata.reporting.figures.context import gan_curve, ita_density
from renata.reporting.figures.style import (
    FRONT,
    MARKED,
    NARROW,
    PAPER,
    SOFT,
    drawing,
    label,
    legend,
    marked,
    point,
    save,
    scaled,
    styled,
)
from renata.reporting.grid import MOST_DRAWN, hardest
from renata.reporting.palette import look
from renata.reporting.study import MAIN, StudyResults
from renata.reporting.tables import as_missing, in_order
from renata.reporting.words import THREE_GAPS, THREE_SOFT_GAPS, heading, metric_name, scale

_RING: dict[str, Any] = {"marker": "o", "markersize": 14, "color": "#c1121f", "fillstyle": "none"}
_FRONT: dict[str, Any] = {"color": FRONT, "linewidth": 5, "solid_capstyle": "round"}


def accuracy_against_gap(study: StudyResults, test: str) -> Drawing:
    picture = drawing(4.3, NARROW)
    axes = picture.subplots()
    for each in study.aggregates.candidates:
        _setting(axes, each, test, "acc_gap", "acc")
    axes.set(xlabel=heading("acc_gap"), ylabel=heading("acc"))
    legend(picture, study.aggregates.runs, {})
    return picture


def accuracy_per_cell(study: StudyResults) -> Drawing:
    entries = [entry for entry in in_order(study.main) if entry.name != CONSTANT]
    labels, groups = hardest(study.main, MOST_DRAWN, MOST_DRAWN)
    picture = drawing(0.5 + len(groups) * (0.55 + 0.2 * len(entries)))
    panels = picture.subplots(len(groups), len(labels), sharex=True, sharey=True, squeeze=False)
    for row, group in zip(panels, groups, strict=True):
        for axes, name in zip(row, labels, strict=True):
            _cell_panel(axes, entries, (name, group))
            exclusion = study.context.exclusion(name, group)
            exclusion += ": forecast" * ((name, group) in study.main.absent)
            title = f"{label(name)}, {label(group)}" + (f" ({exclusion})" if exclusion else "")
            axes.set_title(title, loc="left", fontweight="bold" if exclusion else "normal")
            axes.set_facecolor(MARKED if exclusion else PAPER)
    names = [label(e.name) + f" ({COLLAPSED})" * e.has_collapsed for e in entries]
    panels[0, 0].set_yticks(range(len(entries)), names)
    panels[0, 0].set_ylim(len(entries) - 0.4, -0.6)
    picture.supxlabel(heading("acc"), fontsize="medium")
    return picture


def _cell_panel(axes: Axes, entries: list[Entry], cell: CellName) -> None:
    axes.axvline(100 * entries[0].card.chance, color=SOFT, linewidth=0.8, linestyle=":")
    for place, entry in enumerate(entries):
        measured = as_missing(entry.card, cell).cell(cell)
        figure = measured if measured.defined else entry.card.forecast(cell) or measured
        dashes, fill = ("-", "full") if measured.defined else ("--", "none")
        value, *limits = scaled(figure, "acc")
        axes.plot(limits, [place] * 2, dashes, color=look(entry.name).colour, linewidth=1.5)
        axes.plot([value], [place], fillstyle=fill, **marked(entry.name, 6))


def _setting(axes: Axes, tried: Candidate, test: str, across: str, up: str) -> None:
    card = tried.tests[test]
    x, y = ((card.figure(metric), metric) for metric in (across, up))
    point(axes, tried.run, x, y, tried.selected)
    if card.collapse and tried.run != CONSTANT:
        axes.plot(scaled(*x)[0], scaled(*y)[0], **_RING)


def cai_against_alpha(contest: Contest) -> Drawing:
    picture = drawing(4.3, NARROW)
    axes = picture.subplots()
    alphas, metric = np.linspace(0, 1, 11), contest.measure(contest.alpha)
    rivals = [entry for entry in contest.ranked if not entry.card.collapse]
    for entry in rivals:
        gains = [contest.gain(entry, alpha) for alpha in alphas]
        value, low, high = np.array([scaled(gain, metric) for gain in gains]).T
        axes.plot(alphas, value, linewidth=1.3, markevery=5, **marked(entry.name, 6))
        if entry is contest.leader:
            axes.fill_between(alphas, low, high, color=look(entry.name).colour, alpha=0.13, lw=0)
    axes.axhline(0, color=look(contest.baseline.name).colour, linewidth=1)
    for alpha in contest.alphas:
        axes.axvline(alpha, color=SOFT, linewidth=0.8, linestyle=":")
    axes.set(xlabel="α, the weight on the gap", ylabel="CAI (%)")
    bands = {}
    if contest.leader in rivals and contest.leader:
        bands["95% interval"] = Patch(color=look(contest.leader.name).colour, alpha=0.2)
    legend(picture, [contest.baseline.name, *(entry.name for entry in rivals)], bands)
    return picture


def tradeoff_panels(study: StudyResults, gaps: Sequence[str]) -> Drawing:
    """The GroupMixNorm paper's Figure 3: AP against each gap, over every setting."""
    runs = [entry.name for entry in study.main.entries if entry.ranks_people]
    picture = drawing(4.4, width=11)
    for axes, gap in zip(picture.subplots(1, len(gaps), sharey=True), gaps, strict=True):
        sweeps = [study.settings(run) for run in runs]
        _front(axes, [each for sweep in sweeps for each in sweep], gap)
        for run, sweep in zip(runs, sweeps, strict=True):
            axes.plot(*_means(sweep, gap), color=look(run).colour, linewidth=1.1)
            for each in sweep:
                _setting(axes, each, MAIN, gap, "ap")
        axes.set_xlabel(metric_name(gap))
        axes.set_xlim(left=0)
        axes.locator_params(axis="x", nbins=5)
    picture.axes[0].set_ylabel("AP")
    front = {"Pareto front": Line2D([], [], **_FRONT)}
    legend(picture, runs, front, columns=5)
    return picture


def _front(axes: Axes, candidates: list[Candidate], gap: str) -> None:
    # A collapsed model has no gap, whatever its AP.
    gaps, aps = _means([each for each in candidates if not each.tests[MAIN].collapse], gap)
    on_front = pareto_front(aps.tolist(), gaps.tolist())
    order = np.argsort(gaps[on_front])
    x, y = gaps[on_front][order], aps[on_front][order]
    axes.plot(x, y, marker="o", markersize=12, zorder=1.8, **_FRONT)


def _means(candidates: list[Candidate], gap: str) -> list[np.ndarray]:
    return [
        np.array([each.tests[MAIN].figure(metric).value * scale(metric) for each in candidates])
        for metric in (gap, "ap")
    ]


def write_figures(study: StudyResults) -> None:
    with replacing(study.folder / "figures") as folder, styled():
        for name, picture in _figures(study):
            save(picture, folder / f"{name}.svg")


def _figures(study: StudyResults) -> Iterator[tuple[str, Drawing]]:
    if study.is_tradeoff:
        yield "tradeoff", tradeoff_panels(study, THREE_GAPS)
        yield "tradeoff_soft", tradeoff_panels(study, THREE_SOFT_GAPS)
    elif not study.main.absent:
        yield "accuracy_gap", accuracy_against_gap(study, MAIN)
        yield "cai_alpha", cai_against_alpha(study.main)
    yield "cells", accuracy_per_cell(study)
    for test in study.transfers:
        yield f"transfer_{test}", accuracy_against_gap(study, test)
    if study.context.ita:
        yield "ita", ita_density(study.context)
    if study.context.curve:
        yield "gan_curve", gan_curve(study.context)
