"""The example in docs/adding-a-method.md, as printed."""

import re
import sys
from pathlib import Path

import pandas as pd
import yaml
from toy import RECIPES, people, write_study

import renata.methods
from renata.experiment.runs import Run
from renata.experiment.sweep import Sweep

MANUAL = Path(__file__).parents[2] / "docs/adding-a-method.md"


def block(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]


def test_the_example_trains_and_its_strength_narrows_the_gap(tmp_path, monkeypatch, request):
    (tmp_path / "mean_match.py").write_text(block("python"), "utf-8")
    monkeypatch.setattr(renata.methods, "__path__", [*renata.methods.__path__, str(tmp_path)])
    request.addfinalizer(lambda: sys.modules.pop("renata.methods.mean_match", None))
    monkeypatch.chdir(tmp_path)
    write_study(people())
    (line,) = yaml.safe_load(block("yaml")).values()

    run = Run.parse(line | {"study": "toy"}, "runs")
    Sweep("mean_match", run, "toy", RECIPES["table"], seeds=1, folder=tmp_path).train()

    tested = pd.read_parquet("predictions.parquet").query("part == 'validation'")
    gaps = tested.pivot_table("score", "setting", "group").diff(axis="columns")[1].abs()
    assert gaps["strength=10"] < gaps["strength=0.1"] / 2
