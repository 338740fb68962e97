"""A study's committed results: enough to rebuild every table at any α, with no per-row data.

study.json     the study's facts, each run's record, validation figures and the selected settings
figures.jsonl  per line: test set, run, setting, metric, group, reason, value, low, high, seeds...
errors.npz     the overall metrics' error draws, as 8-bit codes with one scale each
"""

import json
import math
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from renata.errors import InputError
from renata.evaluation.intervals import Figure
from renata.evaluation.metrics import OVERALL
from renata.evaluation.scoring import Scorecard

FORMAT = 1
DECIMALS = 10
BASELINE, CONSTANT = "baseline", "constant"

Place = tuple[str, str, str]  # test set, run, setting
Figures = dict[tuple[str, str], Figure]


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
    study: str
    labels: list[str]
    test_sets: dict[str, list[str]]
    balanced_test: bool
    selection: dict[str, Any]
    runs: dict[str, dict[str, Any]]  # each run's run.json, and last the constant predictor's
    candidates: list[Candidate]

    def selected(self, run: str) -> Candidate:
        return {each.run: each for each in self.candidates if each.selected}[run]

    @property
    def baseline(self) -> Candidate:
        return self.selected(BASELINE)

    def scorecards(self) -> Iterator[tuple[Place, Scorecard]]:
        for candidate in self.candidates:
            for test_set, card in candidate.tests.items():
                yield (test_set, candidate.run, candidate.setting), card

    def save(self, folder: Path) -> None:
        about = {"format": FORMAT, **vars(self), "candidates": [*map(_record, self.candidates)]}
        text = json.dumps(about, indent=1, ensure_ascii=False, allow_nan=False)
        cards = dict(self.scorecards())
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch) / folder.name
            draft.mkdir()
            (draft / "study.json").write_text(text + "\n", "utf-8")
            _write_figures(draft / "figures.jsonl", cards)
            _write_errors(draft / "errors.npz", cards)
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / "study.json").is_file():
            raise InputError(f"{folder} holds no results: run the study's evaluate stage")
        about = json.loads((folder / "study.json").read_bytes())
        if about.pop("format") != FORMAT:
            raise InputError(f"{folder} is in another format: run the study's evaluate stage again")
        figures = _read_figures(folder / "figures.jsonl")
        errors = dict(zip(figures, _read_errors(folder / "errors.npz"), strict=True))
        candidates = [_candidate(record, figures, errors) for record in about["candidates"]]
        return cls(**about | {"candidates": candidates})


def _record(candidate: Candidate) -> dict[str, Any]:
    return vars(candidate) | {
        "validation": {metric: _stored(value) for metric, value in candidate.validation.items()},
        "tests": {
            name: {key: getattr(card, key) for key in ("cells", "n_test", "notes", "constant")}
            for name, card in candidate.tests.items()
        },
    }


def _candidate(
    record: dict[str, Any], figures: dict[Place, Figures], errors: dict[Place, np.ndarray]
) -> Candidate:
    tests = {}
    for name, facts in record["tests"].items():
        place = (name, record["run"], record["setting"])
        facts["cells"] = {group: tuple(counts) for group, counts in facts["cells"].items()}
        draws = dict(zip(OVERALL, errors[place], strict=True))
        tests[name] = Scorecard(figures[place], draws, **facts)
    validation = {metric: _restored(value) for metric, value in record["validation"].items()}
    restored: dict[str, Any] = {"validation": validation, "tests": tests}
    return Candidate(**record | restored)


def _stored(value: float) -> float | None:
    return None if math.isnan(value) else round(value, DECIMALS) + 0.0  # −0.0 becomes 0.0


def _restored(value: float | None) -> float:
    return math.nan if value is None else value


def _write_figures(path: Path, cards: dict[Place, Scorecard]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as stream:
        for place, card in cards.items():
            for key, figure in card.figures.items():
                numbers = (figure.value, figure.low, figure.high, *figure.per_seed)
                line = [*place, *key, figure.reason, *map(_stored, numbers)]
                stream.write(json.dumps(line, separators=(",", ":")) + "\n")


def _read_figures(path: Path) -> dict[Place, Figures]:
    figures: dict[Place, Figures] = defaultdict(dict)
    for line in path.read_bytes().splitlines():
        test_set, run, setting, metric, group, reason, *numbers = json.loads(line)
        value, low, high, *per_seed = map(_restored, numbers)
        figure = Figure(value, low, high, reason, tuple(per_seed))
        figures[test_set, run, setting][metric, group] = figure
    return figures


def _write_errors(path: Path, cards: dict[Place, Scorecard]) -> None:
    """Indexed by scorecard, metric, bound and draw. A code's step is about 3% of an s.d."""
    errors = np.array([[card.errors[metric] for metric in OVERALL] for card in cards.values()])
    reach = np.abs(errors).max(axis=(2, 3), keepdims=True)
    scales = (reach.clip(10**-DECIMALS) / 127).astype(np.float32)
    np.savez_compressed(path, codes=np.rint(errors / scales).astype(np.int8), scales=scales)


def _read_errors(path: Path) -> np.ndarray:
    with np.load(path, allow_pickle=False) as stored:
        return stored["codes"] * stored["scales"].astype(np.float64)
