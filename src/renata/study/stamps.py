"""Stamps: for each stage, the settings that it will use and a digest of the code that it runs.

`validate` writes them. A stage depends on its stamp and its data, and reads no other setting.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from renata.datasets.archives import data_folder
from renata.errors import InputError
from renata.files import replacing
from renata.study.fingerprint import Code, listing_digest, sources_digest
from renata.study.params import Params, described_studies
from renata.study.paths import CHECKED, SOURCES_DIGEST

Stamp = dict[str, Any]
_NOT_FOR_PARTITION = {"preset", "methods", "seeds", "selection", "development", "paper_tables"}
_DECIMAL = re.compile(r"[-+]?(\d+\.\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?", re.IGNORECASE)


def stamps(params: Params) -> dict[str, Stamp]:
    """By their paths under data/checked, such as `gan/phantom`."""
    code = Code(params.folder)
    found = {}
    for stage, key, settings in _settings(params, code):
        modules = [f"stages.{stage}"]
        if stage in ("download", "prepare"):
            modules.append(f"renata.datasets.{params.datasets[key].reader}")
        found[Path(stage, key).as_posix()] = {"settings": settings, "code": code.digest(*modules)}
    return found


def _settings(params: Params, code: Code) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for name, reader in params.datasets.items():
        for stage in ("download", "prepare"):
            yield stage, name, {"dataset": _given(reader)}
    for name, data in params.user_data.items():
        yield "import_data", name, {"dataset": _given(data), "used": params.used_columns(name)}
    for name, ita in params.ita.items():
        yield "ita", name, {"ita": _given(ita)}
    for name, embed in params.embed.items():
        yield "embed", name, {"embed": _given(embed), "has_ita": embed.dataset in params.ita}
    for key, run in params.runs.items():
        if params.stage_of(key) == "train":
            yield "train", key, _training(params, run.study, [key], code)
    for name in params.studies:
        for stage, settings in _study_settings(params, name, code).items():
            yield stage, name, settings
    every_study = params.report.model_copy(update={"studies": described_studies(params.root)})
    yield "overview", "", {"report": _given(every_study)}


def _study_settings(params: Params, name: str, code: Code) -> dict[str, dict[str, Any]]:
    study, preset, runs = params.studies[name], params.preset_of(name), params.runs_of(name)
    rows, ita = _given(study, _NOT_FOR_PARTITION), params.ita.get(params.source_name(name))
    report = params.report.model_copy(update={"studies": {name: params.report.about(name)}})

    def fitted_by(stage: str) -> dict[str, Any]:
        return _training(params, name, [key for key in runs if params.stage_of(key) == stage], code)

    settings: dict[str, dict[str, Any]] = {
        "partition": {"study": rows, "sees_excluded": sees_excluded(params, name, code)},
        "fit": fitted_by("fit"),
        "forecast": {"recipe": _given(preset.train), "seeds": study.seeds},
        "evaluate": {
            "selection": _numbers(study.selection),
            "runs": {params.name_of(key): params.run_folder(key).as_posix() for key in runs},
        },
        "describe": {
            "study": _given(study, {"methods"}),
            "parts": {
                "has_ita": ita is not None,
                "is_augmented": name in params.augment,
                "is_built_in": params.source_name(name) in params.datasets,
            },
        },
    } | {stage: {"report": _given(report)} for stage in ("tables", "figures", "report")}
    if augment := params.augment.get(name):
        assert preset.gan
        borrowed = {"generator": str(augment.generator), "any_rows": augment.any_rows}
        recipe, reader = _given(preset.train), params.datasets.get(study.dataset)
        settings |= {
            "gan": borrowed if augment.generator else {"gan": _given(preset.gan)},
            "augment": {"augment": _given(augment), "recipe": recipe},
            "judge": {
                "study": rows,
                "ita": ita and _given(ita),
                "recipe": recipe,
                "features": [preset.gan.features, preset.gan.features_size],
                "is_phantom": bool(reader and reader.reader == "phantom"),
            },
            "fit_augmented": fitted_by("fit_augmented"),
        }
    return settings


def sees_excluded(params: Params, study: str, code: Code) -> bool:
    """Whether a run or a GAN's judge trains on a cell that the study excludes. Needs no torch."""
    methods = {run.method for run in params.runs_of(study).values()}
    return study in params.augment or any(code.declares(n, "sees_excluded") for n in methods)


def _training(params: Params, study: str, keys: list[str], code: Code) -> dict[str, Any]:
    runs = {
        params.name_of(key): {
            "run": _numbers(_given(params.runs[key])),
            "preset": params.preset_name(study),
            "recipe": _given(params.recipe_of(key)),
            "seeds": params.studies[study].seeds,
            "folder": params.run_folder(key).as_posix(),
            "code": code.digest(f"renata.methods.{params.runs[key].method}"),
        }
        for key in keys
    }
    return {"study": study, "runs": runs}


def _given(spec: BaseModel, left_out: set[str] | None = None) -> dict[str, Any]:
    """The defaults are part of the code."""
    return spec.model_dump(mode="json", exclude_defaults=True, exclude=left_out)


def _numbers(value: Any) -> Any:
    """Untyped values in one spelling, since `dvc exp run -S` writes `5e-4` back as `0.0005`."""
    if isinstance(value, dict):
        return {key: _numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_numbers(item) for item in value]
    return str(float(value)) if isinstance(value, str) and _DECIMAL.fullmatch(value) else value


def saved_stamps(folder: Path) -> dict[str, Stamp]:
    checked, found = folder / CHECKED, {}
    for file in checked.rglob("*"):
        with suppress(OSError, ValueError):  # a folder, or a file that is no stamp
            if isinstance(stamp := json.loads(file.read_bytes()), dict):
                found[file.relative_to(checked).as_posix()] = stamp
    return found


def watching_stamps(params: Params) -> dict[str, Stamp]:
    """The stamps, with a listing of the inputs that DVC doesn't see, so that a change reruns."""
    found, saved = stamps(params), saved_stamps(params.folder)
    for name, reader in params.datasets.items():
        listing = (
            listing_digest(data_folder(reader.reader, params.root)) if reader.sources() else ""
        )
        # Files that were deleted once they were prepared are not fetched again.
        earlier = saved.get(f"download/{name}", {}).get("files", "")
        found[f"download/{name}"]["files"] = listing or earlier
    for name, data in params.user_data.items():
        linked = listing_digest(params.folder / data.path, linked_only=True)
        found[f"import_data/{name}"]["files"] = linked
    for name, augment in params.augment.items():
        if augment.generator:
            found[f"gan/{name}"]["files"] = listing_digest(params.folder / augment.generator)
    return found


def write_stamps(params: Params, sources: str) -> None:
    """`sources` is the `sources_digest` from before the params were read."""
    found = watching_stamps(params)
    if sources_digest(params.folder) != sources:
        raise InputError("params.yaml or the code changed while this stage ran. Run it again.")
    with replacing(params.folder / CHECKED) as draft:
        for name, stamp in found.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(json.dumps(stamp, indent=1) + "\n", "utf-8")
        (draft / SOURCES_DIGEST.name).write_text(sources, "utf-8")


def overtaken(params: Params, stage: str, key: str) -> list[str]:
    """The stages upstream of one whose params or code have changed since `validate` ran."""
    saved, current = saved_stamps(params.folder), stamps(params)
    earlier = [name for name in _upstream(params, stage, key) if name in saved and name in current]
    return [name for name in earlier if saved[name] | current[name] != saved[name]]


def _upstream(params: Params, stage: str, key: str) -> list[str]:
    """In the order of dvc.yaml. It may name stages that these params don't give."""
    if stage == "overview":
        return []
    source = params.embed[key].dataset if stage == "embed" else key
    order = [f"{name}/{source}" for name in ("download", "prepare", "import_data", "ita")]
    if stage == "embed":
        return order
    if f"{stage}/{key}" not in order:
        study = params.runs[key].study if stage == "train" else key
        source, dataset = params.source_name(study), params.studies[study].dataset
        order = [*_upstream(params, "ita", source), f"ita/{source}", f"embed/{dataset}"]
        order += [f"partition/{study}"]
        if stage in ("fit", "forecast") or (stage == "train" and params.runs[key].data == "real"):
            return order
        order += [f"gan/{study}", f"augment/{study}"]
        if stage in ("judge", "train", "fit_augmented"):
            return order
        order += [f"train/{run}" for run in params.runs_of(study)]
        later = ("judge", "fit", "fit_augmented", "forecast", "evaluate", "describe", "tables")
        order += [f"{name}/{study}" for name in (*later, "figures", "report")]
    return order[: order.index(f"{stage}/{key}")]
