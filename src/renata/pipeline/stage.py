"""What every stage script shares: its params, plain errors, and a guard against edits."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

from renata.errors import InputError
from renata.pipeline.reading import read_params

_STARTED = time.time()


class Stage:
    """One run of a stage script. Paths are relative to the folder that holds params.yaml."""

    def __init__(self) -> None:
        self._params = read_params()
        self._used: list[tuple[str, ...]] = []

    @property
    def key(self) -> str:
        """The data set, study or run that the script was called for."""
        if len(sys.argv) != 2:
            raise InputError(f"usage: python {sys.argv[0]} NAME")
        return sys.argv[1]

    @property
    def root(self) -> Path:
        """The folder that holds src/ and reports/."""
        return Path(self.params("root"))

    def params(self, *keys: str) -> Any:
        self._used.append(keys)
        return _section(self._params, keys)

    def edited_inputs(self) -> list[str]:
        now = read_params()
        params = [".".join(k) for k in self._used if _section(now, k) != _section(self._params, k)]
        edited = [f.name for f in loaded_code() if _STARTED < f.stat().st_mtime <= time.time()]
        return params + edited


def loaded_code() -> list[Path]:
    """The files of the script, and of the package's modules that it has imported."""
    files = (
        getattr(module, "__file__", None)
        for name, module in sorted(sys.modules.items())
        if name.partition(".")[0] in ("renata", "__main__")
    )
    return [Path(file) for file in files if file and Path(file).is_file()]


def _section(params: dict[str, Any], keys: tuple[str, ...]) -> Any:
    try:
        return reduce(lambda section, key: section[key], keys, params)
    except (KeyError, TypeError):
        raise InputError(f"params.yaml has no {'.'.join(keys)}") from None


@contextmanager
def running() -> Iterator[Stage]:
    try:
        stage = Stage()
        yield stage
        # DVC records params and code as they are when a stage ends, so an edit would count as run.
        if edited := stage.edited_inputs():
            raise InputError(f"{', '.join(edited)} changed while this stage ran. Run it again.")
    except InputError as error:
        sys.exit(f"error: {error}")
