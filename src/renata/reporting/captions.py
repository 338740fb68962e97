"""The title and caption of each figure and sheet."""

from renata.reporting.blocks import Picture
from renata.reporting.study import StudyResults

_MARKS = (
    "Lines through a point are 95% intervals. Hollow points are settings that were not selected."
)
_PANELS = (
    f"Up and to the left is better. {_MARKS} A run's settings are joined in order of strength. "
    "The grey band joins the Pareto front of the means, less settings that give everyone the same "
    "decision."
)
_CAPTIONS = {
    "figures/accuracy_gap.svg": ("Accuracy against gap", f"Up and to the left is better. {_MARKS}"),
    "figures/cai_alpha.svg": (
        "CAI against α",
        "Above zero is a gain over the baseline. The band is the leading run's interval. Dashed "
        "runs are references, and dotted lines mark the values of α in the tables.",
    ),
    "figures/cells.svg": (
        "Accuracy in each cell",
        "With 95% intervals. Of more than four groups, the four where the baseline is least "
        "accurate are drawn.",
    ),
    "figures/tradeoff.svg": ("AP against each gap, on decisions", _PANELS),
    "figures/tradeoff_soft.svg": (
        "AP against each gap, on scores",
        "The same runs. Shrinking all scores towards the threshold lowers these gaps and changes "
        "no decision, so read them with the figure above.",
    ),
    "figures/ita.svg": (
        "The density of ITA",
        "Lower is darker. A black line is the study's cutoff. ITA measures light and camera as "
        "well as pigment, and it is not race.",
    ),
    "figures/gan_curve.svg": (
        "The GAN's progress",
        "The distance between the features of real and generated images. Lower is closer.",
    ),
    "context/masks.jpg": (
        "Where ITA is measured",
        "Images from light to dark, with their masks drawn on.",
    ),
    "context/samples.jpg": ("The GAN's samples", "All are generated."),
    "context/pairs.jpg": (
        "Before and after the edit",
        "Each pair is a generated image and its edit towards the cell that training lacks.",
    ),
}


def pictures(study: StudyResults, *paths: str) -> list[Picture]:
    """Those of the named pictures that this study has."""
    return [Picture(path, *_CAPTIONS[path]) for path in paths if (study.folder / path).is_file()]


def transfer_picture(test: str) -> Picture:
    title, caption = _CAPTIONS["figures/accuracy_gap.svg"]
    return Picture(f"figures/transfer_{test}.svg", f"{title}, by {test}", caption)
