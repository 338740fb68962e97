"""The files in a data set's folder, whether unpacked or inside archives."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Files:
    folder: Path
