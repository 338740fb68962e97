"""A pipeline's folders against its params: what a renamed study left, and what is yet to come."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from dvc.utils.serialize import load_yaml, modify_yaml

from renata.study.fingerprint import stage_names
from renata.study.listing import listed_studies
from renata.study.params import Params
from renata.study.paths import (
    CHECKPOINTS,
    GAN_ROWS,
    LOGS,
    METRICS,
    headline_file,
    pdf_folder,
    plot_file,
    prepared_folder,
    source_file,
    study_folder,
)
from renata.study.stamps import stamps


def leftovers(params: Params) -> list[Path]:
    """The outputs of studies, runs and data sets that params no longer name."""
    found = [path for path in _unnamed(params) if path.exists()]
    # A renamed study may go on using its old GAN.
    needed = [(params.folder / path).resolve() for path in params.own_files().values()]
    return [p for p in found if not any(n.is_relative_to(p.resolve()) for n in needed)]


def _unnamed(params: Params) -> Iterator[Path]:
    here, reports, elsewhere = params.folder, params.root / "reports", listed_studies(params)
    reported = {path.parent.name for path in reports.glob("*/aggregates")}
    yield from (reports / name for name in sorted(reported - elsewhere.keys()))
    built = {path.name for path in (here / study_folder("")).glob("*/")}
    for name in sorted((built | reported) - params.studies.keys()):
        yield from (here / study_folder(name), here / CHECKPOINTS / name, here / METRICS / name)
        yield from (here / plot_file(kind, name) for kind in ("runs", "curves"))
        yield here / pdf_folder(name)
        yield from (here / headline_file(name), *(here / LOGS).glob(f"*@{name}.log"))
    datasets = {*params.datasets, *params.user_data, *params.embed}
    for folder in sorted((here / "data/datasets").glob("*/")):
        if folder.name not in datasets:
            yield from (folder, here / source_file(folder.name))
    for name in params.studies:
        lines = sorted((here / study_folder(name) / "runs").glob(f"{name}-*"))
        yield from (path for path in lines if path.name not in params.runs.keys() - params.fitted)


def unnamed_stages(params: Params) -> list[str]:
    """Their entries stay in dvc.lock, since DVC removes none."""
    lock = params.folder / "dvc.lock"
    locked = load_yaml(lock).get("stages", {}) if lock.is_file() else {}
    named = {path.replace("/", "@") for path in stamps(params)}
    ours = (name for name in locked if "@" in name and name.partition("@")[0] in stage_names())
    return [name for name in ours if name not in named]


def clean(params: Params) -> Iterator[str]:
    """Remove both, and name each as it goes."""
    for path in leftovers(params):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        yield os.path.relpath(path)
    if stages := unnamed_stages(params):
        with modify_yaml(lock := params.folder / "dvc.lock") as locked:
            for name in stages:
                del locked["stages"][name]
        yield f"{len(stages)} entries of {os.path.relpath(lock)}"


def make_room(params: Params) -> None:
    """An empty folder for each input that is yet to be built, or `dvc repro --dry` would fail."""
    inputs = [headline_file("").parent, *map(source_file, params.datasets)]
    inputs += map(prepared_folder, [*params.datasets, *params.user_data, *params.embed])
    for name in params.studies:
        parts = ["real", "runs", "forecast"]
        if name in params.augment:
            parts += [str(Path(GAN_ROWS).parent), "gan", "augmented", "edits"]
            parts += ["grafted", "reversed", "grafts"]
        inputs += [study_folder(name) / part for part in parts]
        report = params.root.resolve() / "reports" / name
        inputs += [report / part for part in ("aggregates", "context", "tables", "figures")]
    for path in (params.folder / path for path in inputs):
        if not path.exists():
            path.mkdir(parents=True, exist_ok=True)
