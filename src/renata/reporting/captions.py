"""The pictures of a study's page, with their captions."""

from renata.reporting.blocks import Picture
from renata.reporting.grid import MOST_DRAWN
from renata.reporting.study import StudyResults

_MARKS = (
    "Lines through a point are 95% intervals. Hollow points are settings that were not selected."
    " A red ring marks a setting that collapsed."
)
_PANELS = (
    f"Up and to the left is better. {_MARKS} A run's settings are joined in order of strength. "
    "The grey band joins the Pareto front of the means, less settings that collapsed."
)
_CAPTIONS = {
    "figures/accuracy_gap.svg": ("Accuracy against gap", f"Up and to the left is better. {_MARKS}"),
    "figures/cai_alpha.svg": (
        "CAI against α",
        "Above zero is a gain over the baseline. The band is the leading run's interval. Dotted "
        "lines mark the values of α in the tables.",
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
        "How far the features of generated images are from those of real ones. Lower is closer.",
    ),
    "context/masks.jpg": (
        "Where ITA is measured",
        "Images from light to dark, with their masks drawn on.",
    ),
    "context/samples.jpg": ("The GAN's samples", "All are generated."),
    "context/grafts.jpg": (
        "How a graft is made",
        "Each four are a real image, the GAN's nearest image, the edit of that, and the graft.",
    ),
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


def cells_picture(study: StudyResults) -> list[Picture]:
    main, card = study.main, study.main.baseline.card
    is_cut = max(len(card.labels), len(card.groups)) > MOST_DRAWN
    applies = {
        "With 95% intervals. The dotted line is chance.": True,
        f"Only the {MOST_DRAWN} hardest labels or groups are drawn.": is_cut,
        "A hollow mark on a dashed line is a forecast.": main.absent,
        "Each panel is from the fold without that cell.": main.rotates,
    }
    caption = " ".join(sentence for sentence, is_so in applies.items() if is_so)
    picture = Picture("figures/cells.svg", "Accuracy in each cell", caption)
    return [picture] if (study.folder / picture.path).is_file() else []
