"""Turn a study's predictions into the aggregates that its report is built from."""

import json
from pathlib import Path

from renata.evaluation.selection import Selection
from renata.evaluation.study import TrainedRun, evaluate_study
from renata.pipeline.paths import load_partition, study_folder
from renata.pipeline.stage import running


def main() -> None:
    with running() as stage:
        study = stage.key
        values = stage.params("studies", study).get("selection", {})
        selection = Selection.parse(values, f"studies.{study}.selection")
        # Removed runs stay on disk, so the list comes from the params and not from the folder.
        keys = json.loads((Path("data/checked") / study / "runs.json").read_bytes())
        runs = {
            key.removeprefix(f"{study}-"): TrainedRun.load(study_folder(study) / "runs" / key)
            for key in keys
        }
        aggregates = evaluate_study(study, load_partition(study).facts, runs, selection)
        aggregates.save(stage.root / "reports" / study / "aggregates")


if __name__ == "__main__":
    main()
