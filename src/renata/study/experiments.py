"""The params and results of DVC experiments, git revisions and the workspace, read from git."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

from dvc.api import exp_show
from dvc.exceptions import DvcException
from dvc.utils.serialize import load_yaml

from renata.errors import InputError, nearest
from renata.phrases import listed
from renata.reporting.comparison import Experiment, comparison
from renata.reporting.context import FILE
from renata.study.init import git
from renata.study.reading import read_params

WORKSPACE, HEAD = "workspace", "HEAD"
RESULTS = ("aggregates/study.json", f"context/{FILE}")
# In dvc.lock, those from a study's rows to its figures.
STAGES = ("partition", "fit", "train", "fit_augmented", "forecast", "evaluate", "tables")


def compare(names: Sequence[str], studies: Sequence[str]) -> str:
    """For the pipeline in the working directory. One name is compared with the workspace."""
    root = Path(read_params().get("root") or ".").resolve()
    pipeline = Path.cwd().resolve().relative_to(root)
    names = [*dict.fromkeys(names)]
    try:
        commits, notes = ({n: _commit_of(n) for n in names}, []) if names else _of_head()
        if len(names) < 2:
            commits[WORKSPACE] = WORKSPACE
        with TemporaryDirectory() as scratch:
            experiments = []
            for number, (name, commit) in enumerate(commits.items()):
                top = root if commit == WORKSPACE else Path(scratch, str(number))
                if commit != WORKSPACE:
                    _extract(root, commit, pipeline, top)
                experiments.append(_Checkout(top, top / pipeline).experiment(name))
            return comparison(experiments, studies, notes)
    except DvcException as error:
        raise InputError(str(error)) from None


def _of_head() -> tuple[dict[str, str], list[str]]:
    """HEAD and its finished experiments, oldest first, and a note on the others."""
    commits, unfinished = {HEAD: _commit_of(HEAD)}, []
    for row in reversed([row for row in exp_show() if row["typ"] != "baseline"]):
        name, state = row["Experiment"] or row["rev"], row.get("State") or "Success"
        if state == "Success":
            commits[name] = row["rev"]
        else:
            unfinished.append(f"{name} ({state.lower()})")
    return commits, [f"Not finished: {listed(unfinished)}."] if unfinished else []


def _commit_of(name: str) -> str:
    """An experiment of HEAD, a git revision, or an experiment of another commit, in that order."""
    if name == WORKSPACE:
        return WORKSPACE
    here, head = Path(), git(Path(), "rev-parse", HEAD).strip()
    # DVC keeps an experiment at refs/exps/<its commit, as 2 digits/the rest>/<name>.
    refs = git(here, "for-each-ref", "--format=%(refname)", "refs/exps/??/*/*").split()
    own = [ref for ref in refs if ref.rpartition("/")[2] == name]
    if (ref := f"refs/exps/{head[:2]}/{head[2:]}/{name}") in own:
        return ref
    try:
        return git(here, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").strip()
    except InputError:
        if len(own) == 1:
            return own[0]
    if own:
        raise InputError(
            f"several commits have an experiment '{name}'. Give its hash, from `dvc exp list -A`"
        )
    hint = nearest(name, [WORKSPACE, HEAD, *(ref.rpartition("/")[2] for ref in refs)])
    raise InputError(
        f"there is no finished experiment or revision '{name}': did you mean '{hint}'?"
    )


def _extract(root: Path, commit: str, pipeline: Path, target: Path) -> None:
    """Only what a comparison reads. A revision may have none of it."""
    wanted = [(pipeline / name).as_posix() for name in ("params.yaml", "dvc.lock")]
    files = git(root, "ls-tree", "-r", "-z", "--name-only", commit, "--", "reports", *wanted)
    for file in files.split("\0"):
        if Path(file).match(f"reports/*/context/{FILE}"):
            wanted.append(file)
        elif Path(file).match("reports/*/aggregates/study.json"):
            wanted.append(Path(file).parent.as_posix())
    if present := [path for path in wanted if path in files]:
        archive = target.with_suffix(".zip")
        git(root, "archive", "-0", f"--output={archive}", commit, "--", *present)
        with ZipFile(archive) as opened:
            opened.extractall(target)


@dataclass(frozen=True)
class _Checkout:
    top: Path  # holds reports/
    pipeline: Path  # holds params.yaml and dvc.lock

    @cached_property
    def params(self) -> dict[str, Any]:
        """As DVC reads them, so that they equal those in its lock file."""
        return self._loaded("params.yaml")

    @cached_property
    def stages(self) -> dict[str, Any]:
        return self._loaded("dvc.lock").get("stages", {})

    def experiment(self, name: str) -> Experiment:
        folders = {str(s): self.top / "reports" / str(s) for s in self.params.get("studies") or {}}
        reports = {
            study: folder
            for study, folder in folders.items()
            if all((folder / file).is_file() for file in RESULTS)
        }
        is_edited = name == WORKSPACE and self._is_edited()
        behind = {study for study in reports if is_edited or self._is_behind(study)}
        return Experiment(name, dict(_flattened(self.params)), reports, behind)

    def _is_edited(self) -> bool:
        """Since the pipeline last ran. An experiment's own params have always been validated."""
        deps = self.stages.get("validate", {}).get("deps", [])
        now = hashlib.md5((self.pipeline / "params.yaml").read_bytes(), usedforsecurity=False)
        return any(dep["path"] == "params.yaml" and dep["md5"] != now.hexdigest() for dep in deps)

    def _is_behind(self, study: str) -> bool:
        """Whether one of its stages last ran on other params, or on another's earlier output."""
        runs = self.params.get("runs") or {}
        keys = [study, *(key for key, run in runs.items() if (run or {}).get("study") == study)]
        stages = [self.stages.get(f"{stage}@{key}", {}) for stage in STAGES for key in keys]
        made = {out["path"]: out["md5"] for stage in stages for out in stage.get("outs", [])}
        for stage in stages:
            recorded = stage.get("params", {}).get("params.yaml", {})
            if any(self._param(dotted) != value for dotted, value in recorded.items()):
                return True
            if any(made.get(d["path"], d["md5"]) != d["md5"] for d in stage.get("deps", [])):
                return True
        return False

    def _param(self, dotted: str) -> Any:
        found: Any = self.params
        for key in dotted.split("."):
            found = (found or {}).get(key)
        return found

    def _loaded(self, name: str) -> dict[str, Any]:
        file = self.pipeline / name
        return load_yaml(file) if file.is_file() else {}


def _flattened(section: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """By the dotted keys that `dvc exp run -S` takes."""
    for key, value in section.items():
        if isinstance(value, dict) and value:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
