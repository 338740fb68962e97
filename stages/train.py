"""Train one run at each of its settings and seeds, and score it."""

import json
from pathlib import Path

from renata.experiment.runs import Run
from renata.experiment.sweep import Sweep, train_sweeps
from renata.partition.store import load_synthetic
from renata.pipeline.paths import load_partition, study_folder
from renata.pipeline.stage import running
from renata.pipeline.work import work_folder


def main() -> None:
    with running() as stage:
        where = f"runs.{stage.key}"
        run = Run.parse(stage.params("runs", stage.key), where)
        checked = json.loads(Path("data/checked", run.study, "train.json").read_bytes())
        name, folder = stage.key.removeprefix(f"{run.study}-"), study_folder(run.study)
        partition, recipe = load_partition(run.study), run.recipe(checked["recipe"], where)
        synthetic = load_synthetic(folder / "augmented") if run.data == "augmented" else None
        added = [synthetic[0].to_numpy(), synthetic[1]] if synthetic else []
        with work_folder(f"{run.study}/{name}", partition, (run, recipe), added) as work:
            sweep = Sweep(
                name=name,
                run=run,
                preset=checked["preset"],
                recipe=recipe,
                seeds=int(checked["seeds"]),
                partition=partition,
                synthetic=synthetic,
                folder=folder / "runs" / stage.key,
                work=work,
            )
            train_sweeps([sweep])


if __name__ == "__main__":
    main()
