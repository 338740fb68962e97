import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import toy
from safetensors.torch import save_file

from renata.errors import InputError
from renata.experiment import workers
from renata.experiment.models import Model, model_path
from renata.experiment.runs import Run, find_method, method_names
from renata.experiment.sweep import Sweep

FOLDER = Path("run")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(method="baseline", kind="table", seeds=1, **values):
    run = Run.parse({"study": "toy", "data": "real", "method": method} | values, "")
    recipe = toy.RECIPES[kind].model_copy(update={"epochs": 2})
    Sweep("x", run, "toy", run.recipe(recipe.model_dump()), seeds, FOLDER).train()
    return pd.read_parquet(FOLDER / "predictions.parquet")


def saved_bytes():
    return model_path(FOLDER, "", 0).read_bytes()


def pictures(rows):
    return toy.examples("images", len(rows)).real


@pytest.mark.parametrize("kind", ["table", "images"])
def test_no_excluded_or_test_row_reaches_anything_that_learns(kind):
    def learnt(name, poisoned):
        rows = toy.people(200)
        images = pictures(rows) if kind == "images" else None
        hidden = (rows["ill"] == "yes") & (rows["sex"] == "female")
        hidden[toy.write_study(rows, images).part("main")["row"]] = True
        if poisoned:
            rows.loc[hidden, ["age", "marker"]] = 999
        if poisoned and images is not None:
            images[hidden] = 255
        toy.write_study(rows, images)
        train(name, kind, train={"epochs": 1})
        return saved_bytes() + (FOLDER / "history.csv").read_bytes()

    for name in method_names():
        method = find_method(name)
        if kind in method.kinds and not method.needs_every_cell:
            assert (learnt(name, False) != learnt(name, True)) == (name == "ceiling"), name


def test_blind_never_reads_the_protected_column():
    toy.write_study(toy.people())
    train("blind")
    columns = Model.load(model_path(FOLDER, "", 0)).card.encoder.columns
    assert [column.name for column in columns] == ["age", "marker"]


@pytest.mark.parametrize(
    ("method", "kind", "network"),
    [
        ("ad", "table", "embedding"),
        ("thresholds", "table", "mlp"),
        ("groupmixnorm", "images", "small_cnn"),
    ],
)
def test_a_saved_model_gives_the_pipelines_scores(method, kind, network):
    rows = toy.people()
    images = pictures(rows) if kind == "images" else None
    toy.write_study(rows, images, exclude=[])
    test = train(method, kind, train={"network": network}).query("part == 'main'")
    data = rows.iloc[test["row"]] if images is None else images[test["row"]]
    predicted = Model.load(model_path(FOLDER, "", 0)).predict(data, test["group"].to_numpy())
    assert predicted.to_numpy().tolist() == test[["score", "decision"]].to_numpy().tolist()


def test_other_files_and_newer_formats_are_refused():
    save_file({}, "newer", {"renata": json.dumps({"format_version": 99})})
    with pytest.raises(InputError, match="newer release"):
        Model.load(Path("newer"))
    Path("junk").write_text("<html>")
    with pytest.raises(InputError, match="not a model saved by renata"):
        Model.load(Path("junk"))


def test_synthetic_rows_join_training_and_filtering_changes_the_result():
    rows = toy.people()
    toy.write_study(rows, pictures(rows))
    folder = Path("data/studies/toy/augmented")
    folder.mkdir()
    np.save(folder / "images.npy", pictures(range(100)))
    pd.DataFrame({"label": [1] * 100, "group": 0}).to_parquet(folder / "rows.parquet")
    runs = [
        train("ad", "images", **values)
        for values in ({}, {"data": "augmented"}, {"data": "augmented", "filtered": True})
    ]
    assert len({run["score"].sum() for run in runs}) == 3
    assert runs[0]["row"].equals(runs[2]["row"])
    assert json.loads((FOLDER / "run.json").read_text())["synthetic_rows"] == 100


def test_the_number_of_workers_changes_nothing(monkeypatch):
    def with_cores(cores):
        monkeypatch.setattr(workers, "cpu_count", lambda: cores)
        return train("ad", seeds=2, beta=[0.5, 1])

    toy.write_study(toy.people())
    serial = with_cores(1)
    assert with_cores(2).equals(serial)
    assert serial.groupby(["setting", "seed"])["score"].sum().nunique() == 4
