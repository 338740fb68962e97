"""From the predictions of a study's runs to its aggregates."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from renata.cells import Cells
from renata.errors import InputError
from renata.evaluation.intervals import Estimate
from renata.evaluation.metrics import (
    FORECAST,
    MISSING_CELL,
    OVERALL,
    Predictions,
    Sample,
    plain_metrics,
)
from renata.evaluation.scoring import CellName, Scorecard, Seeds, scorecards
from renata.evaluation.selection import Selection, Validation
from renata.study.partition.store import MAIN_TEST, VALIDATION, PartitionFacts
from renata.study.results.aggregates import BASELINE, CONSTANT, Aggregates, Candidate
from renata.study.results.forecast import Forecaster
from renata.study.results.run_record import RunRecord

ROW_FACTS = ["seed", "row", "person", "label", "group"]


@dataclass(frozen=True)
class TrainedRun:
    """What a training leaves: its record, and a prediction per fold, setting, seed and row."""

    about: RunRecord
    predictions: pd.DataFrame

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / "run.json").is_file():
            raise InputError(f"{folder} holds no finished run: train it first, with `dvc repro`")
        about = RunRecord.model_validate_json((folder / "run.json").read_bytes())
        return cls(about, pd.read_parquet(folder / "predictions.parquet"))

    def in_fold(self, fold: str) -> Self:
        """A run that sees the excluded cell is trained once, for every fold."""
        is_kept = self.predictions["fold"] == ("" if self.about.sees_excluded else fold)
        return replace(self, predictions=self.predictions[is_kept])

    def rows(self, part: str) -> dict[str, pd.DataFrame]:
        """By setting, in the order of seed and row."""
        rows = self.predictions[self.predictions["part"] == part].sort_values(["seed", "row"])
        return {setting: rows[rows["setting"] == setting] for setting in self.about.settings}


Runs = dict[str, TrainedRun]


def evaluate_study(
    study: str,
    facts: PartitionFacts,
    runs: Runs,
    selection: Selection,
    stand_ins: pd.DataFrame | None = None,
) -> Aggregates:
    """Select each run's setting on validation rows, and score every setting on every test set.

    `stand_ins` has the scores that the forecasts rest on, by fold, seed and row.
    """
    if BASELINE not in runs:
        raise InputError(f"add {study}-{BASELINE}, which others are judged by", "runs")
    if CONSTANT in runs:
        raise InputError(f"rename {study}-{CONSTANT}; the name is reserved", "runs")
    if selection.rule == "tradeoff" and facts.cells.classes > 2:
        raise InputError("`tradeoff` needs two classes", f"studies.{study}.selection")

    def evaluate(fold: str, cells: Cells) -> Aggregates:
        """The study's own training, or one fold's. Each selects on its own validation rows."""
        own = {name: run.in_fold(fold) if facts.folds else run for name, run in runs.items()}
        own[CONSTANT] = _constant_run(own[BASELINE], cells.classes)
        candidates = _candidates(own, cells, selection)
        for test, groups in facts.test_sets.items():
            tested = Cells(labels=cells.labels, groups=groups)
            samples, models = _align(own, BASELINE, test, tested, facts.balanced_test)
            for candidate, card in zip(candidates, scorecards(samples, models), strict=True):
                candidate.tests[test] = card
        if stand_ins is not None:
            _add_forecasts(candidates, own, Forecaster(stand_ins[stand_ins["fold"] == fold], cells))
        return Aggregates(
            study=study,
            labels=cells.labels,
            test_sets=facts.test_sets,
            balanced_test=facts.balanced_test,
            selection=selection.model_dump(),
            runs={name: run.about for name, run in own.items()},
            candidates=candidates,
            hidden=_missing(cells)[-1] if fold else None,
        )

    folds = {name: evaluate(name, cells) for name, cells in facts.folds.items()}
    whole = _mean_of([*folds.values()]) if facts.rotates else evaluate("", facts.cells)
    return whole.with_folds(folds).condensed(_missing(facts.cells))


def _missing(cells: Cells) -> list[CellName]:
    return [(cells.labels[label], cells.groups[group]) for label, group in cells.missing]


def _constant_run(baseline: TrainedRun, classes: int) -> TrainedRun:
    """Gives everyone the commonest label of the validation rows."""
    rows = baseline.predictions
    rows = rows[rows["setting"] == baseline.about.settings[0]]
    label = int(np.bincount(rows.loc[rows["part"] == VALIDATION, "label"]).argmax())
    rows = rows.assign(setting="", decision=label)
    rows[_score_columns(classes)] = Predictions.constant(label, len(rows), classes).scores
    about = RunRecord(run=CONSTANT, method=CONSTANT, seeds=baseline.about.seeds, ranks_people=False)
    return TrainedRun(about, rows)


def _candidates(runs: Runs, cells: Cells, selection: Selection) -> list[Candidate]:
    """Every setting of every run, with its validation figures and as yet no test's."""

    def validated(name: str) -> Validation:
        like = name if runs[name].about.sees_excluded else BASELINE  # then it has rows of its own
        samples, models = _align(runs, like, VALIDATION, cells, False, only=name)
        found, is_equal = {}, runs[BASELINE].about.equal_priors
        for setting, model in zip(runs[name].about.settings, models, strict=True):
            seeds = [plain_metrics(*pair, is_equal) for pair in zip(samples, model, strict=True)]
            found[setting] = {m: float(np.mean([seed[m] for seed in seeds])) for m in OVERALL}
        return found

    validation, candidates = {name: validated(name) for name in runs}, []
    yardstick = selection.choose_baseline(validation[BASELINE])
    for name, settings in validation.items():
        ap, aim = validation[BASELINE][yardstick[0]]["ap"], runs[name].about.aims_at
        chosen, why = yardstick if name == BASELINE else selection.choose(settings, ap, aim)
        for setting, figures in settings.items():
            note = why if setting == chosen and len(settings) > 1 else ""
            candidates.append(Candidate(name, setting, setting == chosen, note, {**figures}, {}))
    return candidates


def _align(
    runs: Runs, like: str, part: str, cells: Cells, balanced: bool, only: str = ""
) -> tuple[list[Sample], list[Seeds]]:
    """The rows of the run `like` in each seed, and each setting's predictions in their order."""
    reference = runs[like].rows(part)[runs[like].about.settings[0]]
    if reference.empty:
        raise InputError(f"the run {like} has no '{part}' rows: train it again")
    seeds = list(reference.groupby("seed").indices.values())
    labels, codes = (reference[column].to_numpy(np.int64) for column in ("label", "group"))
    persons = np.unique(reference["person"], return_inverse=True)[1]
    samples = [
        Sample(labels[s], codes[s], persons[s], cells.groups, balanced, cells.labels) for s in seeds
    ]
    models: list[Seeds] = []
    for name in [only] if only else runs:
        for setting, rows in runs[name].rows(part).items():
            where = f"the run {name}" + (f" at {setting}" if setting else "")
            if not np.array_equal(rows[ROW_FACTS], reference[ROW_FACTS]):
                raise InputError(
                    f"{where} has other seeds or '{part}' rows than {like}: train both again"
                )
            scores = rows[_score_columns(cells.classes)].to_numpy(np.float64)
            decisions = rows["decision"].to_numpy(int)
            if not np.isfinite(scores).all():
                raise InputError(f"{where} diverged, and has NaN scores: lower its strength or lr")
            models.append([Predictions(scores[s], decisions[s]) for s in seeds])
    return samples, models


def _score_columns(classes: int) -> str | list[str]:
    return "score" if classes == 2 else [f"score_{label}" for label in range(classes)]


def _add_forecasts(candidates: list[Candidate], runs: Runs, forecaster: Forecaster) -> None:
    """A stand-in keeps its own group, so a run that reads the group can't be forecast."""
    for each in candidates:
        run, cells = runs[each.run], forecaster.cells
        if run.about.sees_excluded or run.about.needs_group_at_inference or each.run == CONSTANT:
            continue
        scored = pd.concat(run.rows(part)[each.setting] for part in (VALIDATION, MAIN_TEST))
        for (y, g), figure in forecaster(scored.filter(regex="^(seed|row|decision|score.*)$")):
            each.tests[MAIN_TEST].figures[FORECAST, cells.groups[g], cells.labels[y]] = figure


def _mean_of(folds: list[Aggregates]) -> Aggregates:
    """Every fold has the same test rows and draws, so the mean's errors are the errors' mean."""

    def card(chosen: list[Candidate], test: str) -> Scorecard:
        cards = [each.tests[test] for each in chosen]
        means = {key: Estimate.mean([e.estimate(*key) for e in cards]) for key in cards[0].errors}
        if test == MAIN_TEST:
            hidden = [e.over([f.hidden]) for e, f in zip(cards, folds, strict=True) if f.hidden]
            means[MISSING_CELL, "", ""] = Estimate.mean(hidden)
        notes = [*dict.fromkeys(f"{note}, in a fold" for each in cards for note in each.notes)]
        constant = 2 * sum(each.constant for each in cards) >= len(cards)
        return replace(cards[0], figures={}, notes=notes, constant=constant).with_estimates(means)

    def candidate(run: str) -> Candidate:
        chosen = [fold.selected(run) for fold in folds]
        return replace(
            chosen[0],
            setting=" or ".join(sorted({each.setting for each in chosen})),
            validation={m: float(np.mean([e.validation[m] for e in chosen])) for m in OVERALL},
            tests={test: card(chosen, test) for test in chosen[0].tests},
        )

    return replace(folds[0], candidates=[*map(candidate, folds[0].runs)], rotates=True, hidden=None)
