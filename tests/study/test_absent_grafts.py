"""A user's own pictures that lack a cell, through every stage with a GAN smaller than they are."""

import json
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image
from scratch_project import run_script

from renata.datasets.phantom import draw_numbered
from renata.study.outputs import load_partition

PARAMS = """\
user_data: {eyes: {path: eyes, manifest: rows.csv, size: 48}}
studies:
  eyes:
    dataset: eyes
    seeds: 1
    label: {column: ill, positive: ["yes"]}
    protected: {column: tone}
    split: {test_per_cell: 10}
    methods:
      ia: {}
      graft_ad: {beta: 0.5}
      groupmixnorm: {data: grafted, filtered: true}
      reversed: {method: baseline, data: reversed}
augment: {eyes: {change: group, samples: 32, count: 4, max_steps: 5}}
presets:
  images:
    train: {network: small_cnn, epochs: 1}
    gan: {size: 32, channels: 2, total_kimg: 0.03, snapshots: 1, distance_images: 8}
"""
LATER = "gan augment graft judge fit fit_augmented forecast evaluate describe tables figures report"


def partitioned(*absent):
    Path("eyes").mkdir()
    Path("params.yaml").write_text(PARAMS)
    rows = []
    for number in range(480):
        eye, picture = draw_numbered(number, 48)
        cell = ("yes" if eye.lesions else "no", "abc"[int(3 * eye.pigment)])
        if cell not in absent:
            Image.fromarray(picture).save(f"eyes/{number}.png")
            rows.append((f"{number}.png", *cell))
    pd.DataFrame(rows, columns=["image", "ill", "tone"]).to_csv("eyes/rows.csv", index=False)
    for stage in ("import_data", "partition"):
        run_script(stage, "eyes")


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_the_cell_is_filled_and_forecast_and_no_private_picture_is_shown():
    partitioned(("yes", "c"))
    assert not load_partition("eyes").facts.folds
    for stage in LATER.split():
        run_script(stage, "eyes")
    runs = Path("data/studies/eyes/runs/fit_augmented").glob("*/run.json")
    added = {
        run["run"]: run["synthetic_rows"] for run in map(json.loads, map(Path.read_text, runs))
    }
    assert added.pop("ia") == 4 < added["graft_ad"] == added["groupmixnorm"] == added["reversed"]
    page = Path("reports/eyes/README.md").read_text("utf-8")
    assert "The data has no rows of yes / c" in page and "grafts of strength" in page
    assert "Where the edits landed" not in page and not [*Path("reports").rglob("*.jpg")]


@pytest.mark.parametrize(
    ("absent", "message"),
    [((), "no cell to fill"), ((("yes", "a"), ("no", "b")), "a label that every group has")],
)
def test_hopeless_grafts_are_refused_before_a_gan_is_trained(absent, message):
    with pytest.raises(SystemExit, match=message):
        partitioned(*absent)
