"""A run's name in print, its colour and its marker. They follow from its own name alone."""

import hashlib
import re
from typing import NamedTuple

from renata.reporting.words import grouped

# Okabe and Ito's colour-blind safe set, less its yellow, which is too faint on white.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"
VERMILION, PURPLE, SKY = "#D55E00", "#CC79A7", "#56B4E9"
BLACK, GREY = "#222222", "#8C8C8C"
COLOURS = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY)

# Matplotlib's markers, and the characters that stand for them in a page.
SYMBOLS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼", "*": "★", "X": "✖", "P": "✚"}
_SPARE_SYMBOLS = {"<": "◄", ">": "►", "p": "⬟", "h": "⬢"}


class Look(NamedTuple):
    name: str
    colour: str
    marker: str

    @property
    def symbol(self) -> str:
        return (SYMBOLS | _SPARE_SYMBOLS)[self.marker]


# Runs that usually meet in one study differ in colour until the colours run out.
STANDARD = {
    "baseline": Look("Baseline", BLACK, "o"),
    "constant": Look("Constant", GREY, "X"),
    "ceiling": Look("Ceiling", GREY, "*"),
    "ceiling_plus": Look("Ceiling Plus", BLACK, "*"),
    "boosting": Look("Boosting", GREEN, "X"),
    "boosting_balanced": Look("Balanced boosting", ORANGE, "X"),
    "boosting_blind": Look("Blind boosting", PURPLE, "X"),
    "ad": Look("AD", BLUE, "o"),
    "addp": Look("AD-DP", SKY, "o"),
    "freeze_addp": Look("Frozen AD-DP", SKY, "v"),
    "cat": Look("CAT", ORANGE, "D"),
    "cat_addp": Look("CAT+AD-DP", VERMILION, "D"),
    "relabel": Look("Relabel", GREY, "o"),
    "noise": Look("Noise", PURPLE, "P"),
    "blind": Look("Blind", GREEN, "P"),
    "ia": Look("IA", ORANGE, "s"),
    "renata": Look("RENATA", GREEN, "v"),
    "renata_filter": Look("RENATA+Filter", VERMILION, "^"),
    "graft": Look("Graft", GREEN, "^"),
    "graft_ad": Look("Graft+AD", BLUE, "D"),
    "graft_filter": Look("Graft+AD+Filter", VERMILION, "P"),
    "graft_reversed": Look("Reversed graft", GREY, "p"),
    "groupmixnorm_graft": Look("GroupMixNorm+Graft", PURPLE, "D"),
    "renata_plus": Look("RENATA Plus", SKY, "^"),
    "crm": Look("CRM", VERMILION, "o"),
    "logit_adjust": Look("Logit adjustment", ORANGE, "^"),
    "erase": Look("Erasure", GREEN, "o"),
    "complete_only": Look("Complete groups", GREEN, "s"),
    "plus_no_synthetic": Look("Plus, no synthetic", GREY, "^"),
    "plus_no_weights": Look("Plus, no weights", GREY, "v"),
    "plus_no_colour": Look("Plus, no colour", GREY, "D"),
    "plus_no_alignment": Look("Plus, no alignment", GREY, "<"),
    "plus_no_threshold": Look("Plus, no threshold", GREY, "P"),
    "groupmixnorm": Look("GroupMixNorm", PURPLE, "s"),
    "groupmixnorm_ia": Look("GroupMixNorm+IA", PURPLE, "v"),
    "groupmixnorm_filter": Look("GroupMixNorm+Filter", PURPLE, "^"),
    "groupmixnorm_long": Look("GroupMixNorm, longer", PURPLE, "o"),
    "zhang": Look("Zhang et al.", SKY, "s"),
    "fair_mixup": Look("Fair Mixup", ORANGE, "P"),
    "fair_mixup_dp": Look("Fair Mixup DP", ORANGE, "o"),
    "fair_mixup_eo": Look("Fair Mixup EO", VERMILION, "s"),
    "fair_mixup_dp_manifold": Look("Manifold Mixup DP", ORANGE, "v"),
    "fair_mixup_eo_manifold": Look("Manifold Mixup EO", VERMILION, "v"),
    "fair_mixup_dp_weak": Look("Manifold Mixup DP, weak", ORANGE, "*"),
    "fair_mixup_eo_weak": Look("Manifold Mixup EO, weak", VERMILION, "*"),
    "rnf_weak": Look("RNF, weak", SKY, "D"),
    "rnf": Look("RNF", GREEN, "D"),
    "balanced": Look("Balanced", GREY, "s"),
    "gap_penalty": Look("Gap penalty", BLUE, "v"),
    "group_dro": Look("Group DRO", SKY, "P"),
    "jtt": Look("JTT", BLUE, "s"),
    "dfr": Look("DFR", BLUE, "^"),
    "thresholds": Look("Group thresholds", GREEN, "*"),
}
_SPARE = [(colour, marker) for marker in _SPARE_SYMBOLS for colour in COLOURS]
_GREEK = {"alpha": "α", "beta": "β", "eta": "η", "sigma": "σ", "strength": "λ"}


def look(run: str) -> Look:
    digest = int.from_bytes(hashlib.sha256(run.encode()).digest())
    return STANDARD.get(run) or Look(run, *_SPARE[digest % len(_SPARE)])


def setting_name(setting: str) -> str:
    """From `alpha=0.1 placement=last` to "α = 0.1, placement = last".

    Folds may select different settings: `beta=1 or beta=2` gives "β = 1 or 2".
    """
    values = grouped(re.findall(r"(\w+)=(.*?)(?=(?: or)? \w+=|$)", setting))
    return ", ".join(f"{_GREEK.get(key, key)} = {' or '.join(values[key])}" for key in values)
