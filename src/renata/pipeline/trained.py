"""Finding the model that a pipeline has trained for a run."""

from pathlib import Path

import pandas as pd

from renata.errors import InputError, nearest
from renata.experiment.models import model_path
from renata.pipeline.params import parse


def find_model(run: str, seed: int) -> Path:
    """The weights of a run's selected setting. `run` is <study>-<name>."""
    params = parse()
    if run not in params.runs:
        hint = f": did you mean '{nearest(run, params.runs)}'?" if params.runs else ""
        raise InputError(f"'{run}' is neither a model file nor a run in params.yaml{hint}")
    results = params.root / "reports" / params.runs[run].study / "results.csv"
    path = model_path(params.run_folder(run), _selected_setting(results, params.name_of(run)), seed)
    if not path.is_file():
        seeds = len(list(path.parent.glob("seed*")))
        fix = f"Its seeds are 0 to {seeds - 1}." if seeds else "Train it with `dvc repro`."
        raise InputError(f"'{run}' has no model at {path}. {fix}")
    return path


def _selected_setting(results: Path, name: str) -> str:
    if results.is_file():
        rows = pd.read_csv(results, dtype=str, keep_default_na=False)
        chosen = rows["setting"][(rows["run"] == name) & (rows["selected"] == "true")]
        if len(chosen):
            return chosen.iloc[0]
    raise InputError(f"{results} doesn't say which setting of '{name}' to use. Run `dvc repro`.")
