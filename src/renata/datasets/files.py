"""The files in a data set's folder, at any depth, whether unpacked or inside archives."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from renata.datasets.archives import BadFile, DiskFile, File, Joined, members
from renata.errors import InputError

MAX_NESTING = 3  # Kaggle's deepest is 2: a zip, cut in parts, inside another zip
HIDDEN = re.compile(r"(^|/)(\.[^./]|__MACOSX/)")
PART = re.compile(r"([^/]+\.zip)\.(\d{3})$", re.IGNORECASE)


def data_folder(reader: str, root: Path) -> Path:
    """$RENATA_DATA/<reader>, unless it neither exists nor can be made."""
    default = root / "data" / "external"
    chosen = Path(os.environ.get("RENATA_DATA") or default).expanduser()
    read_only = chosen.exists() and not os.access(chosen, os.W_OK)
    return (default if read_only and not (chosen / reader).exists() else chosen) / reader


class Files:
    """Patterns are regular expressions for the end of a path, in either case."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.broken: dict[str, str] = {}  # after a search: the archives that did not open, and why

    def matching(self, pattern: str) -> list[File]:
        """Unpacked files come before members of archives, then the shallower first."""
        return [file for _, file in self._matches(pattern)]

    def first(self, pattern: str) -> File:
        if found := self.matching(pattern):
            return found[0]
        raise InputError(f"nothing in {self.folder} matches {pattern}: run the download stage")

    def by_key(self, pattern: str) -> dict[str, File]:
        """Files by the pattern's first group. A copy is passed over; a namesake is an error."""
        found: dict[str, File] = {}
        for match, file in self._matches(pattern):
            other = found.setdefault(match[1].lower(), file)
            if other.size != file.size:
                raise InputError(
                    f"{self.folder} holds two versions of one picture, {other.name} and "
                    f"{file.name}. Move one set of pictures elsewhere."
                )
        return found

    def _matches(self, pattern: str) -> Iterator[tuple[re.Match[str], File]]:
        ending = re.compile(f"/(?:{pattern})$", re.IGNORECASE)
        return ((match, file) for file in self._all if (match := ending.search(f"/{file.name}")))

    @cached_property
    def _all(self) -> list[File]:
        found: list[File] = []
        level = sorted(self._on_disk(), key=lambda file: (file.name.count("/"), file.name))
        for _ in range(MAX_NESTING):
            found += level
            wholes = [file for file in level if file.name.lower().endswith(".zip")]
            level = [member for archive in wholes for member in self._open(archive)]
        found += level
        # The parts of one archive may each lie in a wrapper of their own, so they are joined last.
        return found + [member for archive in self._joined(found) for member in self._open(archive)]

    def _on_disk(self) -> Iterator[File]:
        visited = set()  # links can lead in a circle
        for parent, folders, names in os.walk(self.folder, followlinks=True):
            here = Path(parent)
            visited.add(here.resolve())
            folders[:] = sorted(f for f in folders if (here / f).resolve() not in visited)
            prefix = "" if here == self.folder else f"{here.relative_to(self.folder).as_posix()}/"
            for name in names:
                if not HIDDEN.search(prefix + name) and (path := here / name).is_file():
                    yield DiskFile(path, prefix + name)

    def _open(self, archive: File) -> list[File]:
        try:
            return [member for member in members(archive) if not HIDDEN.search(member.name)]
        except BadFile as error:
            self.broken[archive.name] = str(error)
            return []

    def _joined(self, files: list[File]) -> Iterator[File]:
        parts: dict[str, dict[int, File]] = defaultdict(dict)
        for file in files:
            if file.name[-3:].isdigit() and (match := PART.search(file.name)):
                parts[match[1]].setdefault(int(match[2]), file)
        for name, numbered in parts.items():
            if absent := sorted(set(range(1, max(numbered))) - set(numbered)):
                self.broken[name] = f"the part {name}.{absent[0]:03} is missing"
            else:
                yield Joined(name, [numbered[number] for number in sorted(numbered)])
