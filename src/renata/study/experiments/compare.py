"""The params and results of DVC experiments, git revisions and the workspace, read from git."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from dvc.api import exp_show
from dvc.exceptions import DvcException

from renata.errors import InputError, nearest
from renata.phrases import listed
from renata.study.fingerprint import digest
from renata.study.git import git
from renata.study.listing import recorded_params
from renata.study.params import Params, parse
from renata.study.reading import OWN_METHODS, pipeline_folders, read_params
from renata.study.record import RECORD, changes_since, dotted, made_with, of_figures, shown
from renata.study.reports.build import study_folders
from renata.study.reports.comparison import ALPHAS, Comparison, Outcome
from renata.study.reports.context import FILE
from renata.study.reports.spec import Report
from renata.study.reports.study import StudyResults
from renata.study.results.aggregates import figure_lines

WORKSPACE, HEAD = "workspace", "HEAD"


def compare(
    names: Sequence[str],
    studies: Sequence[str] = (),
    metrics: Sequence[str] = (),
    notes: Sequence[str] = (),
    project: Path = Path(),
) -> Comparison:
    """Of the studies of all of the project's pipelines. One name is compared with the workspace."""
    root = (project / (read_params(project / "params.yaml").get("root") or ".")).resolve()
    names = [*dict.fromkeys(names)]
    try:
        commits, unfinished = ({n: commit_of(root, n) for n in names}, []) if names else _of_head()
    except DvcException as error:
        raise InputError(str(error)) from None
    if len(names) < 2:
        commits[WORKSPACE] = WORKSPACE
    experiments = {}
    with TemporaryDirectory() as scratch:
        for number, (name, commit) in enumerate(commits.items()):
            top = root if commit == WORKSPACE else Path(scratch, str(number))
            if commit != WORKSPACE:
                _extract(root, commit, studies, top)
            experiments[name] = _outcomes(top, studies)
        for study in (s for s in studies if not any(s in found for found in experiments.values())):
            hint = nearest(study, (folder.name for folder in study_folders(root / "reports")))
            advice = f": did you mean '{hint}'?" if hint else ""
            raise InputError(f"no study '{study}' has results{advice}")
        return Comparison(experiments, bool(studies), metrics, [*unfinished, *notes])


def _of_head() -> tuple[dict[str, str], list[str]]:
    """HEAD and its finished experiments, oldest first, and a note on the others."""
    commits, unfinished = {HEAD: commit_of(Path(), HEAD)}, []
    for row in reversed([row for row in exp_show() if row["typ"] != "baseline"]):
        name, state = row["Experiment"] or row["rev"], row.get("State") or "Success"
        if state == "Success":
            commits[name] = row["rev"]
        else:
            unfinished.append(f"{name} ({state.lower()})")
    return commits, [f"Not finished: {listed(unfinished)}."] if unfinished else []


def commit_of(here: Path, name: str) -> str:
    """An experiment of HEAD, a git revision, or an experiment of another commit, in that order."""
    if name == WORKSPACE:
        return WORKSPACE
    head = git(here, "rev-parse", HEAD).strip()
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


def _extract(root: Path, commit: str, studies: Sequence[str], target: Path) -> None:
    """Only what a comparison reads. A revision may have none of it."""
    patterns = ["params.yaml", "dvc.yaml", f"{OWN_METHODS}/*.py"]
    for study in studies or "*":
        patterns += [f"reports/{study}/context/{name}" for name in (FILE, RECORD)]
        patterns += [f"reports/{study}/aggregates/{name}" for name in ("*", "*/*")]
    files = git(root, "ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1]
    if wanted := [file for file in files if any(map(Path(file).match, patterns))]:
        archive = target.with_suffix(".zip")
        git(root, "archive", "-0", f"--output={archive}", commit, "--", *wanted)
        with ZipFile(archive) as opened:
            opened.extractall(target)


def _outcomes(top: Path, studies: Sequence[str]) -> dict[str, Outcome]:
    homes: dict[str, Params | None] = {}
    for file in filter(Path.is_file, (f / "params.yaml" for f in pipeline_folders(top))):
        params = None
        with suppress(InputError):  # results can be read whatever has become of their params
            params = parse(file)
        homes = dict.fromkeys(read_params(file).get("studies") or {}, params) | homes
    folders = (f for f in study_folders(top / "reports") if f.name in (studies or homes))
    return {f.name: _outcome(f, homes[f.name]) for f in folders if f.name in homes}


def _outcome(folder: Path, params: Params | None) -> Outcome:
    study, report = folder.name, params.report if params else Report()
    made = made_with(folder)
    now = recorded_params(params, study) if params else made or {}
    changed = changes_since(folder, now) or ()
    values = (made or of_figures(now, study)) | {ALPHAS: report.alphas}
    # A record leaves out a value that is the default, which a sweep may well pass through.
    spelt = {} if changed or not params else read_params(params.folder / "params.yaml")
    return Outcome(
        partial(StudyResults.load, folder, report.alphas, report.about(study)),
        changed,
        {key: shown(value) for key, value in values.items()},
        {key: shown(value) for key, value in dotted(spelt)},
        digest(figure_lines(folder / "aggregates"), (folder / "context" / FILE).read_bytes()),
    )
