"""Which rows of a batch a fairness criterion compares."""

from collections.abc import Iterator
from typing import Literal

from torch import Tensor

from renata.training.examples import Batch

Criterion = Literal["dp", "eo"]  # demographic parity, or equalised odds
SOFT_GAP = {"dp": "dpd_soft", "eo": "eod_sum_soft"}


def compared_rows(batch: Batch, criterion: Criterion) -> Iterator[list[Tensor]]:
    """Each group's row positions, on the CPU: once for dp, and once per label for eo.

    A comparison with fewer than two groups, as with an excluded cell, is left out.
    """
    batch = batch.on_host
    strata = (
        [batch.fair] if criterion == "dp" else [batch.fair & (batch.labels == y) for y in (0, 1)]
    )
    for stratum in strata:
        present = batch.groups[stratum].unique()
        if len(present) > 1:
            yield [(stratum & (batch.groups == group)).nonzero()[:, 0] for group in present]
