"""Train one run at each of its settings and seeds, and score it."""

import json
from pathlib import Path

from renata.partition.store import study_folder
from renata.stage import running
from renata.training.runs import Run
from renata.training.sweep import Sweep


def main() -> None:
    with running() as stage:
        where = f"runs.{stage.key}"
        run = Run.parse(stage.params("runs", stage.key), where)
        checked = json.loads(Path("data/checked", run.study, "train.json").read_bytes())
        Sweep(
            name=stage.key.removeprefix(f"{run.study}-"),
            run=run,
            preset=checked["preset"],
            recipe=run.recipe(checked["recipe"], where),
            seeds=int(checked["seeds"]),
            folder=study_folder(run.study) / "runs" / stage.key,
        ).train()


if __name__ == "__main__":
    main()
