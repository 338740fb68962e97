"""The interface of a built-in data set: datasets/<name>.py sets READER to a subclass of Reader."""

from abc import abstractmethod
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from renata.datasets.contents import Pictures, Table
from renata.datasets.files import Files
from renata.datasets.store import Kind
from renata.errors import InputError, nearest
from renata.spec import Spec


@dataclass(frozen=True, kw_only=True)
class Source:
    """A file that a reader needs, and how to get it."""

    name: str  # as its owners publish it
    pattern: str  # the file or files that it provides, for Files.matching: a copy in any layout
    url: str = ""  # empty for a file of the user's own
    size_bytes: int = 0  # roughly
    parts: int = 0  # it comes as NAME.001 and so on
    checksum: str = ""  # "algorithm:digest" of the published file, where it is known
    exact: bool = False  # whether a user's copy must match too. Otherwise it may be a subset
    # Fetched only along with the reader's last source, so that a partial copy stays as it is.
    optional: bool = False

    @property
    def names(self) -> list[str]:
        return [f"{self.name}.{part + 1:03}" for part in range(self.parts)] or [self.name]


def google_drive(file_id: str) -> str:
    return f"https://drive.google.com/uc?id={file_id}"


def kaggle(competition: str) -> str:
    return f"https://www.kaggle.com/competitions/{competition}/data"


class Reader(Spec):
    """An entry of `datasets` in params.yaml. Subclasses add their own keys."""

    kind: ClassVar[Kind] = "images"
    reader: str

    def sources(self) -> list[Source]:
        return []

    @abstractmethod
    def read(self, files: Files) -> Table | Pictures: ...


def reader_names() -> list[str]:
    modules = sorted(Path(__file__).parent.glob("*.py"))
    return [module.stem for module in modules if b"\nREADER = " in module.read_bytes()]


def load_reader(values: Any, where: str) -> Reader:
    """Only the named module is imported, so that editing one reader leaves the others current."""
    name, names = values.get("reader") if isinstance(values, dict) else None, reader_names()
    if name not in names:
        hint = f"did you mean '{nearest(str(name), names)}'? " if name else ""
        raise InputError(f"params.yaml, {where}.reader: {hint}It is one of {', '.join(names)}")
    return import_module(f"renata.datasets.{name}").READER.parse(values, where)
