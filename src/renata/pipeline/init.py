"""A new pipeline project, with an invented table to run on at once."""

import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from renata.errors import InputError

PACKAGE = Path(__file__).resolve().parents[1]
TEMPLATE = PACKAGE / "pipeline" / "template"
PIPELINE_FILES = ("dvc.yaml", "stages/*.py", ".dvc/config", ".dvc/.gitignore", ".dvcignore")


def create_project(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder. Name a new one.")
    # Drafted elsewhere, so that a failure leaves nothing behind.
    with TemporaryDirectory() as temporary:
        draft = Path(temporary, "project")
        _write_files(draft)
        _commit(draft)
        try:
            shutil.copytree(draft, folder, dirs_exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {folder}: {error}") from None


def _write_files(project: Path) -> None:
    not_code = shutil.ignore_patterns("__pycache__", "_pipeline")
    shutil.copytree(PACKAGE, project / "src" / "renata", ignore=not_code)
    source = _pipeline_source()
    for file in (file for pattern in PIPELINE_FILES for file in source.glob(pattern)):
        copy = project / file.relative_to(source)
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(file, copy)
    for name in ("params.yaml", "README.md"):
        shutil.copyfile(TEMPLATE / name, project / name)
    shutil.copyfile(TEMPLATE / "gitignore", project / ".gitignore")
    write_example(project / "inputs" / "example.csv")


def _pipeline_source() -> Path:
    """A wheel carries the pipeline inside the package. In a checkout it lies beside src/."""
    carried = PACKAGE / "_pipeline"
    return carried if carried.is_dir() else PACKAGE.parents[1]


def _commit(project: Path) -> None:
    """`dvc exp` and a result's provenance both need a first commit."""
    if not shutil.which("git"):
        raise InputError("a DVC project needs git, which is not installed")
    author = ["-c", "user.name=renata init", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    message = f"Start from renata {version('renata')}"
    for step in (["init"], ["add", "--force", "."], [*author, "commit", "--message", message]):
        done = subprocess.run(["git", *step], cwd=project, capture_output=True, text=True)
        if done.returncode:
            raise InputError(f"git could not start the project: {done.stderr.strip()}")


ROWS = 2000


def write_example(path: Path) -> None:
    """Referral follows age, glucose, BMI and smoking. Sex has no effect on anything."""
    random = np.random.default_rng(0)
    age = random.integers(25, 85, ROWS)
    glucose, bmi = random.normal(6, 1.2, ROWS), random.normal(27, 4, ROWS)
    smoker = random.random(ROWS) < 0.3
    logit = (age - 55) / 20 + 1.5 * (glucose - 6) + (bmi - 27) / 5 + smoker - 0.3
    table = {
        "patient": [f"{number:05d}" for number in range(1, ROWS + 1)],
        "sex": random.choice(["female", "male"], ROWS),
        "age": age,
        "glucose": glucose.round(1),
        "bmi": bmi.round(1),
        "smoker": np.where(smoker, "yes", "no"),
        "referred": np.where(logit + random.logistic(size=ROWS) > 0, "yes", "no"),
    }
    path.parent.mkdir(parents=True)
    pd.DataFrame(table).to_csv(path, index=False, lineterminator="\n")
