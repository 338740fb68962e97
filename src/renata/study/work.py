"""The stages that train: their checkpoints, and the runs that need no second training."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from renata.files import write_whole
from renata.partition.store import Partition, load_synthetic
from renata.study.fingerprint import digest
from renata.study.paths import CHECKPOINTS, load_partition, partitioned_study, study_folder
from renata.study.stage import Stage

RECEIPT = "receipt"  # in a fitted run's folder: what it was made from, and what it then held


def training_partition(stage: Stage, study: str) -> Partition:
    partition = load_partition(study)
    stage.refuse_unworkable(study, partition.facts.cells.classes)
    return partition


def data_digest(partition: Partition, more: Iterable[np.ndarray] = ()) -> str:
    # The facts hold a digest of the data set's rows and pixels.
    facts = (partition.facts.model_dump_json(), partition.dataset.facts().model_dump_json())
    rows = partition.rows.to_csv().encode()
    buffers = [rows, *(np.ascontiguousarray(array).data for array in more)]
    return digest(facts, [hashlib.sha256(buffer).hexdigest() for buffer in buffers])


def checkpoint_folder(stage: Stage, name: str, *inputs: object) -> Path:
    """Keyed by the stage's code and these inputs, so that only the same work finds a checkpoint."""
    import torch

    from renata.training.device import best_device

    key = digest(stage.code, inputs, str(torch.__version__), best_device().type)
    folder = CHECKPOINTS / f"{name}-{key}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def work_folder(stage: Stage, name: str, *inputs: object) -> Iterator[Path]:
    """A checkpoint folder that stays if the stage fails or is killed, and goes once it is done."""
    yield (folder := checkpoint_folder(stage, name, *inputs))
    stage.refuse_edits()
    shutil.rmtree(folder)


def train_runs(stage: Stage, reuse: bool = False) -> None:
    """Train the runs of the stage's stamp. With `reuse`, not those whose folders are current."""
    study, runs = stage.settings["study"], stage.settings["runs"]
    if not runs:
        return
    partition, synthetic, added = training_partition(stage, study), None, []
    if any(entry["run"]["data"] == "augmented" for entry in runs.values()):
        synthetic = load_synthetic(study_folder(study) / "augmented")
        added = [synthetic[0].to_numpy(), synthetic[1]]
    data = data_digest(partition, added)

    def receipt(entry: dict[str, Any]) -> str:
        return digest(stage.code, entry, data, _contents(Path(entry["folder"])))

    def is_current(entry: dict[str, Any]) -> bool:
        saved = Path(entry["folder"], RECEIPT)
        return saved.is_file() and saved.read_text("utf-8") == receipt(entry)

    stale = {name: entry for name, entry in runs.items() if not (reuse and is_current(entry))}
    if reuse:
        kept = len(runs) - len(stale)
        print(f"Fitting {', '.join(stale) or 'nothing'}; {kept} of {len(runs)} runs are current")
    if stale:
        _train(stage, stale, partition, synthetic, data)
    if reuse:
        for entry in stale.values():
            write_whole(Path(entry["folder"], RECEIPT), receipt(entry))


def fit_study(stage: Stage) -> None:
    """DVC leaves this stage's output in place, so what params no longer list is removed here."""
    folder = study_folder(stage.key) / "runs" / stage.name
    folder.mkdir(parents=True, exist_ok=True)
    listed = {Path(entry["folder"]) for entry in stage.settings["runs"].values()}
    for path in set(folder.iterdir()) - listed:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    train_runs(stage, reuse=True)


def _train(
    stage: Stage, runs: dict[str, Any], partition: Partition, synthetic: Any, data: str
) -> None:
    # Imported here, since a stage with nothing to train needs no torch.
    from renata.experiment.runs import Run
    from renata.experiment.sweep import Sweep, train_sweeps
    from renata.training.device import claim_process
    from renata.training.recipe import Recipe

    stage.name_device(stage.settings["study"])
    claim_process(threads=1)  # each model then borrows its recipe's
    with ExitStack() as stack:
        sweeps = []
        for name, entry in runs.items():
            run, folder = Run.model_validate(entry["run"]), Path(entry["folder"])
            shutil.rmtree(folder, ignore_errors=True)
            sweep = Sweep(
                name=name,
                run=run,
                preset=entry["preset"],
                recipe=Recipe.model_validate(entry["recipe"]),
                seeds=entry["seeds"],
                partition=partition,
                synthetic=synthetic,
                folder=folder,
                study=partitioned_study(run.study),
                work=stack.enter_context(work_folder(stage, f"{run.study}/{name}", entry, data)),
            )
            sweeps.append(sweep)
        train_sweeps(sweeps)


def _contents(folder: Path) -> list[tuple[str, str]]:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != RECEIPT)
    return [
        (file.relative_to(folder).as_posix(), hashlib.sha256(file.read_bytes()).hexdigest())
        for file in files
    ]
