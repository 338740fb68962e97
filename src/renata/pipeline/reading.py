"""params.yaml as plain values."""

from pathlib import Path
from typing import Any

import yaml

from renata.errors import InputError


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
