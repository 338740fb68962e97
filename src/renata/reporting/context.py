"""What a report says besides results. It is committed, so it holds nothing about single rows."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from renata.errors import InputError
from renata.partition.counts import CellCount, Cutoff

FILE = "context.json"


class Excluded(BaseModel):
    label: str
    group: str
    keep: float


class Context(BaseModel):
    dataset: str
    credit: str
    synthetic: bool
    development: bool
    paper_tables: list[int]
    label: str
    protected: list[str]
    excluded: list[Excluded]
    cells: list[CellCount]
    cutoffs: list[Cutoff]
    left_out: dict[str, int]
    warnings: list[str]
    # Each stage's own about.json, if the study has that stage.
    ita: dict[str, Any] = {}
    gan: dict[str, Any] = {}
    edits: dict[str, Any] = {}
    judged: dict[str, Any] = {}
    curve: list[tuple[float, float]] = []  # thousands of images seen, and feature distance

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / FILE).is_file():
            raise InputError(f"{folder} has no {FILE}: run the study's describe stage")
        return cls.model_validate_json((folder / FILE).read_bytes())

    def exclusion(self, label: str, group: str) -> str:
        """How training treats a cell: "excluded", "thinned", or "" if it is all there."""
        keeps = {(cell.label, cell.group): cell.keep for cell in self.excluded}
        if (label, group) not in keeps:
            return ""
        return "thinned" if keeps[label, group] else "excluded"
