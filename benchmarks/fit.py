"""`renata fit` from its start to its report, on tables and on pictures, at two sizes each."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.measure import Result, seconds
from renata.datasets.phantom import draw_numbered

ROWS, NUMBERS, WORDS = 10_000, 10, 10  # the last two count columns
PICTURES, SIDE = 5000, 224


def on_a_table() -> Iterator[Result]:
    usual, large = (_seconds(_table, count, "label", "group") for count in (ROWS, 10 * ROWS))
    sides = f"{NUMBERS} columns of numbers and {WORDS} of words, with an absent cell"
    yield Result(f"`renata fit` on {ROWS:,} rows", sides, usual, at_most=30, unit=" s")
    sides = f"{large:.0f} s against {usual:.0f} s"
    yield Result("Its time for ten times the rows", sides, large / usual, at_most=11)


def on_pictures() -> Iterator[Result]:
    counts = PICTURES // 10, PICTURES
    small, usual = (_seconds(_pictures, count, "folder", "subfolder") for count in counts)
    sides = f"JPEG files of {SIDE} px, with the default backbone"
    yield Result(f"`renata fit` on {PICTURES:,} pictures", sides, usual, at_most=180, unit=" s")
    sides = f"{usual:.0f} s against {small:.0f} s"
    yield Result("Its time for ten times the pictures", sides, usual / small, at_most=11)


def _seconds(write: Callable[[Path, int], Path], count: int, label: str, group: str) -> float:
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "renata", "fit", str(write(Path(folder), count))]
        command += ["--label", label, "--group", group, "--out", f"{folder}/model"]
        return seconds(lambda: subprocess.run(command, check=True, capture_output=True))


def _table(folder: Path, count: int) -> Path:
    random = np.random.default_rng(0)
    labels, groups = np.array([(0, 0), (0, 1), (1, 1)])[random.integers(3, size=count)].T
    values = random.normal(size=(count, NUMBERS + WORDS))
    values[:, ::2] += 0.5 * labels[:, None]
    values[:, ::3] += groups[:, None]
    table = pd.DataFrame(values.round(3)).add_prefix("x")
    for name in table.columns[NUMBERS:]:
        table[name] = pd.qcut(table[name], 8, labels=list("abcdefgh"))
    table.assign(label=labels, group=groups).to_csv(path := folder / "rows.csv", index=False)
    return path


def _pictures(folder: Path, count: int) -> Path:
    for number in range(count):
        eye, pixels = draw_numbered(number, 32)
        path = folder / "eyes" / str(int(eye.lesions > 0)) / "ab"[number % 2] / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).resize((SIDE, SIDE)).save(path)
    return folder / "eyes"
