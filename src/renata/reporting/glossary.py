"""What the standard runs are, for a reader who has not seen the papers."""

from typing import Any

_RUNS = {
    "baseline": "plain training",
    "cat": "plain training, with concatenated inputs in place of embeddings",
    "noise": "plain training with added noise, as a control for regularisation",
    "blind": "plain training without the protected column",
    "balanced": "plain training on batches with equally many rows of each cell",
    "ceiling": "plain training with the excluded cell put back: a bound, not a method",
    "ad": "adversarial independence, for equalised odds",
    "addp": "adversarial independence, for demographic parity",
    "cat_addp": "addp with concatenated inputs",
    "freeze_addp": "addp with the two players trained in turns",
    "ia": "intelligent augmentation: plain training with synthetic rows added",
    "renata": "adversarial independence, with synthetic rows added",
    "renata_filter": "renata, with the synthetic rows kept from the adversary",
    "renata_plus": "ours: synthetic rows, cell weights, recolouring and an imputed threshold",
    "plus_no_synthetic": "renata_plus on real rows alone",
    "plus_no_weights": "renata_plus with every row weighted alike",
    "plus_no_colour": "renata_plus without recolouring",
    "plus_no_threshold": "renata_plus with the usual threshold",
    "groupmixnorm_ia": "groupmixnorm, with synthetic rows added",
    "groupmixnorm_filter": "groupmixnorm_ia, with the synthetic rows kept from its layers",
    "groupmixnorm": "GroupMixNorm layers, which mix the groups' feature statistics",
    "groupmixnorm_long": "groupmixnorm, trained for as long as the baseline",
    "zhang": "adversarial debiasing with a projection term (Zhang et al.)",
    "fair_mixup_dp": "Fair Mixup, for demographic parity",
    "fair_mixup_eo": "Fair Mixup, for equalised odds",
    "fair_mixup_dp_manifold": "Fair Mixup on hidden features, for demographic parity",
    "fair_mixup_eo_manifold": "Fair Mixup on hidden features, for equalised odds",
    "rnf": "representation neutralisation: a new head on a frozen encoder",
    "gap_penalty": "the gap in mean scores as a penalty",
    "group_dro": "group DRO, which weights the cells with the highest loss",
    "thresholds": "plain training, then a randomised threshold per group",
}


def run_description(name: str, run: dict[str, Any]) -> str:
    made_of = f"{run['method']} on {run['data']} data" + (", filtered" if run["filtered"] else "")
    return _RUNS.get(name, made_of)
