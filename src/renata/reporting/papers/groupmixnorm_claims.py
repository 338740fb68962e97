"""What the GroupMixNorm paper concludes from its figures, which print no numbers."""

from dataclasses import dataclass, replace
from functools import partial

from renata.evaluation.verdicts import difference
from renata.reporting.papers.claim import Claim
from renata.reporting.words import THREE_GAPS, metric_name

OURS = "groupmixnorm"
LITTLE = 0.02  # our reading of "minimal impact" and of "comparable"


@dataclass(frozen=True)
class PaperFigure:
    number: int
    subject: str
    dataset: str  # how the names of its data sets begin
    size: str
    claims: list[Claim]


def paper_figures() -> list[PaperFigure]:
    common = [
        *(_fairer_than("baseline", gap) for gap in THREE_GAPS),
        _keeps_ap(f"{OURS} costs less than {LITTLE} in AP", "baseline", -LITTLE),
        _keeps_ap(f"rnf has a lower AP than {OURS}", "rnf", 0),
    ]
    rivals = ("zhang", "fair_mixup_dp", "fair_mixup_eo", "rnf")
    on_adult = [_fairer_than(rival, gap) for rival in rivals for gap in THREE_GAPS]
    on_celeba = [
        _no_less_fair_than(f"fair_mixup_{criterion}_manifold", gap)
        for criterion, gap in (("dp", "dpd"), ("eo", "eop"), ("eo", "eod_sum"))
    ]
    adult = "10 runs, with α from 0.005 to 0.035 for rnf, where our sweep adds a weaker one"
    return [
        PaperFigure(3, "Adult, by sex", "adult", adult, common + on_adult),
        PaperFigure(4, "CelebA, by gender", "celeba", "its size is not given", common + on_celeba),
    ]


def _fairer_than(rival: str, gap: str) -> Claim:
    name = metric_name(gap)
    return Claim(
        f"{OURS} is fairer than {rival} on {name}",
        f"{rival}'s {name}, less its own",
        gap,
        (rival, OURS),
        partial(difference, metric=gap),
    )


def _no_less_fair_than(rival: str, gap: str) -> Claim:
    text = f"{OURS} is within {LITTLE} of {rival} on {metric_name(gap)}"
    return replace(_fairer_than(rival, gap), text=text, bar=-LITTLE)


def _keeps_ap(text: str, other: str, bar: float) -> Claim:
    figure = partial(difference, metric="ap")
    return Claim(text, f"{OURS}'s AP, less {other}'s", "ap", (OURS, other), figure, bar=bar)
