"""A run's colour and marker, which follow from its name alone and so hold in every study."""

import hashlib
from typing import NamedTuple

# Okabe and Ito's colour-blind safe set, less its yellow, which is too faint on white.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"
VERMILION, PURPLE, SKY = "#D55E00", "#CC79A7", "#56B4E9"
BLACK, GREY = "#222222", "#8C8C8C"
COLOURS = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY)

# Matplotlib's markers, and the characters that stand for them in a page.
SYMBOLS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼", "*": "★", "X": "✖", "P": "✚"}
_SPARE_SYMBOLS = {"<": "◄", ">": "►", "p": "⬟", "h": "⬢"}


class Look(NamedTuple):
    colour: str
    marker: str

    @property
    def symbol(self) -> str:
        return (SYMBOLS | _SPARE_SYMBOLS)[self.marker]


# Runs that usually meet in one study differ in colour until the colours run out.
STANDARD = {
    "baseline": Look(BLACK, "o"),
    "constant": Look(GREY, "X"),
    "ceiling": Look(GREY, "*"),
    "ceiling_plus": Look(BLACK, "*"),
    "boosting": Look(GREEN, "X"),
    "boosting_balanced": Look(ORANGE, "X"),
    "boosting_blind": Look(PURPLE, "X"),
    "ad": Look(BLUE, "o"),
    "addp": Look(SKY, "o"),
    "freeze_addp": Look(SKY, "v"),
    "cat": Look(ORANGE, "D"),
    "cat_addp": Look(VERMILION, "D"),
    "relabel": Look(GREY, "o"),
    "noise": Look(PURPLE, "P"),
    "blind": Look(GREEN, "P"),
    "ia": Look(ORANGE, "s"),
    "renata": Look(GREEN, "v"),
    "renata_filter": Look(VERMILION, "^"),
    "graft": Look(GREEN, "^"),
    "graft_ad": Look(BLUE, "D"),
    "graft_filter": Look(VERMILION, "P"),
    "graft_reversed": Look(GREY, "p"),
    "groupmixnorm_graft": Look(PURPLE, "D"),
    "renata_plus": Look(SKY, "^"),
    "crm": Look(VERMILION, "o"),
    "logit_adjust": Look(ORANGE, "^"),
    "erase": Look(GREEN, "o"),
    "complete_only": Look(GREEN, "s"),
    "plus_no_synthetic": Look(GREY, "^"),
    "plus_no_weights": Look(GREY, "v"),
    "plus_no_colour": Look(GREY, "D"),
    "plus_no_alignment": Look(GREY, "<"),
    "plus_no_threshold": Look(GREY, "P"),
    "groupmixnorm": Look(PURPLE, "s"),
    "groupmixnorm_ia": Look(PURPLE, "v"),
    "groupmixnorm_filter": Look(PURPLE, "^"),
    "zhang": Look(SKY, "s"),
    "fair_mixup_dp": Look(ORANGE, "o"),
    "fair_mixup_eo": Look(VERMILION, "s"),
    "fair_mixup_dp_manifold": Look(ORANGE, "v"),
    "fair_mixup_eo_manifold": Look(VERMILION, "v"),
    "rnf": Look(GREEN, "D"),
    "balanced": Look(GREY, "s"),
    "gap_penalty": Look(BLUE, "v"),
    "group_dro": Look(SKY, "P"),
    "thresholds": Look(GREEN, "*"),
}
_SPARE = [Look(colour, marker) for marker in _SPARE_SYMBOLS for colour in COLOURS]


def look(run: str) -> Look:
    digest = int.from_bytes(hashlib.sha256(run.encode()).digest())
    return STANDARD.get(run) or _SPARE[digest % len(_SPARE)]
