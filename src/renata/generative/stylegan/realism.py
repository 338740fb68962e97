"""How real generated pictures look, in a frozen feature space.

The Fréchet distance has the form of FID but not Inception's features, so it compares with no
published figure. The AUC says whether a classifier could learn "generated" in place of a label.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.distance import pdist, squareform
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn

from renata.errors import InputError
from renata.generative.images import at_size, to_tensor
from renata.generative.stylegan.networks import Conv
from renata.generative.stylegan.spec import RANDOM_FEATURES, SMALLEST_PX
from renata.training.backbones import Embedder
from renata.training.device import best_device, full_float32, own_random_state

FOLDS = 5
BATCH = 50
COMPARED, LEAST_VARIETY = 128, 0.1


def frechet_distance(a: np.ndarray, b: np.ndarray) -> float:
    """‖μ_a − μ_b‖² + tr(Σ_a + Σ_b − 2 (Σ_a Σ_b)^½), for rows of features."""
    cov_a, cov_b = np.cov(a, rowvar=False), np.cov(b, rowvar=False)
    cross = np.sqrt(np.linalg.eigvals(cov_a @ cov_b).real.clip(min=0)).sum()
    shift = np.square(a.mean(axis=0) - b.mean(axis=0)).sum()
    return float(shift + np.trace(cov_a + cov_b) - 2 * cross)


def generated_auc(real: np.ndarray, generated: np.ndarray) -> float | None:
    """Of a linear classifier between rows of features, on held-out folds. 0.5 is a perfect fake."""
    if (folds := min(FOLDS, len(real), len(generated))) < 2:
        return None
    is_generated = np.repeat([0, 1], [len(real), len(generated)])
    classifier = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
    rows = np.concatenate([real, generated])
    return float(
        cross_val_score(classifier, rows, is_generated, cv=folds, scoring="roc_auc").mean()
    )


def variety(pictures: np.ndarray) -> float:
    """The usual distance from a picture to the nearest other, which a few modes can't keep up."""
    distances = pdist(at_size(pictures, SMALLEST_PX).reshape(len(pictures), -1))
    return float(np.median(np.sort(squareform(distances))[:, 1]))


def refuse_collapse(real: np.ndarray, generated: np.ndarray, sheets: Path) -> None:
    count = min(len(real), len(generated))
    ours, theirs = variety(generated[:count]), variety(real[:count])
    if ours < LEAST_VARIETY * theirs:
        raise InputError(
            f"the GAN has collapsed: its pictures differ from one another {ours / theirs:.0%} as "
            f"much as real ones do. See {sheets / 'samples.jpg'}. In the preset's gan section, "
            "lower `learning_rate`, or raise `r1_gamma` or `batch`"
        )


class RandomCnn(nn.Module):
    """The mean and maximum of each channel in three untrained layers: colour, texture and spots."""

    def __init__(self) -> None:
        super().__init__()
        with own_random_state(0, torch.device("cpu")):
            self.layers = nn.ModuleList([Conv(3, 16), Conv(16, 32, 2), Conv(32, 64, 2)])

    def forward(self, x: Tensor) -> Tensor:
        pooled = []
        for layer in self.layers:
            x = layer(x)
            pooled += [x.mean(dim=(2, 3)), x.amax(dim=(2, 3))]
        return torch.cat(pooled, dim=1)

    @torch.no_grad()
    @full_float32()
    def embed(self, pictures: np.ndarray) -> np.ndarray:
        device = next(self.parameters()).device
        batches = (pictures[i : i + BATCH] for i in range(0, len(pictures), BATCH))
        return torch.cat([self(to_tensor(batch, device)) for batch in batches]).cpu().numpy()


class Features:
    """Of uint8 pictures. A timm network is shown them at `size`."""

    def __init__(self, name: str, size: int) -> None:
        self._embed: Callable[[np.ndarray], np.ndarray]
        if name == RANDOM_FEATURES:
            self._embed = RandomCnn().to(best_device()).embed
            self.description = "channel means and maxima of a fixed, untrained three-layer CNN"
        else:
            self._embed = Embedder(name, size, bfloat16=False)
            self.description = f"those of the pretrained {name} at {size} px"

    def __call__(self, pictures: np.ndarray) -> np.ndarray:
        return self._embed(pictures).astype(float)
