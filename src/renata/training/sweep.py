"""One run, trained at each of its settings and seeds, and written to its folder."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from renata.partition.store import TRAIN, VALIDATION, Partition, load_synthetic
from renata.spec import Spec
from renata.training.fitting import fit_method
from renata.training.method import Task
from renata.training.provenance import provenance
from renata.training.recipe import Recipe
from renata.training.runs import Run, find_method
from renata.training.saved import Model, ModelCard, model_path
from renata.training.study_data import StudyData
from renata.training.workers import run_jobs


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
        jobs = [
            partial(self._train_model, data, name, setting, seed)
            for name, setting in settings.items()
            for seed in range(self.seeds)
        ]
        about = self._about(data, settings)
        results = run_jobs(jobs, self.recipe.threads)
        progress = tqdm(results, f"{run.study}-{self.name}", len(jobs), unit="model")
        predictions, histories = zip(*progress, strict=True)
        pd.concat(predictions).to_parquet(self.folder / "predictions.parquet", index=False)
        pd.concat(histories).to_csv(self.folder / "history.csv", index=False)
        (self.folder / "run.json").write_text(json.dumps(about, indent=2), "utf-8")

    def _train_model(
        self, data: StudyData, setting_name: str, setting: Spec, seed: int
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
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
        model.save(model_path(self.folder, setting_name, seed))
        predictions = pd.concat(
            data.part(part, seed)
            .drop(columns="split")
            .assign(part=part)
            .join(model.score(examples))
            for part, examples in parts.items()
        )
        which = {"setting": setting_name, "seed": seed}
        return predictions.assign(**which), pd.DataFrame(history).assign(**which)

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
