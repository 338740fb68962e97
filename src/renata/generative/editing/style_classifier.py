"""C2: a fully connected network that repeats C1's answer from an image's styles."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

WIDTH, BATCH, EPOCHS = 128, 128, 20


class StyleClassifier(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, styles: Tensor, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", styles.mean(dim=0))
        self.register_buffer("deviation", styles.std(dim=0))
        # A smooth activation, since its gradient is the direction of the edit.
        self.layers = nn.Sequential(
            nn.Linear(styles[0].numel(), WIDTH), nn.SiLU(), nn.Linear(WIDTH, classes)
        )

    def forward(self, styles: Tensor) -> Tensor:
        return self.layers(((styles - self.mean) / self.deviation).flatten(1))


def fit_style_classifier(styles: Tensor, targets: Tensor, jitter: float = 0) -> StyleClassifier:
    """`targets` holds C1's probabilities for the image of each row of styles."""
    network = StyleClassifier(styles, targets.shape[1]).to(styles.device)
    # Strong decay: a C2 that memorises its samples can be moved without moving the image.
    optimizer = torch.optim.AdamW(network.parameters(), lr=0.002, weight_decay=1.0)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(styles)).split(BATCH):
            optimizer.zero_grad()
            noise = jitter * network.deviation * torch.randn_like(styles[rows])
            F.cross_entropy(network(styles[rows] + noise), targets[rows]).backward()
            optimizer.step()
        schedule.step()
    return network.requires_grad_(False)
