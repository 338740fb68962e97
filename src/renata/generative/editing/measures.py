"""Figures for a set of images that come from a fixed rule, so that nothing learnt can sway them."""

from functools import partial

import numpy as np
import pandas as pd

from renata.datasets.phantom_lesions import LESION_THRESHOLD, lesion_score
from renata.generative.editing.judge import Measure
from renata.ita.spec import Ita
from renata.ita.table import landmarks_of, measure_images
from renata.partition.spec import Study

MOST_IMAGES = 256


def fixed_measures(study: Study, ita: Ita | None, is_phantom: bool) -> dict[str, Measure]:
    measures: dict[str, Measure] = {}
    for attribute in study.protected:
        if attribute.ita and ita:
            measures[f"Mean ITA, {attribute.ita} (°)"] = partial(_mean_ita, ita, attribute.source)
    if is_phantom:
        measures["Lesion filter fires (%)"] = _lesion_percentage
    return measures


def _mean_ita(ita: Ita, column: str, images: np.ndarray) -> float:
    images = images[:MOST_IMAGES]
    template = landmarks_of(pd.DataFrame(index=range(len(images))), ita.alignment)
    return float(measure_images(images, ita.kind, template)[column].mean())


def _lesion_percentage(images: np.ndarray) -> float:
    return 100 * float(np.mean(lesion_score(images) > LESION_THRESHOLD))
