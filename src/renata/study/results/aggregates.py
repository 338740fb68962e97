"""A study's committed results: enough to rebuild every table at any α, with no per-row data.

study.json        the study's facts, each run's record, validation figures and the selected settings
figures.jsonl.gz  per line: test set, run, setting, metric, group, label, reason, value, low, high,
                  each seed's value, and what is kept of its errors: true for draws, the quantiles
                  of its change from the baseline, or false for nothing
errors.npz        the draws, in the order of the figures, as 8-bit codes with one scale each
fold<n>/          the same for each fold, with its cells and accuracy alone, and seldom any draws

Formats 1 and 2 have a plain figures.jsonl, and draws of all overall metrics and cells.
"""

import gzip
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from renata.errors import InputError
from renata.evaluation.intervals import Interval
from renata.evaluation.metrics import CELL, Key
from renata.evaluation.scoring import CellName, Scorecard, cell_key
from renata.io.atomic import replacing
from renata.study.results import format_1
from renata.study.results.run_record import RunRecord

FORMAT, DECIMALS, QUANTILE_DECIMALS = 3, 10, 6
FIGURES = "figures.jsonl"
BASELINE, CONSTANT = "baseline", "constant"
IN_A_FOLD = [(metric, "", "") for metric in ("acc", "acc_gap", "cell_min", "cell_mean")]
# Reports weigh these by any α, average them, or compare them between any two runs.
DRAWN = ("acc", "acc_gap", "auc", "auc_gap", "cell_min", CELL)
CARD_FACTS = ("cells", "n_test", "notes", "constant")


@dataclass(frozen=True)
class Candidate:
    """One setting of one run."""

    run: str
    setting: str
    selected: bool
    selection_note: str  # why it was selected, if there was a choice
    validation: dict[str, float]  # means over seeds
    tests: dict[str, Scorecard]


@dataclass(frozen=True)
class Aggregates:
    """The results of a study, or of one of its folds."""

    study: str
    labels: list[str]
    test_sets: dict[str, list[str]]
    balanced_test: bool
    selection: dict[str, Any]
    runs: dict[str, RunRecord]  # the constant predictor's is last
    candidates: list[Candidate]
    cells_are_paired: bool = True  # if not, a difference in a cell has a wider interval
    folds: dict[str, "Aggregates"] = field(default_factory=dict)
    rotates: bool = False  # if so this is the mean of the folds, and else a fold is a rehearsal
    hidden: CellName | None = None  # the cell that this fold lacks, beyond the study's own

    def selected(self, run: str) -> Candidate:
        return {each.run: each for each in self.candidates if each.selected}[run]

    @property
    def baseline(self) -> Candidate:
        return self.selected(BASELINE)

    def with_folds(self, folds: dict[str, "Aggregates"]) -> Self:
        """A mean's scorecards are given those of the folds, where a cell's loss can be seen."""
        folds = {
            name: replace(fold, runs=self.runs, candidates=[*map(_of_a_fold, fold.candidates)])
            for name, fold in folds.items()
        }

        def linked(mean: Candidate) -> Candidate:
            by_fold = {name: fold.selected(mean.run).tests for name, fold in folds.items()}
            tests = {
                test: replace(card, folds={name: cards[test] for name, cards in by_fold.items()})
                for test, card in mean.tests.items()
            }
            return replace(mean, tests=tests)

        candidates = [*map(linked, self.candidates)] if self.rotates else self.candidates
        return replace(self, folds=folds, candidates=candidates)

    def condensed(self, missing: Sequence[CellName]) -> Self:
        """With only the draws that reports read. `missing` has the cells that all folds lack.

        Any other figure is only ever held against the baseline, and only at a selected setting.
        """

        def keeps_draws(key: Key) -> bool:
            if self.hidden:  # for the mean of a fold's missing cells
                return bool(missing) and key in map(cell_key, [*missing, self.hidden])
            is_weighed = key[0] in DRAWN or self.selection["rule"] == "tradeoff"
            return is_weighed and (key[0] == CELL or not key[1])

        def short(each: Candidate) -> Candidate:
            against = self.baseline.tests if each.selected else {}
            tests = {
                test: card.condensed({*filter(keeps_draws, card.figures)}, against.get(test))
                for test, card in each.tests.items()
            }
            return replace(each, tests=tests)

        folds = {name: fold.condensed(missing) for name, fold in self.folds.items()}
        return replace(self, candidates=[*map(short, self.candidates)]).with_folds(folds)

    def save(self, folder: Path) -> None:
        about = {"format": FORMAT, **vars(self), "candidates": [*map(_record, self.candidates)]}
        about["runs"] = {name: run.model_dump(mode="json") for name, run in self.runs.items()}
        about["folds"], indent = list(self.folds), None if self.hidden else 1
        lines, errors = [], []
        for each in self.candidates:
            for test, card in each.tests.items():
                for key, figure in card.figures.items():
                    numbers = map(
                        _stored, (figure.value, figure.low, figure.high, *figure.per_seed)
                    )
                    kept = key in card.errors or _quantiles(card.changes.get(key))
                    line = [test, each.run, each.setting, *key, figure.reason, *numbers, kept]
                    lines.append(json.dumps(line, separators=(",", ":")) + "\n")
                errors += [card.errors[key] for key in card.figures if key in card.errors]
        with replacing(folder) as draft:
            text = json.dumps(about, indent=indent, ensure_ascii=False, allow_nan=False)
            (draft / "study.json").write_text(text + "\n", "utf-8")
            (draft / f"{FIGURES}.gz").write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
            if errors:
                _save_draws(draft / "errors.npz", np.array(errors))
            for number, fold in enumerate(self.folds.values()):
                replace(fold, runs={}).save(draft / f"fold{number}")

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / "study.json").is_file():
            raise InputError(f"{folder} holds no results: run the study's evaluate stage")
        about = json.loads((folder / "study.json").read_bytes())
        version = about.pop("format")
        if version > FORMAT:
            raise InputError(f"{folder} was saved by a newer release: upgrade renata to open it")
        draws, hidden = _draws_in(folder / "errors.npz"), about.pop("hidden", None)
        cards: dict[tuple, dict[str, Any]] = defaultdict(
            lambda: {"figures": {}, "errors": {}, "changes": {}}
        )
        for line in map(json.loads, figure_lines(folder).splitlines()):
            line = format_1.with_label(line) if version == 1 else line
            parts, key = cards[(*line[:3],)], (*line[3:6],)
            kept = line.pop() if version > 2 else _had_draws(key, bool(hidden))
            value, low, high, *per_seed = map(_restored, line[7:])
            parts["figures"][key] = Interval(value, low, high, line[6], (*per_seed,))
            if kept is True:
                parts["errors"][key] = next(draws)
            elif kept:
                parts["changes"][key] = np.array(kept)

        for record in about["candidates"]:
            record["validation"] = {m: _restored(v) for m, v in record["validation"].items()}
            for test, facts in record["tests"].items():
                facts["cells"] = {group: tuple(rows) for group, rows in facts["cells"].items()}
                place = test, record["run"], record["setting"]
                card = Scorecard(**cards[place], labels=about["labels"], **facts)
                if version == 1:
                    card = format_1.with_cells(card, about["balanced_test"])
                record["tests"][test] = card
        about["candidates"] = [Candidate(**record) for record in about["candidates"]]
        runs = format_1.records(about["runs"]) if version == 1 else about["runs"]
        about["runs"] = {name: RunRecord(**run) for name, run in runs.items()}
        about.setdefault("cells_are_paired", version > 1)
        names = enumerate(about.pop("folds", []))
        folds = {name: Aggregates.load(folder / f"fold{number}") for number, name in names}
        return cls(**about, hidden=hidden and tuple(hidden)).with_folds(folds)


def figure_lines(folder: Path) -> bytes:
    """In any format."""
    packed = folder / f"{FIGURES}.gz"
    if packed.is_file():
        return gzip.decompress(packed.read_bytes())
    return (folder / FIGURES).read_bytes()


def _save_draws(path: Path, errors: np.ndarray) -> None:
    # A code's step is about 3% of a standard deviation.
    reach = np.abs(errors).max(axis=(1, 2), keepdims=True)
    scales = (reach.clip(10**-DECIMALS) / 127).astype(np.float32)
    np.savez_compressed(path, codes=np.rint(errors / scales).astype(np.int8), scales=scales)


def _draws_in(path: Path) -> Iterator[np.ndarray]:
    """The file is opened for the first, so results that keep none need none."""
    with np.load(path, allow_pickle=False) as stored:
        errors = stored["codes"] * stored["scales"].astype(np.float64)
    yield from errors.reshape(-1, *errors.shape[-2:])


def _quantiles(change: np.ndarray | None) -> list[list[float]] | bool:
    return change is not None and (change.round(QUANTILE_DECIMALS) + 0.0).tolist()


def _of_a_fold(candidate: Candidate) -> Candidate:
    """Every metric in every fold would take more room than all other results together."""
    validation = {m: v for m, v in candidate.validation.items() if (m, "", "") in IN_A_FOLD}
    tests = {
        name: replace(
            card, figures={k: f for k, f in card.figures.items() if k[2] or k in IN_A_FOLD}
        )
        for name, card in candidate.tests.items()
    }
    return replace(candidate, validation=validation, tests=tests)


def _had_draws(key: Key, is_fold: bool) -> bool:
    """In formats 1 and 2, whose lines don't say."""
    metric, group, _ = key
    return (metric == CELL or not group) and not (is_fold and metric == "acc_gap")


def _record(candidate: Candidate) -> dict[str, Any]:
    validation = {metric: _stored(value) for metric, value in candidate.validation.items()}
    tests = {t: {key: getattr(c, key) for key in CARD_FACTS} for t, c in candidate.tests.items()}
    return vars(candidate) | {"validation": validation, "tests": tests}


def _stored(value: float) -> float | None:
    return None if math.isnan(value) else round(value, DECIMALS) + 0.0  # −0.0 becomes 0.0


def _restored(value: float | None) -> float:
    return math.nan if value is None else value
