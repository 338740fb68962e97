"""Whether the sections of params.yaml, each valid alone, fit together."""

import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from renata.errors import InputError, nearest
from renata.generative.stylegan.spec import check_size
from renata.reporting.spec import FINDINGS
from renata.training.runs import method_names

if TYPE_CHECKING:
    from renata.pipeline.params import Params

# Names become folders and DVC stages. A dot breaks `dvc exp run -S`, and DVC skips a number.
NAME = re.compile(r"[^\W\d_][\w-]*")
Fault = tuple[str, str]  # the dotted key, and what is wrong there


def reference_faults(params: "Params") -> Iterator[str]:
    """The later checks follow references, so they wait until every reference leads somewhere."""
    faults = [*_bad_names(params), *_unknown_names(params)] or [
        *_study_faults(params),
        *_augment_faults(params),
        *_run_faults(params),
    ]
    yield from (f"params.yaml, {where}: {message}" for where, message in faults)
    if not faults:
        yield from _unworkable(params)


def _bad_names(params: "Params") -> Iterator[Fault]:
    for section in ("datasets", "user_data", "studies", "runs"):
        for name in getattr(params, section):
            if not NAME.fullmatch(name):
                yield f"{section}.{name}", "a name is a letter, then letters, digits, _ or -"
    for name in sorted(params.datasets.keys() & params.user_data.keys()):
        yield f"user_data.{name}", "`datasets` has this name too: rename one"
    if FINDINGS in params.studies:
        yield f"studies.{FINDINGS}", "reports use this name for a page of their own: choose another"


def _unknown_names(params: "Params") -> Iterator[Fault]:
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


def _study_faults(params: "Params") -> Iterator[Fault]:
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


def _augment_faults(params: "Params") -> Iterator[Fault]:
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


def _run_faults(params: "Params") -> Iterator[Fault]:
    for key, run in params.runs.items():
        where, name = f"runs.{key}", key.removeprefix(f"{run.study}-")
        if name in (key, ""):
            yield where, f"a run's key is <study>-<name>, so this one starts with '{run.study}-'"
        if name == "constant":
            yield where, "reports use the name 'constant' for their reference: choose another"
        if run.data == "augmented" and run.study not in params.augment:
            yield where, f"`data: augmented` needs an entry for '{run.study}' under `augment`"


def _unworkable(params: "Params") -> Iterator[str]:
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
