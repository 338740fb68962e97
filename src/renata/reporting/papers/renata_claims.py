"""What the RENATA paper concludes from each of its tables."""

from functools import partial

from renata.evaluation.verdicts import cai, improvement
from renata.reporting.papers.claim import Claim
from renata.reporting.published import PaperTable

ALPHA = 0.5  # at which the paper ranks its methods

# Each pair is a run, then one that the paper's text says it beats.
_SURVEY = [("ad", "baseline"), ("ad", "noise")]
_ABLATIONS = [("ad", run) for run in ("cat", "freeze_addp", "cat_addp", "addp")]
_IMAGES = [
    *((run, "baseline") for run in ("ad", "ia", "renata_filter")),
    ("ad", "ia"),
    ("renata_filter", "ad"),
    ("renata_filter", "renata"),
]
_EYES = [*_IMAGES, ("renata", "baseline"), ("renata", "ad")]
CONTESTS = {
    1: _SURVEY,
    2: _SURVEY,
    3: _EYES,
    4: _EYES,
    5: [*_IMAGES, ("renata", "baseline")],
    6: [*_IMAGES, ("baseline", "renata")],
    9: _ABLATIONS,
    10: _ABLATIONS,
}


def claims_of(table: PaperTable) -> list[Claim]:
    contests = CONTESTS[table.number]
    gap = Claim(
        "The baseline is less accurate for one group",
        "accuracy gap",
        "acc_gap",
        ("baseline",),
        lambda card: card.figure("acc_gap"),
        table.value("baseline", "acc_gap"),
    )
    wins = [_beats(table, *pair) for pair in contests]
    return wins if contests is _ABLATIONS else [gap, *wins]


def _beats(table: PaperTable, winner: str, loser: str) -> Claim:
    gap_fall = table.value(loser, "acc_gap") - table.value(winner, "acc_gap")
    rise = table.value(winner, "acc") - table.value(loser, "acc")
    return Claim(
        f"{winner} beats {loser}",
        f"CAI at α = {ALPHA}, against {loser}",
        f"cai_{ALPHA}",
        (winner, loser),
        partial(improvement, alpha=ALPHA),
        cai(ALPHA, gap_fall, rise),
    )
