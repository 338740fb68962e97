"""The pictures that a user names on the command line."""

from collections.abc import Iterable
from pathlib import Path

from renata.datasets.archives import files_under
from renata.errors import InputError
from renata.pictures import SUFFIXES

PICTURES_AT_ONCE = 256
SKIPPED = "skipped: "  # starts the reason of a file that could not be opened
# Pictures that cannot be opened. They are listed all the same, so that each is named as skipped.
_OTHER_SUFFIXES = (".heic", ".heif", ".avif", ".jxl", ".jp2", ".dcm", ".dng")


def picture_files(paths: Iterable[str | Path]) -> list[Path]:
    """Files as they are named, and each folder's pictures at any depth, sorted by name."""
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder")
        found = sorted(filter(_is_picture, files_under(path))) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}")
        files += found
    return files


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES + _OTHER_SUFFIXES
