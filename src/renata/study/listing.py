"""The studies of all of a project's pipelines, each with the params that its results rest on."""

from collections.abc import Iterator
from typing import Any

from renata.errors import InputError
from renata.study.params import Params, parse
from renata.study.reading import pipeline_folders
from renata.study.record import Values, dotted, given, numbers


def listed_studies(params: Params) -> dict[str, dict[str, Any]]:
    """Those of all of the project's pipelines, with what their reports take from params."""
    found: dict[str, dict[str, Any]] = {}
    for each in project_params(params):
        for name in each.studies.keys() - found.keys():
            found[name] = {
                "about": each.report.about(name).model_dump(),
                "alphas": each.report.alphas,
                "params": recorded_params(each, name),
            }
    return dict(sorted(found.items()))


def project_params(params: Params) -> Iterator[Params]:
    """These, and those of the pipelines that share their reports. The root's come first."""
    for folder in pipeline_folders(params.root):
        if folder.resolve() == params.folder.resolve():
            yield params
        elif (file := folder / "params.yaml").is_file():
            try:
                yield parse(file)
            except InputError as error:
                raise InputError(f"in {folder.resolve()}:\n{error}") from None


def sections(params: Params, study: str) -> dict[str, Values]:
    """Each part of params.yaml that the study's results depend on, without its defaults."""
    spec, source = params.studies[study], params.source_name(study)
    preset, augment = params.preset_of(study), params.augment.get(study)
    found = {f"studies.{study}": given(spec, {"methods"}) | {"selection": numbers(spec.selection)}}
    if len(spec.protected) == 1:
        found[f"studies.{study}"]["protected"] = given(spec.protected[0])
    for key, run in params.runs_of(study).items():
        found[params.place_of(key)] = numbers(given(run, {"study"}))
    found[f"presets.{params.preset_name(study)}.train"] = given(preset.train)
    if augment and preset.gan:
        found[f"presets.{params.preset_name(study)}.gan"] = given(preset.gan)
        found[f"augment.{study}"] = {"change": augment.change} | given(augment)
        if augment.generator:
            found[f"augment.{study}"]["generator"] = augment.generator.as_posix()
    entries = {"datasets": source, "user_data": source, "ita": source, "embed": spec.dataset}
    for section, name in entries.items():
        if entry := getattr(params, section).get(name):
            found[f"{section}.{name}"] = given(entry)
    return found


def recorded_params(params: Params, study: str) -> Values:
    return dict(dotted(sections(params, study)))
