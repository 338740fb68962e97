"""Check all of params.yaml, then write out per study what DVC cannot look up by itself."""

import json
from pathlib import Path

from renata.pipeline.params import Params, load
from renata.pipeline.stage import running

CHECKED = Path("data/checked")


def study_files(params: Params, name: str) -> dict[str, object]:
    """Separate files, so that a new run or another GAN setting retrains no classifier."""
    study, preset = params.studies[name], params.preset_of(name).model_dump(mode="json")
    return {
        "train.json": {"preset": study.preset, "seeds": study.seeds, "recipe": preset["train"]},
        "gan.json": preset["gan"],
        "runs.json": list(params.runs_of(name)),
    }


def main() -> None:
    with running() as stage:
        stage.params()  # so that an edit anywhere in the file is noticed
        params = load()
        CHECKED.mkdir(parents=True, exist_ok=True)
        for name in params.studies:
            (CHECKED / name).mkdir(exist_ok=True)
            for file, values in study_files(params, name).items():
                (CHECKED / name / file).write_text(json.dumps(values, indent=2), "utf-8")
        # The first stages depend on this constant file: they wait for the check, and no more.
        (CHECKED / "params.ok").write_text("ok\n", "utf-8")
        print(f"params.yaml is valid: {len(params.studies)} studies, {len(params.runs)} runs")


if __name__ == "__main__":
    main()
