"""The Fréchet distance between real and generated pictures, in a named feature space.

It has the form of FID but not Inception's features, so it compares with no published figure.
"""

import numpy as np
import torch
from torch import Tensor, nn

from renata.errors import InputError
from renata.generative.images import to_tensor
from renata.generative.stylegan.networks import Conv
from renata.generative.stylegan.spec import RANDOM_FEATURES

BATCH = 50


def frechet_distance(a: np.ndarray, b: np.ndarray) -> float:
    """‖μ_a − μ_b‖² + tr(Σ_a + Σ_b − 2 (Σ_a Σ_b)^½), for rows of features."""
    cov_a, cov_b = np.cov(a, rowvar=False), np.cov(b, rowvar=False)
    cross = np.sqrt(np.linalg.eigvals(cov_a @ cov_b).real.clip(min=0)).sum()
    shift = np.square(a.mean(axis=0) - b.mean(axis=0)).sum()
    return float(shift + np.trace(cov_a + cov_b) - 2 * cross)


class RandomCnn(nn.Module):
    """The mean and maximum of each channel in three untrained layers: colour, texture and spots."""

    def __init__(self) -> None:
        super().__init__()
        with torch.random.fork_rng():
            torch.manual_seed(0)
            self.layers = nn.ModuleList([Conv(3, 16), Conv(16, 32, 2), Conv(32, 64, 2)])

    def forward(self, x: Tensor) -> Tensor:
        pooled = []
        for layer in self.layers:
            x = layer(x)
            pooled += [x.mean(dim=(2, 3)), x.amax(dim=(2, 3))]
        return torch.cat(pooled, dim=1)


class Pretrained(nn.Module):
    """The pooled last layer of a timm network, at the pictures' own size."""

    def __init__(self, name: str) -> None:
        import timm  # slow to import, and the default features do without it

        super().__init__()
        try:
            self.network = timm.create_model(name, pretrained=True, num_classes=0)
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"cannot load the features '{name}': {error}\nIn the preset's gan section, name "
                f"another timm network, or set features to {RANDOM_FEATURES} to need no download."
            ) from None
        self.config = timm.data.resolve_model_data_config(self.network)

    def forward(self, x: Tensor) -> Tensor:
        mean, std = (x.new_tensor(self.config[key])[:, None, None] for key in ("mean", "std"))
        return self.network(((x + 1) / 2 - mean) / std)


class FeatureDistance:
    def __init__(self, features: str, real: np.ndarray, device: torch.device) -> None:
        network = RandomCnn() if features == RANDOM_FEATURES else Pretrained(features)
        self._network, self._device = network.to(device).eval(), device
        self._real = self._features(real)
        self.description = (
            "channel means and maxima of a fixed, untrained three-layer CNN"
            if features == RANDOM_FEATURES
            else f"the pooled last layer of the pretrained {features}"
        )

    def __call__(self, pictures: np.ndarray) -> float:
        return frechet_distance(self._real, self._features(pictures))

    @torch.no_grad()
    def _features(self, pictures: np.ndarray) -> np.ndarray:
        batches = (pictures[i : i + BATCH] for i in range(0, len(pictures), BATCH))
        features = [self._network(to_tensor(batch, self._device)) for batch in batches]
        return torch.cat(features).double().cpu().numpy()
