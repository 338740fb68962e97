"""Figures of results: accuracy against gap, accuracy per cell, CAI against α, and trade-offs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Drawing
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from renata.evaluation.aggregates import CONSTANT, Candidate
from renata.evaluation.verdicts import improvement, pareto_front
from renata.reporting.canvas import NARROW, SOFT, drawing, label, legend, marked, point, scaled
from renata.reporting.contest import Contest, Entry
from renata.reporting.palette import look
from renata.reporting.study import MAIN, StudyResults
from renata.reporting.words import heading, metric_name, scale

GROUPS_DRAWN = 4
_FRONT: dict[str, Any] = {"color": "#c5ccd6", "linewidth": 5, "solid_capstyle": "round"}


def accuracy_against_gap(study: StudyResults, test: str) -> Drawing:
    picture = drawing(4.3, NARROW)
    axes = picture.subplots()
    for each in study.aggregates.candidates:
        gap, accuracy = ((each.tests[test].figure(m), m) for m in ("acc_gap", "acc"))
        point(axes, each.run, gap, accuracy, each.selected)
    axes.set(xlabel=heading("acc_gap"), ylabel=heading("acc"))
    legend(picture, study.aggregates.runs, {})
    return picture


def accuracy_per_cell(study: StudyResults) -> Drawing:
    entries = [entry for entry in study.main.entries if entry.name != CONSTANT]
    baseline = study.main.baseline.card
    hardest = sorted(baseline.groups, key=lambda group: baseline.figure("acc", group).value)
    groups = [group for group in baseline.groups if group in hardest[:GROUPS_DRAWN]]
    picture = drawing(0.5 + len(groups) * (0.55 + 0.2 * len(entries)))
    panels = picture.subplots(len(groups), 2, sharex=True, sharey=True, squeeze=False)
    for row, group in zip(panels, groups, strict=True):
        for axes, name, metric in zip(row, study.aggregates.labels, ("tnr", "tpr"), strict=True):
            _cell_panel(axes, entries, group, metric)
            exclusion = study.context.exclusion(name, group)
            title = f"{label(name)}, {label(group)}" + (f" ({exclusion})" if exclusion else "")
            axes.set_title(title, loc="left", fontweight="bold" if exclusion else "normal")
            axes.set_facecolor("#fdf6e3" if exclusion else "white")
    panels[0, 0].set_yticks(range(len(entries)), [label(entry.name) for entry in entries])
    panels[0, 0].set_ylim(len(entries) - 0.4, -0.6)
    picture.supxlabel(heading("acc"), fontsize="medium")
    return picture


def _cell_panel(axes: Axes, entries: list[Entry], group: str, metric: str) -> None:
    for place, entry in enumerate(entries):
        value, *limits = scaled(entry.card.figure(metric, group), metric)
        axes.plot(limits, [place] * 2, color=look(entry.name).colour, linewidth=1.5)
        axes.plot([value], [place], **marked(entry.name, 6))


def cai_against_alpha(contest: Contest) -> Drawing:
    picture = drawing(4.3, NARROW)
    axes = picture.subplots()
    alphas, metric = np.linspace(0, 1, 11), contest.measure(contest.alpha)
    terms = (contest.quality, contest.gap)
    for entry in contest.entries[1:]:
        gains = [improvement(entry.card, contest.baseline.card, a, *terms) for a in alphas]
        value, low, high = np.array([scaled(gain, metric) for gain in gains]).T
        dashes = "--" if entry.is_reference else "-"
        axes.plot(alphas, value, dashes, linewidth=1.3, markevery=5, **marked(entry.name, 6))
        if entry in contest.ranked[:1]:
            axes.fill_between(alphas, low, high, color=look(entry.name).colour, alpha=0.13, lw=0)
    axes.axhline(0, color=look(contest.baseline.name).colour, linewidth=1)
    for alpha in contest.alphas:
        axes.axvline(alpha, color=SOFT, linewidth=0.8, linestyle=":")
    axes.set(xlabel="α, the weight on the gap", ylabel="CAI (%)")
    bands = {}
    if contest.ranked:
        bands["95% interval"] = Patch(color=look(contest.ranked[0].name).colour, alpha=0.2)
    legend(picture, [entry.name for entry in contest.entries[1:]], bands)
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
                x, y = ((each.tests[MAIN].figure(metric), metric) for metric in (gap, "ap"))
                point(axes, run, x, y, each.selected)
        axes.set_xlabel(metric_name(gap))
        axes.set_xlim(left=0)
        axes.locator_params(axis="x", nbins=5)
    picture.axes[0].set_ylabel("AP")
    front = {"Pareto front": Line2D([], [], **_FRONT)}
    legend(picture, runs, front, columns=5)
    return picture


def _front(axes: Axes, candidates: list[Candidate], gap: str) -> None:
    # A model with one decision for everyone has no gap, whatever its AP.
    gaps, aps = _means([each for each in candidates if not each.tests[MAIN].constant], gap)
    on_front = pareto_front(aps.tolist(), gaps.tolist())
    order = np.argsort(gaps[on_front])
    x, y = gaps[on_front][order], aps[on_front][order]
    axes.plot(x, y, marker="o", markersize=12, zorder=1.8, **_FRONT)


def _means(candidates: list[Candidate], gap: str) -> list[np.ndarray]:
    return [
        np.array([each.tests[MAIN].figure(metric).value * scale(metric) for each in candidates])
        for metric in (gap, "ap")
    ]
