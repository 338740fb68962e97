"""Scoring new rows or images with a model that the pipeline saved."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from renata.api.files import SKIPPED
from renata.datasets.user_table import Table
from renata.errors import InputError, nearest
from renata.partition.attributes import Classes
from renata.partition.store import study_folder
from renata.pictures import BadPicture, open_picture, packed
from renata.spec import read_params
from renata.training.encoding import Column
from renata.training.saved import Model, model_path

PICTURES_AT_ONCE = 256


def find_model(run: str, seed: int) -> Path:
    """The weights of a run's selected setting. `run` is a key under `runs` in params.yaml."""
    params = read_params()
    runs = params.get("runs") or {}
    if run not in runs:
        hint = f": did you mean '{nearest(run, runs)}'?" if runs else ""
        raise InputError(f"'{run}' is neither a model file nor a run in params.yaml{hint}")
    study = runs[run]["study"]
    results = Path(params["root"], "reports", study, "results.csv")
    folder = study_folder(study) / "runs" / run
    path = model_path(folder, _selected_setting(results, run.removeprefix(f"{study}-")), seed)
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


def predict_table(
    model: Model, table: Table, group: str | None, keep: Sequence[str], warn: Callable[[str], None]
) -> pd.DataFrame:
    """`keep` names columns to copy. Thresholds per group need `group`, a column of their names."""
    assert model.card.encoder
    columns = model.card.encoder.columns
    rows = pd.DataFrame({column.name: _feature(table, column, warn) for column in columns})
    groups = None
    if group:
        names = table.text(group).fillna("")
        where = f"{table.path}, column '{group}'"
        codes = {name: _group_code(model, name, where) for name in names.unique()}
        groups = names.map(codes).to_numpy(int)
    scored = _named(model, model.predict(rows, groups)).set_axis(rows.index)
    scored = scored[rows.notna().any(axis=1)]  # a row of units, or a note, gets no score
    copied = pd.DataFrame({name: table.verbatim(name) for name in keep}, rows.index)
    if clash := {"row", *scored} & set(keep):
        raise InputError(f"the output has its own column '{min(clash)}': rename yours to keep it")
    return copied.join(scored).reset_index(names="row")


def predict_pictures(model: Model, files: Sequence[Path], group: str | None) -> pd.DataFrame:
    """`group` names the one group that all these pictures are in. A bad file gets no score."""
    assert model.card.packed_size
    code = _group_code(model, group, "--group") if group else None
    scored, reasons = [], dict.fromkeys(range(len(files)), "")
    with tqdm(desc="scoring", total=len(files), delay=2, unit="image") as progress:
        for start in range(0, len(files), PICTURES_AT_ONCE):
            pixels = {}
            for row, file in enumerate(files[start : start + PICTURES_AT_ONCE], start):
                try:
                    picture = open_picture(file)
                    pixels[row] = packed(picture, model.card.crop, model.card.packed_size)
                except BadPicture as error:
                    reasons[row] = f"{SKIPPED}{error}"
                progress.update()
            if pixels:
                groups = None if code is None else np.full(len(pixels), code)
                batch = model.predict(np.stack(list(pixels.values())), groups)
                scored.append(_named(model, batch).set_axis(list(pixels)))
    paths = pd.DataFrame({"path": pd.Series(map(str, files), dtype=object)})
    return paths.join(pd.concat(scored or [pd.DataFrame()])).assign(reason=pd.Series(reasons))


def _feature(table: Table, column: Column, warn: Callable[[str], None]) -> pd.Series:
    values = (table.numbers if column.is_number else table.text)(column.name)
    where = f"column '{column.name}'"
    if missing := values.isna().sum():
        warn(f"{where} is empty in {missing:,} of {len(values):,} rows")
    if column.categories is not None:
        if not column.is_number:
            values = _as_in_training(values, column.categories)
        unseen = values[(column.codes(values.to_frame()) < 0) & values.notna().to_numpy()]
        if len(unseen):
            warn(
                f"{where} has values that training never saw, such as '{unseen.iloc[0]}', in "
                f"{len(unseen):,} rows. It saw: {', '.join(column.categories[:12])}"
            )
    return values


def _as_in_training(values: pd.Series, categories: list[str]) -> pd.Series:
    """TRUE for yes, say, as when a table has been through a spreadsheet since."""
    known, spelled = Classes(np.array([]), categories), {}
    for value in values.dropna().unique():
        with suppress(InputError):
            spelled[value] = categories[known.code_of(value, "")]
    return values.map(spelled).astype(values.dtype).fillna(values)


def _group_code(model: Model, name: str, where: str) -> int:
    return Classes(np.array([]), model.card.groups).code_of(name, where)


def _named(model: Model, scored: pd.DataFrame) -> pd.DataFrame:
    names = np.array(model.card.labels)[scored["decision"]]
    return scored.astype({"decision": "Int8"}).assign(prediction=names)
