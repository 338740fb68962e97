"""A table or a folder of pictures as a data set in memory, read with no params to describe it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from renata.api.files import picture_files
from renata.datasets.csv_cells import COMPRESSED
from renata.datasets.own import (
    UserData,
    describe_inputs,
    picture_contents,
    read_user_data,
    table_contents,
)
from renata.datasets.store import Dataset, InMemory
from renata.datasets.tables import (
    OTHER_PROGRAMS,
    PARQUET,
    STATA,
    WORKBOOKS,
    TableOptions,
    UserTable,
    read_table,
)
from renata.datasets.writer import in_memory, summary, write_dataset
from renata.errors import InputError
from renata.ita.faces import landmarks_of
from renata.ita.measure import measure_images
from renata.ita.spec import Ita
from renata.partition.split import build_partition
from renata.partition.study import Study
from renata.training.backbones import Embedder

Say = Callable[[str], None]
TEXT = tuple(f".{kind}{packed}" for kind in ("csv", "tsv") for packed in ("", *COMPRESSED))
TABLES = (*TEXT, *PARQUET, *WORKBOOKS, STATA)


def table_dataset(entry: dict[str, Any], study: Study, dropped: Sequence[str], say: Say) -> Dataset:
    """`entry` is one of `user_data`. With no `features`, they are all the other columns."""
    used = _columns_of(study)
    if entry.get("embeddings"):
        contents: Any = read_user_data(UserData.parse(entry, ""), used)
    else:
        table = read_table(entry["path"], _table_options(entry))
        others = [*used, *dropped, *filter(None, [entry.get("person")])]
        features = entry.get("features") or _remaining_columns(table, others)
        contents = table_contents(table, UserData.parse(entry | {"features": features}, ""), used)
    dataset = in_memory(contents)
    say("\n".join([summary(dataset), *describe_inputs(contents)]))
    return dataset


def picture_dataset(
    entry: dict[str, Any],
    study: Study,
    backbone: str,
    size: int,
    ita: Ita | None,
    say: Say,
) -> Dataset:
    """The pictures' features. With no manifest, every picture in the folder is a row."""
    folder = entry["path"]
    manifest = entry.get("manifest") or _only_table(folder)
    crop = "fundus" if ita and ita.kind == "fundus" else "centre"
    spec = UserData.parse(entry | {"manifest": manifest or ".", "size": size, "crop": crop}, "")
    if manifest:
        table = read_table(folder / manifest, spec)
    else:
        names = [file.relative_to(folder).as_posix() for file in picture_files([folder])]
        table = UserTable.of_frame(folder, pd.DataFrame({spec.image: names}))
    contents, embedder = picture_contents(table, spec, _columns_of(study)), Embedder(backbone, size)
    with TemporaryDirectory() as scratch:  # the packed pictures may not fit in memory
        packed = Dataset(Path(scratch, "packed"))
        facts, rows = write_dataset(contents, packed), packed.rows()
        said = summary(InMemory(about=facts, table=rows), contents.names)
        say("\n".join([said, *describe_inputs(contents)]))
        # No name holds the mapped pictures, since Windows can't delete a file that is mapped.
        if ita:
            tones = measure_images(packed.images(), ita.kind, landmarks_of(rows, ita.alignment))
            rows = rows.assign(ita_cielab=tones["ita_cielab"])
        build_partition(rows, facts, study)  # to refuse a bad label or group before the slow part
        vectors = _embedded(packed.images(), embedder)
    facts.kind, facts.embedding = "features", embedder.embedding(packed_size=size)
    say(f"  features: {vectors.shape[1]:,} numbers a picture, from {facts.embedding}")
    return InMemory(about=facts, table=rows, array=vectors)


def _embedded(images: np.ndarray, embedder: Embedder) -> np.ndarray:
    batches = []
    with tqdm(desc="embedding", total=len(images), unit="image") as progress:
        for batch in embedder.batches(images):
            batches.append(batch)
            progress.update(len(batch))
    return np.concatenate(batches)


def _table_options(entry: dict[str, Any]) -> TableOptions:
    return TableOptions.parse({k: entry[k] for k in TableOptions.model_fields if k in entry}, "")


def _columns_of(study: Study) -> list[str]:
    return [attribute.column for attribute in study.attributes if attribute.column]


def _remaining_columns(table: UserTable, others: Sequence[str]) -> list[str]:
    """Nobody has vouched for these, so one that looks like an id is refused, a number too."""
    taken = {
        *map(table.heading, others),
        *(table.heading(n) for n in ("id", "person") if n in table),
    }
    names = [name for name in dict.fromkeys(table.names) if name and name not in taken]
    for name in names:
        if table.looks_like_ids(name):
            raise InputError(
                f"{table.path}: '{name}' looks like an id, so a model must not see it. If it names "
                f"people, set `person: {name}`. If not, leave it out with `drop: {name}`, or list "
                "the `features`."
            )
    if not names:
        raise InputError(f"{table.path} has no column left to learn from")
    return names


def _only_table(folder: Path) -> Path | None:
    names = [p.name for p in sorted(folder.iterdir()) if not p.name.startswith((".", "~$"))]
    found = [name for name in names if name.lower().endswith(TABLES)]
    # Reading one of these says how to export it.
    found = found or [name for name in names if Path(name).suffix.lower() in OTHER_PROGRAMS]
    if len(found) > 1:
        raise InputError(f"{folder} holds {' and '.join(found)}: name one with `manifest`")
    return Path(found[0]) if found else None
