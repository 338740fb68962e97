"""How to read a user's own data: an entry of `user_data` in params.yaml."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from renata.datasets.store import Kind
from renata.spec import Spec


class TableOptions(Spec):
    """What a reader cannot tell from the file."""

    decimal: Literal[".", ","] = "."
    header_row: PositiveInt | None = None  # counted from 1, as a spreadsheet shows it
    encoding: str = "utf-8"
    sheet: str | None = None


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
