"""All of params.yaml, checked before any work starts: each section, then how they fit together."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import PositiveFloat

from renata.datasets.reader import Reader, load_reader
from renata.datasets.user_spec import UserData
from renata.errors import InputError
from renata.evaluation.selection import Selection
from renata.generative.editing.spec import Augment
from renata.generative.stylegan.spec import Gan
from renata.ita.spec import Ita
from renata.partition.spec import Study
from renata.pipeline.references import reference_faults
from renata.reporting.spec import Report
from renata.spec import Spec, read_params
from renata.training.recipe import Recipe
from renata.training.runs import Run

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
