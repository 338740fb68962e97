"""The metrics' names, in the order that tables list them."""

PARITY_GAPS = ("dpd", "eop", "eod_sum", "eod_max")
SOFT_GAPS = tuple(f"{name}_soft" for name in PARITY_GAPS)
GAPS = ("acc_gap", "auc_gap", *PARITY_GAPS, *SOFT_GAPS)

OVERALL = ("acc", "acc_gap", "acc_min", "auc", "auc_gap", "auc_min", "ap", *PARITY_GAPS, *SOFT_GAPS)

# `tpr` and `tnr` are the accuracies in a group's two cells.
BY_GROUP = ("acc", "auc", "ap", "positive_rate", "tpr", "tnr")


def largest_value(metric: str) -> float:
    """Every metric starts at 0. All end at 1, except the sums of two gaps."""
    return 2.0 if metric.startswith("eod_sum") else 1.0
