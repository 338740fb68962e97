"""What every stage script shares: its stamp, checkpoints, plain errors and a guard against edits.

DVC records a stage's inputs when the stage ends, so an edit while it ran would count as done.
The modules that type params reach the whole package, so they are imported only when needed.
"""

import json
import os
import runpy
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from renata.errors import Faults, InputError, nearest, plain_errors
from renata.study.fingerprint import digest, listing_digest, script, sources_digest, stage_names
from renata.study.paths import CHECKED, CHECKPOINTS, SOURCES_DIGEST
from renata.study.reading import read_params, use_own_methods

REVALIDATE = "dvc repro --force --single-item validate"
AS_A_JOB = "RENATA_JOB"  # set by the scheduler, which runs `overview` itself


class Stage:
    """One run of a stage script. Paths are relative to the folder that holds params.yaml."""

    def __init__(self, name: str, key: str) -> None:
        self.name, self.key = name, key  # the key is a data set, a study or a run
        self.root = Path(read_params().get("root", "."))  # holds reports/
        self._path = Path(name, key).as_posix()
        self._sources = sources_digest()
        self._watched: dict[Path, str] = {}
        use_own_methods()
        stamp = self._validated() if "DVC_STAGE" in os.environ else self._by_hand()
        self.settings: dict[str, Any] = stamp["settings"]
        self.code: str = stamp["code"]

    def watch(self, path: Path) -> None:
        """Call it before reading a file or folder that the user could edit meanwhile."""
        self._watched[path] = listing_digest(path)

    def refuse_edits(self) -> None:
        edited = [str(path) for path, seen in self._watched.items() if listing_digest(path) != seen]
        if sources_digest() != self._sources:
            edited += _differences({"settings": self.settings, "code": self.code}, self._current())
        if edited:
            raise InputError(f"{' and '.join(edited)} changed while this stage ran. Run it again.")

    def checkpoint_folder(self, name: str, *inputs: object) -> Path:
        """Keyed by the stage's code and these inputs, so that only the same work finds one."""
        import torch

        from renata.training.device import best_device

        key = digest(self.code, inputs, str(torch.__version__), best_device().type)
        folder = CHECKPOINTS / f"{name}-{key}"
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @contextmanager
    def work_folder(self, name: str, *inputs: object) -> Iterator[Path]:
        """A checkpoint folder that stays if the stage fails or is killed, and goes once it ends."""
        yield (folder := self.checkpoint_folder(name, *inputs))
        self.refuse_edits()
        shutil.rmtree(folder)

    def every_study(self) -> dict[str, Any]:
        """Of all the project's pipelines, as `listed_studies` gives them."""
        from renata.study.listing import listed_studies
        from renata.study.params import parse

        return listed_studies(parse())

    def choose_device(self, study: str = "", kind: str = "images") -> None:
        """Call it before long work. It refuses the CPU for a study that needs a GPU."""
        from renata.study.hardware import choose_device

        needing = (read_params().get("runner") or {}).get("needs_gpu", [])
        print(choose_device(study, kind, needing), flush=True)

    def refuse_unworkable(self, study: str, classes: int) -> None:
        """What `validate` would have refused, had the params shown the label's classes."""
        if classes > 2:
            from renata.study.params import parse, unworkable

            Faults(unworkable(parse(), study, classes)).refuse()

    def _validated(self) -> dict[str, Any]:
        """DVC will record the stamp on the disk, so the stage may run with no other."""
        file = CHECKED / self._path
        stamp = json.loads(file.read_bytes()) if file.is_file() else {}
        if stamp and SOURCES_DIGEST.read_text("utf-8") == self._sources:
            return stamp
        if changed := _differences(stamp, self._current()):
            raise InputError(
                f"{' and '.join(changed)} changed since `validate` ran. "
                f"Run `{REVALIDATE}`, then this again."
            )
        return stamp

    def _current(self) -> dict[str, Any]:
        from renata.study.params import parse
        from renata.study.stamps import stamps

        return stamps(parse()).get(self._path, {})

    def _by_hand(self) -> dict[str, Any]:
        """The params as they are now, unless an earlier stage has yet to follow them."""
        from renata.study.params import load
        from renata.study.project import Dag
        from renata.study.stamps import outdated, stamps

        params = load()
        current = stamps(params)
        if self._path not in current:
            keys = [Path(path).name for path in current if path.startswith(f"{self.name}/")]
            hint = f": did you mean '{nearest(self.key, keys)}'?" if keys else ""
            if self.key in params.fitted:
                study = params.runs[self.key].study
                hint = f". That run belongs to `{params.stage_of(self.key)} {study}`."
            raise InputError(f"params.yaml gives no stage {self.name}@{self.key}{hint}")
        name = self._path.replace("/", "@")
        if others := outdated(params) - {name}:
            for earlier in Dag({"": Path()}).upstream([name]):
                if earlier in others:
                    raise InputError(
                        f"its input comes from {earlier}, whose params or code have changed. "
                        f"Run `dvc repro {name}` instead."
                    )
        return current[self._path]


def _differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    words = {"settings": "its params", "code": "its code"}
    if old.get("settings", {}).keys() == {"study", "runs"}:
        words["settings"] = "its params or its method"
    return [what for part, what in words.items() if old.get(part) != new.get(part)]


@contextmanager
def running(name: str, keyed: bool = True) -> Iterator[Stage]:
    with plain_errors():
        if keyed and len(sys.argv) != 2:
            raise InputError(f"usage: python {sys.argv[0]} NAME")
        stage = Stage(name, sys.argv[1] if keyed else "")
        yield stage
        stage.refuse_edits()


def mark_if_empty(output: Path) -> None:
    """DVC warns of an output folder with nothing in it."""
    if not any(output.iterdir()):
        (output / "none").touch()


def run_script(name: str, key: str | None = None) -> None:
    """As `python stages/<name>.py <key>`, wherever the package keeps its scripts."""
    if name not in (names := stage_names()):
        raise InputError(f"there is no stage '{name}': did you mean '{nearest(name, names)}'?")
    sys.argv = [str(script(name)), *([key] if key else [])]
    runpy.run_path(sys.argv[0], run_name="__main__")
