"""The interface of a built-in data set: datasets/<name>.py sets READER to a subclass of Reader."""

from abc import abstractmethod
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from renata.datasets.contents import Pictures, Table
from renata.datasets.files import Files
from renata.errors import InputError, nearest
from renata.spec import Spec


@dataclass(frozen=True)
class Source:
    """A file that a reader needs, and how to get it."""

    name: str


class Reader(Spec):
    """An entry of `datasets` in params.yaml. Subclasses add their own keys."""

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
