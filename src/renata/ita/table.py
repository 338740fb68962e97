"""The ITA of every image in a prepared data set, measured on all cores."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from renata.ita.colour import SCALES
from renata.ita.face import LANDMARKS, TEMPLATES
from renata.ita.measure import Measurement, measure_ita
from renata.ita.spec import Alignment, PictureKind

_IMAGES_PER_TASK = 256


def landmarks_of(rows: pd.DataFrame, alignment: Alignment) -> np.ndarray:
    """Shaped (rows, 4, 2). A row that lacks any of its landmarks takes the template."""
    columns = [f"{name}_{axis}" for name in LANDMARKS for axis in "xy"]
    given = rows.reindex(columns=columns).to_numpy(float).reshape(len(rows), len(LANDMARKS), 2)
    complete = np.isfinite(given).all(axis=(1, 2), keepdims=True)
    return np.where(complete, given, TEMPLATES[alignment])


def measure_images(images: np.ndarray, kind: PictureKind, landmarks: np.ndarray) -> pd.DataFrame:
    """One row per image. Workers share a memory-mapped array without copying it."""
    parts = [slice(i, i + _IMAGES_PER_TASK) for i in range(0, len(images), _IMAGES_PER_TASK)]
    workers = Parallel(n_jobs=-1 if len(parts) > 1 else 1, return_as="generator")
    records = []
    with tqdm(desc="ITA", total=len(images), unit="image") as progress:
        for done in workers(delayed(_records)(images[p], kind, landmarks[p]) for p in parts):
            records += done
            progress.update(len(done))
    return pd.DataFrame(records)


def _records(images: np.ndarray, kind: PictureKind, landmarks: np.ndarray) -> list[dict]:
    pairs = zip(np.asarray(images), landmarks, strict=True)
    return [_record(measure_ita(image, kind, points)) for image, points in pairs]


def _record(found: Measurement) -> dict[str, float | str]:
    return {
        **{f"ita_{scale}": found.ita[scale] for scale in SCALES},
        **{f"reason_{scale}": found.reason[scale] for scale in SCALES},
        **{f"left_out_{scale}": found.left_out[scale] for scale in SCALES},
        "mask_share": float(found.mask.mean()),
    }
