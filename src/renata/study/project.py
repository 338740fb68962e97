"""A project's pipelines: their dvc.yaml, their setup, and DVC's own view of their stages."""

import io
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from renata.errors import InputError, nearest
from renata.study.fingerprint import PACKAGE, PIPELINE
from renata.study.params import Params, parse
from renata.study.reading import OWN_METHODS, pipeline_folders
from renata.study.stamps import saved_stamps, watching_stamps

REQUIREMENTS = Path("requirements.txt")


def dvc_yaml(place: Literal["root", "paper", "project"]) -> str:
    """The checkout's dvc.yaml, as it reads in stages/paper/ or in a project of `renata init`."""
    text = (PIPELINE / "dvc.yaml").read_text("utf-8")
    if place == "paper":
        text = text.replace("top: ., run: PYTHONPATH=src", "top: ../.., run: PYTHONPATH=../../src")
        return text.replace("- stages/paper/params.yaml", "- ../../params.yaml")
    if place == "project":
        text = text.replace("run: PYTHONPATH=src ", "run: ")
        text = re.sub(r" +always_changed: .*\n", "", text)  # DVC itself sees a user's own data
        deps = "".join(f"      - {path}\n" for path in (REQUIREMENTS, OWN_METHODS))
        return re.sub(r"(?<=      - params\.yaml\n)(      - .*\n)+", deps, text)
    return text


def check_setup(folder: Path = Path()) -> None:
    """Refuse code that DVC would not see change: another release, or methods that are no dep."""
    if (folder / REQUIREMENTS).is_file():
        listed = (folder / REQUIREMENTS).read_text("utf-8-sig")
        pin = re.search(r"^renata(?:\[.*\])? *(?:==|@ \S+ +#) *(\d[\w.+!-]*)", listed, re.MULTILINE)
        if pin and pin[1] != version("renata"):
            raise InputError(
                f"{REQUIREMENTS} pins renata {pin[1]}, and {version('renata')} is installed. Run "
                f"`renata upgrade` to move the project on, or `pip install -r {REQUIREMENTS}`."
            )
    own = sorted((folder / OWN_METHODS).glob("*.py"))
    for file in own:
        if (PACKAGE / "methods" / file.name).exists():
            raise InputError(f"{file} has the name of one of renata's own methods: rename it")
    pipeline = folder / "dvc.yaml"
    if own and pipeline.is_file() and f"- {OWN_METHODS}\n" not in pipeline.read_text("utf-8"):
        raise InputError(
            f"DVC would miss an edit to {own[0]}: add `{OWN_METHODS}` to the deps of `validate` in "
            "dvc.yaml. In a checkout of renata, put the method in src/renata/methods/ instead."
        )


def dvc_command(*arguments: str) -> list[str]:
    return [sys.executable, "-m", "dvc", *arguments]


def stage_environment() -> dict[str, str]:
    """Stages call `python`, which must be this one even if its environment isn't activated."""
    return os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    }


@dataclass(frozen=True, eq=False)
class Pipeline:
    folder: Path  # holds dvc.yaml and params.yaml
    params: Params

    @classmethod
    def at(cls, folder: Path) -> "Pipeline":
        return cls(folder, parse(folder / "params.yaml"))

    @property
    def root(self) -> Path:
        return self.params.root.resolve()

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    def repro(self, *arguments: str) -> None:
        """Name each stage in full: DVC takes a pattern that matches nothing to mean everything."""
        command = dvc_command("repro", *arguments)
        sys.stdout.flush()
        if subprocess.run(command, cwd=self.folder, env=stage_environment()).returncode:
            raise InputError(f"`dvc repro {' '.join(arguments)}` failed. The reason is above.")

    def validate(self) -> None:
        """If any stamp would change. DVC sees neither the data folder nor an installed package."""
        check_setup(self.folder)
        if watching_stamps(self.params) != saved_stamps(self.folder):
            self.repro("--quiet", "--force", "--single-item", "validate")


def find_studies(names: Sequence[str], project: Path) -> dict[str, Pipeline]:
    """Each study's pipeline. A second pipeline is read only if the first lacks one of them."""
    homes: dict[str, Pipeline] = {}
    for folder in pipeline_folders(project):
        pipeline = Pipeline.at(folder)
        homes = dict.fromkeys(pipeline.params.studies, pipeline) | homes
        if homes.keys() >= set(names):
            return {name: homes[name] for name in names}
    unknown = next(name for name in names if name not in homes)
    raise InputError(
        f"there is no study '{unknown}': did you mean '{nearest(unknown, homes)}'? "
        f"The studies are {', '.join(homes)}."
    )


class Dag:
    """Stages are named as DVC names them from the project's root, such as `gan@phantom`."""

    def __init__(self, root: Path, folders: Iterable[Path]) -> None:
        """Of the pipelines in these folders alone: another's lock file takes seconds to read."""
        from dvc.repo import Repo
        from dvc.repo.graph import build_graph

        self.root = root
        with _quietly():
            self._repo = Repo(str(root), _wait_for_lock=True)
            with self._repo.lock:
                files = [str(folder.resolve() / "dvc.yaml") for folder in folders]
                graph = build_graph([s for file in files for s in self._repo.stage.load_all(file)])
        names = {stage: address(Path(stage.path).parent, stage.name, root) for stage in graph}
        self._stages = {name: stage for stage, name in names.items()}
        self._parents = {names[s]: sorted(names[p] for p in graph.successors(s)) for s in graph}

    def parents(self, stage: str) -> list[str]:
        return self._parents[stage]

    def upstream(self, targets: Iterable[str]) -> list[str]:
        """The targets and all that they need, each stage after its parents."""
        found: dict[str, None] = {}

        def visit(stages: Iterable[str]) -> None:
            for stage in stages:
                if stage not in found:
                    visit(self.parents(stage))
                    found[stage] = None

        visit(targets)
        return list(found)

    def is_stale(self, stage: str) -> bool:
        """As `dvc status` would say now, of a stage that has not run since the DAG was read."""
        with _quietly(), self._repo.lock:
            reasons = self._stages[stage].status().values()
        # `Pipeline.validate` has already looked at what `validate` always runs for.
        return any(reason != "always changed" for found in reasons for reason in found)

    def folder(self, stage: str) -> Path:
        return Path(self._stages[stage].wdir)


def address(folder: Path, stage: str, root: Path) -> str:
    inside = folder.resolve().relative_to(root)
    return f"{inside / 'dvc.yaml'}:{stage}" if inside.parts else stage


def kind_of(stage: str) -> str:
    """Such as `gan`, for `stages/paper/dvc.yaml:gan@eyepacs`."""
    return stage.rpartition(":")[2].partition("@")[0]


@contextmanager
def _quietly() -> Iterator[None]:
    """DVC's progress bars would break up the live status, and its errors need no traceback."""
    from dvc.exceptions import DvcException

    try:
        with redirect_stderr(io.StringIO()):
            yield
    except DvcException as error:
        raise InputError(f"DVC cannot read the pipeline: {error}") from None
