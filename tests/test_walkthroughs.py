"""The shell blocks of docs/own-data.md, run exactly as printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.slow
MANUAL = Path(__file__).parents[1] / "docs" / "own-data.md"


def follow(heading, folder):
    section = MANUAL.read_text(encoding="utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    script = "".join(re.findall(r"^```sh\n(.*?)^```$", section, re.DOTALL | re.MULTILINE))
    activated = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=folder,
        env=os.environ | activated,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def overall(project, study):
    results = pd.read_csv(project / "reports" / study / "results.csv")
    return results[results["group"].isna()].set_index(["run", "metric"])["value"]


def test_a_table(tmp_path):
    printed = follow("Walk-through: a table", tmp_path)
    project = tmp_path / "clinic"
    results = overall(project, "clinic")
    assert results["blind", "acc"] > 0.7
    assert results["blind", "acc_gap"] < results["baseline", "acc_gap"]
    scores = pd.read_csv(project / "scores.csv")
    assert len(scores) == 500
    assert (scores["decision"] == (scores["referred"] == "yes")).mean() > 0.65
    assert "female" in (project / "audit.html").read_text(encoding="utf-8")
    assert (project / "reports" / "clinic" / "index.html").exists()
    assert re.search(
        r"import_data@visits:\s+changed deps:\s+modified:\s+inputs/visits.csv", printed
    )


def test_a_folder_of_images(tmp_path):
    follow("Walk-through: a folder of images", tmp_path)
    project = tmp_path / "retina"
    assert overall(project, "retina")["ceiling", "auc"] > 0.6
    assert pd.read_csv(project / "scores.csv")["score"].between(0, 1).tolist() == [True, True]
    measured = pd.read_parquet(project / "data/datasets/eyes/ita/ita.parquet")["ita_cielab"]
    tones = pd.read_csv(project / "tones.csv")["ita"]
    assert tones.tolist() == pytest.approx(measured[:2].tolist(), abs=0.01)
    assert (project / "reports" / "retina" / "index.html").exists()
