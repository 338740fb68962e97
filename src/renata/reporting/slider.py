"""The ranking at each α. CAI's interval isn't linear in α, so the page is given every stop."""

from typing import Any

from renata.evaluation.verdicts import Verdict
from renata.reporting.blocks import Cell, Slider
from renata.reporting.contest import Contest
from renata.reporting.words import metric_name

STEPS = 20


def slider(contest: Contest) -> list[Slider | str]:
    """The slider and its explanation, or nothing if there is nothing to rank."""
    entries = [
        entry
        for entry, found in contest.verdicts.items()
        if found.improvement.defined and contest.is_comparable(entry)
    ]
    if not entries:
        return []
    alphas = sorted({step / STEPS for step in range(STEPS + 1)} | set(contest.alphas))
    verdicts = [[contest.judge(entry, alpha) for entry in entries] for alpha in alphas]
    gains = [found.improvement for stop in verdicts for found in stop]
    axis = min(-0.01, *(gain.low for gain in gains)), max(0.01, *(gain.high for gain in gains))
    stops = [
        {
            "alpha": f"{alpha:g}",
            "order": sorted(range(len(stop)), key=lambda i: -stop[i].improvement.value),
            "bars": [_bar(found, contest.measure(alpha), axis) for found in stop],
        }
        for alpha, stop in zip(alphas, verdicts, strict=True)
    ]
    measure = "CAI" if contest.is_cai else "Gain"
    quality, gap = metric_name(contest.quality), metric_name(contest.gap)
    heads = [entry.cell for entry in entries]
    return [
        f"{measure} is α × (the fall in {gap}) + (1 − α) × (the rise in {quality}), against "
        f"{contest.baseline.name}. A model that gives everyone one answer has no gap, so it can "
        f"score well. A run is called better only when its interval is above zero, its {quality} "
        "is not clearly lower and its gap is not clearly larger.",
        Slider(measure, quality, gap, alphas.index(contest.alpha), heads, stops, _along(0, axis)),
    ]


def _bar(found: Verdict, metric: str, axis: tuple[float, float]) -> dict[str, Any]:
    gain = found.improvement
    cell = Cell.of(gain, metric, signed=True)
    places = [_along(value, axis) for value in (gain.low, gain.value, gain.high)]
    return {"value": cell.text, "interval": cell.detail, "outcome": found.outcome, "at": places}


def _along(value: float, axis: tuple[float, float]) -> float:
    return round(100 * (value - axis[0]) / (axis[1] - axis[0]), 1)
