"""Which figures a study gets."""

import warnings
from collections.abc import Iterator

import matplotlib.style
from matplotlib.figure import Figure as Drawing

from renata.files import replacing
from renata.reporting.canvas import STYLE, save
from renata.reporting.context_figures import gan_curve, ita_density
from renata.reporting.result_figures import (
    accuracy_against_gap,
    accuracy_per_cell,
    cai_against_alpha,
    tradeoff_panels,
)
from renata.reporting.study import MAIN, StudyResults
from renata.reporting.words import THREE_GAPS, THREE_SOFT_GAPS


def write_figures(study: StudyResults) -> None:
    with (
        replacing(study.folder / "figures") as folder,
        matplotlib.style.context(["default", STYLE]),  # not the user's matplotlibrc
        warnings.catch_warnings(),
    ):
        # Text is saved as text, so a name in any script is drawn by the reader's own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for name, picture in _figures(study):
            save(picture, folder / f"{name}.svg")


def _figures(study: StudyResults) -> Iterator[tuple[str, Drawing]]:
    if study.is_tradeoff:
        yield "tradeoff", tradeoff_panels(study, THREE_GAPS)
        yield "tradeoff_soft", tradeoff_panels(study, THREE_SOFT_GAPS)
    else:
        yield "accuracy_gap", accuracy_against_gap(study, MAIN)
        yield "cai_alpha", cai_against_alpha(study.main)
    yield "cells", accuracy_per_cell(study)
    for test in study.transfers:
        yield f"transfer_{test}", accuracy_against_gap(study, test)
    if study.context.ita:
        yield "ita", ita_density(study.context)
    if study.context.curve:
        yield "gan_curve", gan_curve(study.context)
