"""RENATA (Paul, Hadzic, Joshi and Burlina, 2020): its two methods together, by the paper's names.

    ia             min_F L(F(X), Y)                              over real and edited images
    renata         min_F max_A L(F(X), Y) − β L(A(R, Y), S)      over both (Eq. 2)
    renata_filter  the same, but the adversary's term is over the real images alone

The adversary is in ad.py. The edited images (Eq. 3) come from generative/editing/, for the studies
that params.yaml lists under `augment`. Our three variants take grafts in their place: real
images, each with a share of an edit's change.
"""

from typing import Any

RUNS: dict[str, dict[str, Any]] = {
    "ia": {"method": "baseline", "data": "augmented"},
    "renata": {"method": "ad", "data": "augmented"},
    "renata_filter": {"method": "ad", "data": "augmented", "filtered": True},
    "graft": {"method": "baseline", "data": "grafted"},
    "graft_ad": {"method": "ad", "data": "grafted"},
    "graft_filter": {"method": "ad", "data": "grafted", "filtered": True},
}
