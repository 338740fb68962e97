"""The pictures that a user names on the command line."""

from collections.abc import Iterable
from pathlib import Path

from renata.errors import InputError
from renata.pictures import SUFFIXES

SKIPPED = "skipped: "  # starts the reason of a file that could not be opened


def picture_files(paths: Iterable[str | Path]) -> list[Path]:
    """Files as they are named, and each folder's pictures at any depth, sorted by name."""
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder")
        found = sorted(filter(_is_picture, path.rglob("*"))) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}")
        files += found
    return files


def _is_picture(path: Path) -> bool:
    """macOS leaves a hidden "._NAME.jpg" of metadata beside each picture that it copies."""
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and not path.is_dir()
