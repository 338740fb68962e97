"""A project's pipelines: the one at its root, and any in a folder under stages/."""

import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from renata.errors import InputError, nearest
from renata.pipeline.job import dvc_command, stage_environment
from renata.pipeline.params import Params, load


@dataclass(frozen=True, eq=False)
class Pipeline:
    folder: Path  # holds dvc.yaml and params.yaml
    params: Params

    @classmethod
    def at(cls, folder: Path) -> "Pipeline":
        return cls(folder, load(folder / "params.yaml"))

    @property
    def root(self) -> Path:
        return (self.folder / self.params.root).resolve()

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    def repro(self, *arguments: str) -> None:
        """Name each stage in full: DVC takes a pattern that matches nothing to mean everything."""
        command = dvc_command("repro", *arguments)
        sys.stdout.flush()
        if subprocess.run(command, cwd=self.folder, env=stage_environment()).returncode:
            raise InputError(f"`dvc repro {' '.join(arguments)}` failed. The reason is above.")


def find_studies(names: Sequence[str], project: Path) -> dict[str, Pipeline]:
    """Each study's pipeline. A second pipeline is read only if the first lacks one of them."""
    homes: dict[str, Pipeline] = {}
    for folder in [project, *sorted(path.parent for path in project.glob("stages/*/dvc.yaml"))]:
        pipeline = Pipeline.at(folder)
        homes = dict.fromkeys(pipeline.params.studies, pipeline) | homes
        if homes.keys() >= set(names):
            return {name: homes[name] for name in names}
    unknown = next(name for name in names if name not in homes)
    raise InputError(
        f"there is no study '{unknown}': did you mean '{nearest(unknown, homes)}'? "
        f"The studies are {', '.join(homes)}."
    )
