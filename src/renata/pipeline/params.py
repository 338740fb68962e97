"""All of params.yaml, checked before any work starts: each section, then how they fit together."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import PositiveFloat

from renata.datasets.own import UserData
from renata.datasets.reader import Reader, load_reader
from renata.errors import InputError, nearest
from renata.evaluation.selection import Selection
from renata.experiment.runs import Run, method_names
from renata.generative.editing.spec import Augment
from renata.generative.stylegan.spec import Gan, check_size
from renata.ita.spec import Ita
from renata.partition.study import Study
from renata.pipeline.reading import read_params
from renata.reporting.spec import FINDINGS, Report
from renata.spec import Spec
from renata.training.recipe import Recipe

Entry = TypeVar("Entry")


class Preset(Spec):
    train: Recipe
    gan: Gan | None = None


class Runner(Spec):
    quick: list[str] = []  # what plain ./run builds; empty means every study
    minutes: dict[str, PositiveFloat] = {}  # only for the estimate


class _Sections(Spec):
    """DVC needs each of the sections that it loops over, even if that is empty."""

    root: Path
    report: Report
    datasets: dict[str, Any]
    user_data: dict[str, Any]
    ita: dict[str, Any]
    studies: dict[str, Any]
    augment: dict[str, Any]
    runs: dict[str, Any]
    presets: dict[str, Any]
    runner: Runner = Runner()


@dataclass(frozen=True)
class Params:
    root: Path
    report: Report
    runner: Runner
    datasets: dict[str, Reader]
    user_data: dict[str, UserData]
    ita: dict[str, Ita]
    studies: dict[str, Study]
    augment: dict[str, Augment]
    runs: dict[str, Run]
    presets: dict[str, Preset]

    def dataset_of(self, study: str) -> Reader | UserData:
        name = self.studies[study].dataset
        return self.datasets.get(name) or self.user_data[name]

    def preset_of(self, study: str) -> Preset:
        return self.presets[self.studies[study].preset]

    def runs_of(self, study: str) -> dict[str, Run]:
        return {key: run for key, run in self.runs.items() if run.study == study}

    def recipe_of(self, key: str) -> Recipe:
        run = self.runs[key]
        return run.recipe(self.preset_of(run.study).train.model_dump(), f"runs.{key}")


def load(path: Path = Path("params.yaml")) -> Params:
    """Raises one InputError that lists every fault found."""
    values = read_params(path)
    _refuse(list(_repeated_keys(yaml.compose(path.read_bytes(), yaml.BaseLoader))))
    sections = _Sections.parse(values, "")
    faults: list[str] = []
    parsed = partial(_parse_entries, sections, faults)
    params = Params(
        root=sections.root,
        report=sections.report,
        runner=sections.runner,
        datasets=parsed("datasets", load_reader),
        user_data=parsed("user_data", UserData.parse),
        ita=parsed("ita", Ita.parse),
        studies=parsed("studies", _parse_study),
        augment=parsed("augment", Augment.parse),
        runs=parsed("runs", Run.parse),
        presets=parsed("presets", Preset.parse),
    )
    _refuse(faults)
    _refuse(list(reference_faults(params)))
    return params


def _parse_entries(
    sections: _Sections, faults: list[str], section: str, parse: Callable[[Any, str], Entry]
) -> dict[str, Entry]:
    entries: Mapping[str, Any] = getattr(sections, section)
    parsed = {}
    for key, values in entries.items():
        try:
            parsed[key] = parse(values, f"{section}.{key}")
        except InputError as error:
            faults.append(str(error))
    return parsed


def _parse_study(values: Any, where: str) -> Study:
    study = Study.parse(values, where)
    Selection.parse(study.selection, f"{where}.selection")
    return study


def _repeated_keys(node: yaml.Node | None) -> Iterator[str]:
    """PyYAML would keep the last of them without a word."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _repeated_keys(item)
    elif isinstance(node, yaml.MappingNode):
        lines: dict[str, int] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if key.value in lines:
                first = lines[key.value]
                yield f"params.yaml, line {line}: '{key.value}' is already on line {first}"
            lines[key.value] = line
            yield from _repeated_keys(value)


def _refuse(faults: list[str]) -> None:
    if faults:
        raise InputError("\n".join(faults))


# Names become folders and DVC stages. A dot breaks `dvc exp run -S`, and DVC skips a number.
NAME = re.compile(r"[^\W\d_][\w-]*")
Fault = tuple[str, str]  # the dotted key, and what is wrong there


def reference_faults(params: Params) -> Iterator[str]:
    """The later checks follow references, so they wait until every reference leads somewhere."""
    faults = [*_bad_names(params), *_unknown_names(params)] or [
        *_study_faults(params),
        *_augment_faults(params),
        *_run_faults(params),
    ]
    yield from (f"params.yaml, {where}: {message}" for where, message in faults)
    if not faults:
        yield from _unworkable(params)


def _bad_names(params: Params) -> Iterator[Fault]:
    for section in ("datasets", "user_data", "studies", "runs"):
        for name in getattr(params, section):
            if not NAME.fullmatch(name):
                yield f"{section}.{name}", "a name is a letter, then letters, digits, _ or -"
    for name in sorted(params.datasets.keys() & params.user_data.keys()):
        yield f"user_data.{name}", "`datasets` has this name too: rename one"
    if FINDINGS in params.studies:
        yield f"studies.{FINDINGS}", "reports use this name for a page of their own: choose another"


def _unknown_names(params: Params) -> Iterator[Fault]:
    datasets = [*params.datasets, *params.user_data]
    for name in params.ita:
        yield from _unknown("ita", "data set", name, datasets)
    for name, study in params.studies.items():
        yield from _unknown(f"studies.{name}.dataset", "data set", study.dataset, datasets)
        yield from _unknown(f"studies.{name}.preset", "preset", study.preset, params.presets)
    for name in params.augment:
        yield from _unknown("augment", "study", name, params.studies)
    for name in params.runner.quick:
        yield from _unknown("runner.quick", "study", name, params.studies)
    for key, run in params.runs.items():
        yield from _unknown(f"runs.{key}.study", "study", run.study, params.studies)
        yield from _unknown(f"runs.{key}.method", "method", run.method, method_names())


def _unknown(where: str, what: str, name: str, known: Collection[str]) -> Iterator[Fault]:
    if name not in known:
        advice = f"did you mean '{nearest(name, known)}'?" if known else "add it"
        yield where, f"there is no {what} '{name}': {advice}"


def _study_faults(params: Params) -> Iterator[Fault]:
    for name in params.ita:
        if (params.datasets | params.user_data)[name].kind != "images":
            yield f"ita.{name}", "a table has no images to measure: remove this entry"
    for name, study in params.studies.items():
        where = f"studies.{name}"
        if any(attribute.ita for attribute in study.attributes) and study.dataset not in params.ita:
            yield where, f"it reads ITA: add `{study.dataset}: {{kind: ...}}` under `ita`"
        if f"{name}-baseline" not in params.runs:
            line = f"{name}-baseline: {{study: {name}, data: real, method: baseline}}"
            yield where, f"it has no baseline to compare with: add `{line}` under `runs`"


def _augment_faults(params: Params) -> Iterator[Fault]:
    for name in params.augment:
        study, where = params.studies[name], f"augment.{name}"
        if params.dataset_of(name).kind != "images":
            yield where, "only images can be generated: remove this entry"
        elif params.preset_of(name).gan is None:
            yield where, f"it needs a GAN: add `gan: {{}}` to presets.{study.preset}"
        if not study.exclude:
            yield where, f"there is no cell to fill: remove this, or set studies.{name}.exclude"
        if study.split.splits > 1:
            yield where, f"one GAN can't serve several splits: set studies.{name}.split.splits to 1"


def _run_faults(params: Params) -> Iterator[Fault]:
    for key, run in params.runs.items():
        where, name = f"runs.{key}", key.removeprefix(f"{run.study}-")
        if name in (key, ""):
            yield where, f"a run's key is <study>-<name>, so this one starts with '{run.study}-'"
        if name == "constant":
            yield where, "reports use the name 'constant' for their reference: choose another"
        if run.data == "augmented" and run.study not in params.augment:
            yield where, f"`data: augmented` needs an entry for '{run.study}' under `augment`"


def _unworkable(params: Params) -> Iterator[str]:
    """What the methods and the GAN themselves refuse."""
    for key, run in params.runs.items():
        try:
            kind = params.dataset_of(run.study).kind
            run.check(params.studies[run.study], params.recipe_of(key), kind, f"runs.{key}")
        except InputError as error:
            yield str(error)
    for name, augment in params.augment.items():
        try:
            size = params.dataset_of(name).model_dump()["size"]
            check_size(size, params.studies[name].dataset)
            augment.edited_scales(size)
        except InputError as error:
            yield f"params.yaml, augment.{name}: {error}"
