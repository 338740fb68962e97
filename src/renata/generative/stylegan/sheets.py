"""Many pictures on one sheet."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

SMALLEST_TILE_PX = 96


def save_sheet(pictures: np.ndarray, columns: int, path: Path) -> None:
    """Small pictures are enlarged by repeating pixels, which shows them as they are."""
    size = pictures.shape[1]
    zoom = math.ceil(SMALLEST_TILE_PX / size)
    sheet = Image.new("RGB", (columns * size, math.ceil(len(pictures) / columns) * size))
    for i, picture in enumerate(pictures):
        sheet.paste(Image.fromarray(picture), (i % columns * size, i // columns * size))
    sheet = sheet.resize((sheet.width * zoom, sheet.height * zoom), Image.Resampling.NEAREST)
    sheet.save(path, quality=88)
