"""A new pipeline project, with its own copy of the code so that results stay tied to it."""

import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from renata.errors import InputError
from renata.project.example import write_example

PACKAGE = Path(__file__).resolve().parents[1]
TEMPLATE = PACKAGE / "project" / "template"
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
