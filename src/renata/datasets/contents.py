"""What a reader hands to the writer: a table, or rows with a picture each."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd
from PIL import Image


@dataclass(frozen=True, kw_only=True)
class Contents:
    rows: pd.DataFrame  # with a unique `id`; without a `person`, each row is its own person
    credit: str = ""
    synthetic: bool = False
    shareable: bool = False
    skipped: dict[str, str] = field(default_factory=dict)  # what the reader left out, and why


@dataclass(frozen=True, kw_only=True)
class Table(Contents):
    features: list[str]


@dataclass(frozen=True, kw_only=True)
class Pictures(Contents):
    picture: Callable[[int], Image.Image]  # of the row at a position; called from many threads
    size: int
    crop: str = "none"  # a key of renata.pictures.CROPS
    # Columns NAME_x and NAME_y in source pixels. They are stored as fractions of the packed image.
    landmarks: tuple[str, ...] = ()
