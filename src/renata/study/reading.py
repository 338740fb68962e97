"""A project as plain values: its params.yaml, its pipelines and its own methods."""

from pathlib import Path
from typing import Any

import yaml

import renata.methods
from renata.errors import InputError

OWN_METHODS = Path("methods")  # beside params.yaml


class _TextLoader(yaml.BaseLoader):
    """Scalars stay text for the schema to type. YAML 1.1 would make `no` False and `1e-3` text."""

    def construct_scalar(self, node: Any) -> Any:
        is_null = node.style is None and node.value in ("", "~", "null")
        return None if is_null else node.value


def read_params(path: Path = Path("params.yaml")) -> dict[str, Any]:
    try:
        with path.open("rb") as stream:
            return yaml.load(stream, _TextLoader) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def pipeline_folders(root: Path) -> list[Path]:
    """The project's root, and any folder under stages/ that holds a second pipeline."""
    return [root, *sorted(path.parent for path in root.glob("stages/*/dvc.yaml"))]


def use_own_methods(folder: Path = Path()) -> None:
    """Make the files in a pipeline's methods/ importable as `renata.methods.<name>`."""
    own = (folder / OWN_METHODS).resolve()
    is_pipeline = (folder / "params.yaml").is_file()
    if is_pipeline and own.is_dir() and str(own) not in renata.methods.__path__:
        renata.methods.__path__.append(str(own))
