"""One run, trained at each of its settings and seeds, and written to its folder."""

import json
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from renata.checkpoint import write_whole
from renata.partition.store import TRAIN, VALIDATION, Partition, load_synthetic
from renata.spec import Spec
from renata.training.fitting import fit_method
from renata.training.method import Task
from renata.training.provenance import provenance
from renata.training.recipe import Recipe
from renata.training.runs import Run, find_method
from renata.training.saved import Model, ModelCard, model_path
from renata.training.study_data import StudyData
from renata.training.work import work_folder
from renata.training.workers import run_jobs

MODEL, HISTORY = "model.safetensors", "history.parquet"
PREDICTIONS = "predictions.parquet"  # written last, so it marks a model as finished


@dataclass(frozen=True)
class Sweep:
    name: str
    run: Run
    preset: str
    recipe: Recipe
    seeds: int
    folder: Path

    def train(self) -> None:
        run, settings = self.run, self.run.settings()
        synthetic = load_synthetic(run.study) if run.data == "augmented" else None
        data = StudyData(
            Partition.load(run.study), find_method(run.method), synthetic, run.filtered
        )
        about = self._about(data, settings)
        added = [synthetic[0].to_numpy(), synthetic[1]] if synthetic else []
        name = f"{run.study}/{self.name}"
        with work_folder(name, data.partition, (run, self.recipe), added) as work:
            models = {
                (setting, seed): model_path(work, setting, seed).with_suffix("")
                for setting in settings
                for seed in range(self.seeds)
            }
            jobs = [
                partial(self._train_model, data, setting, settings[setting], seed, folder)
                for (setting, seed), folder in models.items()
                if not (folder / PREDICTIONS).exists()
            ]
            title, done = f"{run.study}-{self.name}", len(models) - len(jobs)
            results = run_jobs(jobs, self.recipe.threads)
            list(tqdm(results, title, len(models), unit="model", initial=done))
            self._collect(models)
            (self.folder / "run.json").write_text(json.dumps(about, indent=2), "utf-8")

    def _train_model(
        self, data: StudyData, setting_name: str, setting: Spec, seed: int, work: Path
    ) -> None:
        facts, encoder = data.partition.facts, data.fit_encoder(self.recipe, seed)
        parts = {p: data.examples(p, seed, encoder) for p in (VALIDATION, *facts.test_sets)}
        method, history = fit_method(
            data.method,
            setting,
            Task(self.recipe, len(facts.groups)),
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
            labels=facts.labels,
            groups=facts.groups,
            encoder=encoder,
            packed_size=None if encoder else data.inputs.shape[1],
            crop=data.partition.dataset.facts().crop,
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

    def _collect(self, models: dict[tuple[str, int], Path]) -> None:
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

    def _about(self, data: StudyData, settings: dict[str, Spec]) -> dict[str, object]:
        aims = {data.method.aims_at(setting) for setting in settings.values()}
        return {
            "run": self.name,
            "method": self.run.method,
            "data": self.run.data,
            "filtered": self.run.filtered,
            "settings": list(settings),
            "seeds": self.seeds,
            "preset": self.preset,
            "sees_excluded": data.method.sees_excluded,
            "needs_group_at_inference": data.method.needs_group_at_inference,
            "aims_at": aims.pop() if len(aims) == 1 else None,
            "provenance": provenance(self.recipe),
            "train_rows": len(data.part(TRAIN, 0)),
            "synthetic_rows": len(data.synthetic[0]) if data.synthetic else 0,
            "recipe": self.recipe.model_dump(mode="json"),
        }
