"""What the `augment` stage keeps about its edits, for the judge and the report."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from renata.generative.editing.spec import Augment


class CellEdits(BaseModel):
    label: str
    group: str
    wanted: int
    tried: int = 0
    reached: int = 0  # C2 came to the softmax value
    in_cell: int = 0  # C1, which C2 imitates, puts the image in the cell
    kept: int = 0


class EditRecord(BaseModel):
    settings: Augment
    scales: list[int]
    cells: list[CellEdits]

    def save(self, folder: Path) -> None:
        (folder / "about.json").write_text(self.model_dump_json(indent=2), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / "about.json").read_bytes())


def pairs_path(folder: Path, cell: int) -> Path:
    """A cell's first edits, kept or not: uint8, shaped (edits, before and after, size, size, 3)."""
    return folder / f"pairs-{cell}.npy"
