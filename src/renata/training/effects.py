"""How far each group moves a value, whatever the label."""

import numpy as np

from renata.cells import Cells


def group_effects(
    values: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    cells: Cells,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """b in value ≈ a_label + b_group, which compares groups only on labels that they share.

    Its mean over the rows is zero, and so is b of a group with no rows.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    places = labels * len(cells.groups) + groups
    sizes = np.bincount(places, weights, cells.size).reshape(cells.shape)
    sums = np.stack([np.bincount(places, weights * v, cells.size) for v in values.T], axis=1)
    sums = sums.reshape(*cells.shape, -1)
    shares = sizes / sizes.sum(axis=1, keepdims=True).clip(min=1e-300)  # these take a_label out
    members = sizes.sum(axis=0)
    normal = np.linalg.pinv(np.diag(members) - shares.T @ sizes, rcond=1e-9, hermitian=True)
    effects = normal @ (sums.sum(axis=0) - shares.T @ sums.sum(axis=1))
    return (effects - members @ effects / members.sum()) * (members > 0)[:, None]
