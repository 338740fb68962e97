"""Experiments side by side in a terminal: the params that differ, then each study's main figures.

Results hold no rows, so nothing shows that two experiments tested the same people. Their figures
are therefore never subtracted.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from renata.errors import InputError, nearest
from renata.evaluation.aggregates import CONSTANT
from renata.evaluation.metrics import FORECAST, MISSING_CELL
from renata.phrases import listed
from renata.reporting.blocks import Cell, Row, Table, cells
from renata.reporting.contest import MEASURED_MIN, Contest, Entry
from renata.reporting.context import FILE
from renata.reporting.study import StudyResults
from renata.reporting.text import one_line, paragraph, text_table
from renata.reporting.words import heading

BEHIND = "*"
ANY_ALPHA = [0.5]  # no figure or verdict here depends on it
HOW_TO_READ = (
    "Intervals are 95%, and a verdict is against that experiment's own baseline. Experiments are "
    "not paired with each other, so a difference between them has no interval. These are test "
    "figures: to choose a setting, list its values in one run."
)


@dataclass(frozen=True)
class Experiment:
    name: str
    params: dict[str, Any]  # by dotted key
    reports: dict[str, Path]  # the folder of each study that has results
    behind: Collection[str] = ()  # the studies whose results may be those of earlier params


def comparison(
    experiments: Sequence[Experiment], studies: Sequence[str] = (), notes: Sequence[str] = ()
) -> str:
    """With no `studies`, those whose results are not the same everywhere."""
    built = [each for each in experiments if each.reports]
    if not built:
        raise InputError(" ".join(["there are no results yet: run `dvc repro`.", *notes]))
    known = [*dict.fromkeys(study for each in built for study in each.reports)]
    for study in (study for study in studies if study not in known):
        raise InputError(f"no study '{study}' has results: did you mean '{nearest(study, known)}'?")
    shown = [*dict.fromkeys(studies)] or [study for study in known if _varies(study, built)]

    closing = [HOW_TO_READ] if shown else []
    if any(study in each.behind for each in built for study in shown):
        closing += [f"{BEHIND} Not built to the end on its params: its figures may be older."]
    if not studies and (same := [study for study in known if study not in shown]):
        everywhere = listed(each.name for each in built)
        closing += [
            f"The same results in {everywhere}, as they were not rebuilt or did not change: "
            f"{listed(same)}. `--study` shows one."
        ]
    if empty := [each.name for each in experiments if not each.reports]:
        closing += [f"No results in {listed(empty)}."]
    tables = [text_table(table) for study in shown for table in _tables(study, built)]
    return "\n\n".join([_params(built), *tables, "\n".join(map(paragraph, [*closing, *notes]))])


def _varies(study: str, experiments: Sequence[Experiment]) -> bool:
    if any(study not in each.reports for each in experiments):
        return True
    files = ("aggregates/figures.jsonl", f"context/{FILE}")
    found = {tuple((e.reports[study] / file).read_bytes() for file in files) for e in experiments}
    return len(found) > 1 or len(experiments) == 1


def _params(experiments: Sequence[Experiment]) -> str:
    lines = []
    for key in dict.fromkeys(key for each in experiments for key in each.params):
        holders = defaultdict(list)
        for each in experiments:
            text = json.dumps(each.params.get(key), ensure_ascii=False, default=str)
            holders[text if key in each.params else "not set"].append(each.name)
        if len(holders) > 1:
            lines += [one_line(key)]
            lines += [f"  {paragraph(f'{v} in {listed(names)}')}" for v, names in holders.items()]
    return "\n".join(["Params that differ", *lines]) if lines else "No param differs."


def _tables(study: str, experiments: Sequence[Experiment]) -> Iterator[Table]:
    """One, unless the experiments are judged by different metrics."""
    by_metrics: dict[tuple[str, ...], dict[str, StudyResults]] = defaultdict(dict)
    for each in (each for each in experiments if study in each.reports):
        try:
            results = StudyResults.load(each.reports[study], ANY_ALPHA)
        except InputError as error:
            raise InputError(f"{each.name}: {error}") from None
        by_metrics[_metrics(results.main)][each.name + BEHIND * (study in each.behind)] = results
    for metrics, found in by_metrics.items():
        header = cells("Run", "Experiment", *map(heading, metrics), "Verdict")
        rows, words = [*_rows(found, metrics)], (0, 1, len(header) - 1)
        yield Table(study, study, header, rows, [*_questions(found)], words)


def _metrics(contest: Contest) -> tuple[str, ...]:
    if contest.absent:
        return MEASURED_MIN, FORECAST
    if contest.on_cells:
        return "cell_min", MISSING_CELL, "cell_mean"
    return contest.quality, contest.gap, "cell_min"


def _rows(found: dict[str, StudyResults], metrics: Sequence[str]) -> Iterator[Row]:
    """Experiments in which a run reads the same share a row."""
    runs: dict[str, dict[tuple[Cell, ...], list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, results in found.items():
        for entry in (entry for entry in results.main.entries if entry.name != CONSTANT):
            runs[entry.name][_line(results.main, entry, metrics)].append(name)
    for lines in runs.values():
        for (run, *rest), names in lines.items():
            yield Row([run, Cell(", ".join(names)), *rest])


def _line(contest: Contest, entry: Entry, metrics: Sequence[str]) -> tuple[Cell, ...]:
    figures, verdict = contest.figures(entry), contest.verdicts.get(entry)
    values = [Cell.of(figures[m], m) if m in figures else Cell("") for m in metrics]
    return entry.cell, *values, Cell(verdict.outcome if verdict else "")


def _questions(found: dict[str, StudyResults]) -> Iterator[str]:
    """What the figures are of, since a param can change the cells themselves."""
    askers = defaultdict(list)
    for name, results in found.items():
        tested = f"Tested on {results.main.baseline.card.n_test:,} rows."
        askers[f"{results.question} {tested}"].append(name)
    for question, names in askers.items():
        yield question if len(askers) == 1 else f"{listed(names)}: {question}"
