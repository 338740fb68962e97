"""What a data set's ITA looks like: its distribution, and a sheet of its masks."""

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw
from pydantic import BaseModel
from scipy.ndimage import binary_erosion
from sklearn.metrics import roc_auc_score

from renata.errors import InputError, nearest
from renata.ita.faces import completed
from renata.ita.measure import SCALES, Measurement, Scale, measure_ita
from renata.ita.spec import Comparison, Ita, PictureKind

_BIN_EDGES = list(range(-90, 91))

_COLUMNS, _DEFINED_ROWS = 10, 5
_TILE_PX, _CAPTION_PX = 128, 18
_OUTLINE = (0, 255, 255)
_TITLE = "ITA in degrees (cielab / lab8) at even quantiles. Any undefined images come last."


class ScaleSummary(BaseModel):
    undefined_share: float
    reasons: dict[str, int]
    left_out_share: float | None  # of masked pixels, in the images that have an ITA
    histogram: list[int]
    histograms_by_label: dict[str, list[int]]
    auc: float | None  # the chance that an image labelled light has a higher ITA than a dark one


class Summary(BaseModel):
    kind: PictureKind
    rows: int
    compare: Comparison | None
    bin_edges: list[int] = _BIN_EDGES
    scales: dict[Scale, ScaleSummary]

    def describe(self) -> str:
        lines = []
        for scale, found in self.scales.items():
            line = f"{scale}: undefined for {found.undefined_share:.1%} of {self.rows:,} images"
            if self.compare and found.auc is not None:
                line += f"; AUC {found.auc:.3f} for {self.compare.column}"
            lines += [line, *(f"  {n:,} × {reason}" for reason, n in found.reasons.items())]
        return "\n".join(lines)


def labelled_rows(rows: pd.DataFrame, compare: Comparison, where: str) -> dict[str, np.ndarray]:
    """Which rows have the dark value, then which have the light one."""
    if compare.column not in rows:
        raise InputError(
            f"params.yaml, {where}.column: the data has no column '{compare.column}'. "
            f"Did you mean '{nearest(compare.column, rows.columns)}'?"
        )
    # Whole numbers are stored as floats when some are missing, and params.yaml says 1, not 1.0.
    values = rows[compare.column].convert_dtypes().astype("string").fillna("")
    for key, value in (("dark", compare.dark), ("light", compare.light)):
        if not (values == value).any():
            common = ", ".join(values[values != ""].value_counts().index[:10])
            raise InputError(
                f"params.yaml, {where}.{key}: no row has {compare.column} '{value}'. "
                f"Its values include {common}"
            )
    return {value: (values == value).to_numpy(bool) for value in (compare.dark, compare.light)}


def summarise(table: pd.DataFrame, spec: Ita, labelled: dict[str, np.ndarray]) -> Summary:
    scales = {scale: _of_scale(table, scale, labelled) for scale in SCALES}
    return Summary(kind=spec.kind, rows=len(table), compare=spec.compare, scales=scales)


def _of_scale(table: pd.DataFrame, scale: Scale, labelled: dict[str, np.ndarray]) -> ScaleSummary:
    ita = table[f"ita_{scale}"].to_numpy()
    defined = ~np.isnan(ita)
    by_label = {value: ita[has_it & defined] for value, has_it in labelled.items()}
    return ScaleSummary(
        undefined_share=(~defined).mean(),
        reasons=table[f"reason_{scale}"][~defined].value_counts().to_dict(),
        left_out_share=table[f"left_out_{scale}"][defined].mean() if defined.any() else None,
        histogram=_histogram(ita[defined]),
        histograms_by_label={value: _histogram(angles) for value, angles in by_label.items()},
        auc=_auc(*by_label.values()) if by_label else None,
    )


def _histogram(ita: np.ndarray) -> list[int]:
    return np.histogram(ita, _BIN_EDGES)[0].tolist()


def _auc(dark: np.ndarray, light: np.ndarray) -> float | None:
    if not len(dark) or not len(light):
        return None
    return roc_auc_score([0] * len(dark) + [1] * len(light), np.concatenate([dark, light]))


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
    landmarks = completed(landmarks, images) if kind == "face" else landmarks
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
