"""An entry of `user_data`: a user's own table or folder of images."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

import pandas as pd
from pydantic import Field, model_validator

from renata.datasets.tables import (
    TableOptions,
    UserTable,
    matching_key,
    read_table,
    tidy,
    typed_columns,
)
from renata.datasets.writer import Pictures, TableContents
from renata.errors import InputError
from renata.pictures import SUFFIXES, open_picture, shared_decoding
from renata.spec import Kind


class UserData(TableOptions):
    path: Path  # a table, or a folder of images
    person: str | None = None  # the column that names whose row it is
    categories: list[str] = Field(default_factory=list)  # columns whose digits are codes
    credit: str = ""
    synthetic: bool = False  # reports say so if the data is invented

    # A table. Its inputs are listed one by one, so that no label or id becomes one by default.
    features: list[str] = Field(default_factory=list)
    id: str | None = None

    # A folder of images
    manifest: Path | None = None  # a table inside the folder, with one row per image
    image: str = "image"  # its column of file names
    size: int = Field(64, ge=16, le=1024)
    crop: Literal["centre", "fundus", "none"] = "centre"
    shareable: bool = False  # whether reports may show these images

    @property
    def kind(self) -> Kind:
        return "images" if self.manifest else "table"

    @model_validator(mode="after")
    def _fits_one_kind(self) -> Self:
        if not self.manifest and not self.features:
            raise ValueError(
                "for a table, list the model's input columns under `features`; for a folder of "
                "images, name the table inside it with `manifest`"
            )
        others = {"features", "id"} if self.manifest else {"image", "size", "crop", "shareable"}
        if misplaced := sorted(others & self.model_fields_set):
            kind = "a folder with a `manifest`" if self.manifest else "a table"
            raise ValueError(f"'{misplaced[0]}' does not apply to {kind}: remove it")
        if self.manifest and (self.manifest.is_absolute() or ".." in self.manifest.parts):
            raise ValueError(
                "`manifest` must lie inside `path`, so that editing it makes the study stale"
            )
        return self


def read_user_data(spec: UserData, used: Collection[str] | None = None) -> TableContents | Pictures:
    """`used` names the columns that the studies and `ita.compare` read. Others are not kept."""
    contents = _pictures(spec, spec.path / spec.manifest) if spec.manifest else _table(spec)
    if used is None:
        return contents
    kept = set(map(matching_key, ["id", "person", *spec.features, *used]))
    names = [name for name in contents.rows if matching_key(str(name)) in kept]
    return replace(contents, rows=contents.rows[names])


def describe_inputs(table: TableContents) -> Iterator[str]:
    """How each feature was understood, so that a wrong reading shows before any training."""
    for name in table.features:
        column = table.rows[name]
        is_number = pd.api.types.is_numeric_dtype(column)
        meaning = "a number" if is_number else f"{column.nunique():,} categories"
        yield f"  feature {name}: {meaning}, {column.isna().sum():,} missing"


def _table(spec: UserData) -> TableContents:
    table = read_table(spec.path, spec)
    person = _column_for("person", spec.person, table)
    identifier = _column_for("id", spec.id, table)
    identity = {matching_key(name) for name in ("id", "person", identifier, person) if name}
    for name in spec.features:
        if matching_key(name) in identity:
            raise InputError(
                f"{spec.path}: '{name}' names rows or people, so a model must not see it. "
                "Remove it from `features`."
            )
    rows = typed_columns(table, spec.features, spec.categories)
    rows["id"] = "row " + rows.index.astype(str)
    if identifier and matching_key(identifier) != matching_key(person):
        ids = table.text(identifier)
        _refuse_repeats(ids, table, f"If it names a person, set `person: {identifier}` instead.")
        rows["id"] = ids.fillna(rows["id"])
    rows, skipped = _with_people(rows, table, person)
    features = list(dict.fromkeys(map(table.heading, spec.features)))
    return TableContents(
        rows=rows, features=features, credit=spec.credit, synthetic=spec.synthetic, skipped=skipped
    )


def _pictures(spec: UserData, manifest: Path) -> Pictures:
    if not spec.path.is_dir():
        raise InputError(f"{spec.path} is not a folder. If it is an archive, unpack it first.")
    table = read_table(manifest, spec)
    names = table.verbatim(spec.image)
    files = _locate(names, spec.path)
    if files.isna().all():
        raise table.fault(
            1,
            spec.image,
            f"neither '{names[1]}' nor any other name is a picture in {spec.path}. Set `image` to "
            "the column of file names, written relative to that folder.",
        )
    _refuse_repeats(files, table, "List each picture once.")
    rows = typed_columns(table, [], spec.categories).assign(id=files)[files.notna()]
    rows, skipped = _with_people(rows, table, _column_for("person", spec.person, table))
    for row, name in names[files.isna()].items():
        skipped[name or f"row {row}"] = "not one picture in the folder" if name else "no file name"
    paths = [spec.path / file for file in rows["id"]]
    decoding = shared_decoding(paths)
    return Pictures(
        rows=rows,
        picture=lambda position: open_picture(paths[position], decoding),
        decoding=decoding,
        size=spec.size,
        crop=spec.crop,
        credit=spec.credit,
        synthetic=spec.synthetic,
        shareable=spec.shareable,
        skipped=skipped,
    )


def _column_for(role: str, declared: str | None, table: UserTable) -> str:
    """A column called `id` or `person` plays that role unless another is named."""
    return declared or (role if role in table else "")


def _with_people(
    rows: pd.DataFrame, table: UserTable, person: str
) -> tuple[pd.DataFrame, dict[str, str]]:
    """A row of an unknown person could sit on both sides of a split, so it is left out."""
    rows = rows.assign(person=table.text(person) if person else rows["id"])
    known = rows["person"].notna()
    skipped = dict.fromkeys(rows["id"][~known], f"no value in '{tidy(person)}'")
    return rows[known].reset_index(drop=True), skipped


def _refuse_repeats(values: pd.Series, table: UserTable, advice: str) -> None:
    if (repeated := values.duplicated() & values.notna()).any():
        row = repeated.idxmax()
        first = (values == values[row]).idxmax()
        problem = f"'{values[row]}' is also in data row {first}. {advice}"
        raise table.fault(row, str(values.name), problem)


def _locate(names: pd.Series, folder: Path) -> pd.Series:
    """Each name's picture, relative to the folder. Its ending and sub-folder may be left off."""
    found = [p.relative_to(folder) for p in folder.rglob("*") if p.suffix.lower() in SUFFIXES]
    exact = {file.as_posix() for file in found}
    by_path, by_name = defaultdict(list), defaultdict(list)
    for file in found:
        for form in (file, file.with_suffix("")):
            by_path[matching_key(form.as_posix())].append(file.as_posix())
            by_name[matching_key(form.name)].append(file.as_posix())

    def locate(name: str) -> str | None:
        name = name.replace("\\", "/").removeprefix("./")
        key = matching_key(name)
        candidates = [name] if name in exact else by_path.get(key) or by_name.get(key, [])
        return candidates[0] if len(candidates) == 1 else None

    return names.map(locate).astype("string[pyarrow]")
