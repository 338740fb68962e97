"""Runs, trained at each of their settings and seeds, and written to their folders."""

import platform
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from tqdm import tqdm

from renata.errors import InputError
from renata.evaluation.record import RunRecord
from renata.experiment.models import Model, ModelCard, model_path
from renata.experiment.runs import Run, find_method
from renata.experiment.workers import run_jobs
from renata.files import write_whole
from renata.partition.store import (
    CEILING_TRAIN,
    CEILING_VALIDATION,
    TRAIN,
    VALIDATION,
    Partition,
)
from renata.spec import Spec
from renata.training.device import best_device, has_fast_bfloat16
from renata.training.encoding import TableEncoder
from renata.training.examples import Examples
from renata.training.loop import fit_method
from renata.training.method import Method, Task
from renata.training.recipe import Recipe


@dataclass
class StudyData:
    partition: Partition
    method: type[Method]
    synthetic: tuple[pd.DataFrame, np.ndarray] | None = None
    filtered: bool = False
    inputs: pd.DataFrame | np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        dataset, facts = self.partition.dataset, self.partition.facts
        if facts.kind == "images":
            self.inputs = dataset.images()
            return
        hidden = [] if self.method.sees_protected_columns else facts.protected_columns
        features = [name for name in dataset.facts().features if name not in hidden]
        if not features:
            raise InputError("no feature is left once the protected columns are dropped")
        self.inputs = dataset.rows()[features]

    def part(self, name: str, seed: int) -> pd.DataFrame:
        if self.method.sees_excluded:
            name = {TRAIN: CEILING_TRAIN, VALIDATION: CEILING_VALIDATION}.get(name, name)
        return self.partition.part(name, seed)

    def fit_encoder(self, recipe: Recipe, seed: int) -> TableEncoder | None:
        if not isinstance(self.inputs, pd.DataFrame):
            return None
        return TableEncoder.fit(self.inputs.iloc[self.part(TRAIN, seed)["row"]], recipe)

    def examples(self, name: str, seed: int, encoder: TableEncoder | None) -> Examples:
        rows = self.part(name, seed)
        if encoder and isinstance(self.inputs, pd.DataFrame):
            table = encoder(self.inputs.iloc[rows["row"]])
            return Examples.of_inputs(table, rows["label"], rows["group"])
        examples = Examples.of_images(self.inputs, rows["row"], rows["label"], rows["group"])
        if name != TRAIN or self.synthetic is None:
            return examples
        added, images = self.synthetic
        return examples.with_synthetic(images, added["label"], added["group"], self.filtered)


MODEL, HISTORY = "model.safetensors", "history.parquet"
PREDICTIONS = "predictions.parquet"  # written last, so it marks a model as finished


@dataclass(frozen=True)
class Sweep:
    name: str
    run: Run
    preset: str
    recipe: Recipe
    seeds: int
    partition: Partition
    synthetic: tuple[pd.DataFrame, np.ndarray] | None
    folder: Path  # receives the finished run
    work: Path  # holds its checkpoints, and must belong to this run, data and code alone

    @cached_property
    def data(self) -> StudyData:
        run = self.run
        return StudyData(self.partition, find_method(run.method), self.synthetic, run.filtered)

    @cached_property
    def models(self) -> dict[tuple[str, int], Path]:
        """The work folder of each setting and seed."""
        pairs = product(self.run.settings(), range(self.seeds))
        return {pair: model_path(self.work, *pair).with_suffix("") for pair in pairs}

    def jobs(self) -> list[Callable[[], None]]:
        """One for each model that is not yet finished."""
        settings = self.run.settings()
        return [
            partial(self._train_model, self.data, setting, settings[setting], seed, folder)
            for (setting, seed), folder in self.models.items()
            if not (folder / PREDICTIONS).exists()
        ]

    @property
    def effort(self) -> float:
        """Roughly, of one model: its steps, and half as much again for a fairness term."""
        recipe, rows = self.recipe, len(self.data.part(TRAIN, 0))
        steps = recipe.epochs * (recipe.steps_per_epoch or rows / recipe.batch_size)
        return steps * (1.5 if self.data.method.has_fairness_term else 1)

    def _train_model(
        self, data: StudyData, setting_name: str, setting: Spec, seed: int, work: Path
    ) -> None:
        facts, encoder = data.partition.facts, data.fit_encoder(self.recipe, seed)
        parts = {p: data.examples(p, seed, encoder) for p in (VALIDATION, *facts.test_sets)}
        method, history = fit_method(
            data.method,
            setting,
            Task(self.recipe, len(facts.cells.groups)),
            data.examples(TRAIN, seed, encoder),
            parts[VALIDATION],
            seed,
            encoder.widths if encoder else (),
            work=work,
        )
        card = ModelCard(
            run=self.name,
            setting=setting_name,
            seed=seed,
            recipe=self.recipe,
            labels=facts.cells.labels,
            groups=facts.cells.groups,
            encoder=encoder,
            packed_size=None if encoder else data.inputs.shape[1],
            crop=data.partition.dataset.facts().crop,
            decoding=data.partition.dataset.facts().decoding,
            thresholds=method.thresholds,
        )
        model = Model(card, method.network)
        model.save(work / MODEL)
        predictions = pd.concat(
            data.part(part, seed)
            .drop(columns="split")
            .assign(part=part)
            .join(model.score(examples))
            for part, examples in parts.items()
        )
        for file, table in ((HISTORY, pd.DataFrame(history)), (PREDICTIONS, predictions)):
            write_whole(work / file, table.assign(setting=setting_name, seed=seed).to_parquet())
        for checkpoint in work.glob("*.pt"):
            checkpoint.unlink()

    def collect(self) -> None:
        models = self.models
        for (setting, seed), folder in models.items():
            copy = model_path(self.folder, setting, seed)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / MODEL, copy)
        predictions, history = (
            pd.concat(pd.read_parquet(folder / file) for folder in models.values())
            for file in (PREDICTIONS, HISTORY)
        )
        predictions.to_parquet(self.folder / PREDICTIONS, index=False)
        history.to_csv(self.folder / "history.csv", index=False)
        write_whole(self.folder / "run.json", self._record().model_dump_json(indent=2))

    def _record(self) -> RunRecord:
        data, settings = self.data, self.run.settings()
        aims = {data.method.aims_at(setting) for setting in settings.values()}
        return RunRecord(
            run=self.name,
            method=self.run.method,
            data=self.run.data,
            filtered=self.run.filtered,
            settings=list(settings),
            seeds=self.seeds,
            preset=self.preset,
            sees_excluded=data.method.sees_excluded,
            needs_group_at_inference=data.method.needs_group_at_inference,
            aims_at=aims.pop() if len(aims) == 1 else None,
            provenance=provenance(self.recipe),
            train_rows=len(data.part(TRAIN, 0)),
            synthetic_rows=len(data.synthetic[0]) if data.synthetic else 0,
            recipe=self.recipe.model_dump(mode="json"),
            ablation=self.run.ablation,
        )


def train_sweeps(sweeps: Sequence[Sweep]) -> None:
    """Train every model of these runs that their work folders don't already hold."""
    # The longest go first, so that no core waits for one of them at the end.
    jobs = [job for sweep in sorted(sweeps, key=lambda s: -s.effort) for job in sweep.jobs()]
    total = sum(len(sweep.models) for sweep in sweeps)
    title = ", ".join(dict.fromkeys(sweep.run.study for sweep in sweeps))
    title += f"-{sweeps[0].name}" if len(sweeps) == 1 else ""
    results = run_jobs(jobs, max((sweep.recipe.threads for sweep in sweeps), default=1))
    list(tqdm(results, title, total, unit="model", initial=total - len(jobs)))
    for sweep in sweeps:
        sweep.collect()


LIBRARIES = ("renata", "torch", "timm", "numpy", "pandas", "scikit-learn", "fairlearn")


def provenance(recipe: Recipe) -> dict[str, Any]:
    device = best_device()
    is_deep = recipe.kind == "images" or recipe.network == "mlp"
    is_mixed = is_deep and recipe.mixed_precision and has_fast_bfloat16(device)
    cpu = f"{platform.machine()} CPU with {torch.backends.cpu.get_cpu_capability()}"
    return {
        "commit": _commit(),
        "hardware": torch.cuda.get_device_name(device) if device.type == "cuda" else cpu,
        "threads": recipe.threads,
        "precision": "bfloat16 mixed" if is_mixed else "float32",
        "versions": {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
    }


def _commit() -> str:
    """HEAD, marked if the code differs from it."""
    commit = _git("rev-parse", "--short=10", "HEAD") or "none"
    return commit + ("+edits" if _git("status", "--porcelain", ":/src", ":/stages/*.py") else "")


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
