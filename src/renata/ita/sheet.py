"""A sheet of images from light to dark with their masks drawn on, to check the masks by eye."""

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw
from scipy.ndimage import binary_erosion

from renata.ita.measure import Measurement, measure_ita
from renata.ita.spec import PictureKind

_COLUMNS, _DEFINED_ROWS = 10, 5
_TILE_PX, _CAPTION_PX = 128, 18
_OUTLINE = (0, 255, 255)
_TITLE = "ITA in degrees (cielab / lab8) at even quantiles. Any undefined images come last."


def sheet_rows(ita: pd.Series) -> list[int]:
    """Positions at even quantiles from lightest to darkest, then up to a line of undefined ones."""
    order = ita.dropna().sort_values(ascending=False, kind="stable").index.to_numpy()
    count = min(len(order), _COLUMNS * _DEFINED_ROWS)
    quantiles = ((np.arange(count) + 0.5) * len(order) / max(count, 1)).astype(int)
    return [*order[quantiles], *ita.index[ita.isna()][:_COLUMNS]]


def draw_sheet(
    images: np.ndarray, kind: PictureKind, landmarks: np.ndarray, ita: pd.Series
) -> Image.Image:
    shown = sheet_rows(ita)
    line_px = _TILE_PX + _CAPTION_PX
    lines = -(-len(shown) // _COLUMNS)
    sheet = Image.new("RGB", (_COLUMNS * _TILE_PX, _CAPTION_PX + lines * line_px), "white")
    pen = ImageDraw.Draw(sheet)
    pen.text((2, 1), _TITLE, "black", font_size=13)
    for place, row in enumerate(shown):
        left, top = place % _COLUMNS * _TILE_PX, _CAPTION_PX + place // _COLUMNS * line_px
        found = measure_ita(images[row], kind, landmarks[row])
        sheet.paste(_outlined(images[row], found.mask), (left, top))
        pen.text((left + 2, top + _TILE_PX), _caption(found), "black", font_size=13)
    return sheet


def _outlined(image: np.ndarray, mask: np.ndarray) -> Image.Image:
    size = (_TILE_PX, _TILE_PX)
    tile = np.array(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))
    inside = np.asarray(Image.fromarray(mask).resize(size, Image.Resampling.NEAREST))
    edge = inside & ~binary_erosion(inside)
    tile[edge] = 0.4 * tile[edge] + 0.6 * np.array(_OUTLINE)
    return Image.fromarray(tile)


def _caption(found: Measurement) -> str:
    return " / ".join("none" if np.isnan(ita) else f"{ita:.1f}" for ita in found.ita.values())
