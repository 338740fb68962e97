"""Train the network of renata/ita/close_up.py, and overwrite its weights.

`python -m benchmarks.train_close_up FOLDER` reads FairFace's folder, and needs the package yuface.
Its detector, YuNet, supplies the landmarks to learn, so they are model-labelled.
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
import yuface
from PIL import Image
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm, trange

from benchmarks.face_detector import LAST_HELD_OUT, fairface
from benchmarks.not_close_ups import STORED_PX, not_close_ups
from renata.ita.close_up import LEAST_SPREAD, MIRRORED, SIDE_PX, WEIGHTS

CHANNELS = (1, 16, 32, 48, 64)
STEPS, HALF_BATCH, OTHERS = 9000, 64, 60_000
SURE = 0.75  # YuNet's least confidence


def landmarks_by_yunet(face: Image.Image) -> np.ndarray | None:
    """As offsets from the centre, in fractions of the picture."""
    bgr = np.pad(np.asarray(face.resize((64, 64)))[..., ::-1], ((16, 16), (16, 16), (0, 0)))
    _, boxes, points = yuface.detect(np.ascontiguousarray(bgr), SURE)
    if not len(boxes) or boxes[:, 3].max() < 32:
        return None
    return points[boxes[:, 3].argmax()].reshape(5, 2)[[0, 1, 3, 4]] / 64 - 0.75 + 0.5 / 64


def network() -> nn.Sequential:
    blocks = [
        nn.Sequential(nn.Conv2d(a, b, 3, 2, 1), nn.BatchNorm2d(b), nn.ReLU())
        for a, b in pairwise(CHANNELS)
    ]
    head = [nn.Linear(CHANNELS[-1] * 9, 64), nn.ReLU(), nn.Linear(64, 9)]
    return nn.Sequential(*blocks, nn.Flatten(), *head)


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(low, high)


def varied(stored: Tensor, landmarks: Tensor) -> tuple[Tensor, Tensor]:
    """Mirrored, moved, turned, scaled, on a wall and in another light. Half move only a little."""
    n = len(stored)
    reach = torch.where(torch.rand(n) < 0.5, 0.3, 1.0)
    zoom, turn = (reach * uniform(-0.15, 0.45, n)).exp(), reach * uniform(-0.3, 0.3, n)
    mirror = torch.where(torch.rand(n) < 0.5, -1, 1)
    rows = [mirror * turn.cos(), -turn.sin(), mirror * turn.sin(), turn.cos()]
    linear = zoom[:, None, None] * torch.stack(rows, 1).view(n, 2, 2)
    shift = reach[:, None, None] * uniform(-0.25, 0.25, n, 2, 1)
    grid = functional.affine_grid(torch.cat([linear, shift], 2), [n, 1, SIDE_PX, SIDE_PX], False)
    x = (stored[:, None] / 255) ** uniform(-0.4, 0.5, n, 1, 1, 1).exp()
    x = functional.grid_sample(x, grid, padding_mode="border", align_corners=False)
    on_wall = (grid.abs().amax(-1) > 1)[:, None] & (torch.rand(n, 1, 1, 1) < 0.5)
    x = torch.where(on_wall, torch.rand(n, 1, 1, 1), x)
    x = torch.lerp(x, functional.avg_pool2d(x, 3, 1, 1, False, False), torch.rand(n, 1, 1, 1) ** 2)
    x = x * uniform(60, 300, n, 1, 1, 1) + torch.randn_like(x) * uniform(0, 1.7, n, 1, 1, 1) ** 2
    spread, mean = torch.std_mean(x, (1, 2, 3), keepdim=True)
    moved = (linear.inverse() @ (landmarks.mT - shift / 2)).mT
    moved = torch.where(mirror[:, None, None] < 0, moved[:, MIRRORED], moved)
    return (x - mean) / (spread + LEAST_SPREAD), moved.flatten(1)


def trained(faces: Tensor, landmarks: Tensor, others: Tensor) -> nn.Sequential:
    """Half of the others in a batch are drawn by their last loss, since most are soon too easy."""
    net = network()
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, STEPS, pct_start=0.1)
    is_face = torch.arange(2 * HALF_BATCH) < HALF_BATCH
    last_loss = torch.full((len(others),), 0.01)
    for _ in trange(STEPS, mininterval=20):
        face = torch.randint(len(faces), (HALF_BATCH,))
        hard = torch.multinomial(last_loss, HALF_BATCH // 2, replacement=True)
        other = torch.cat([hard, torch.randint(len(others), (HALF_BATCH // 2,))])
        x, target = varied(torch.cat([faces[face], others[other]]), landmarks[face].repeat(2, 1, 1))
        out = net(x)
        losses = functional.binary_cross_entropy_with_logits(
            out[:, 0], is_face.float(), reduction="none"
        )
        last_loss[other] = losses[~is_face].detach().clamp(0.002, 1)
        optimiser.zero_grad()
        (losses.mean() + 8 * functional.l1_loss(out[is_face, 1:], target[is_face])).backward()
        optimiser.step()
        schedule.step()
    return net.eval()


def save(net: nn.Sequential) -> None:
    parts: list = list(net)
    *blocks, _, hidden, _, out = parts
    fused = [nn.utils.fuse_conv_bn_eval(convolution, norm) for convolution, norm, _ in blocks]
    layers = {str(n): layer for n, layer in enumerate(fused)} | {"hidden": hidden, "out": out}
    weights = nn.ModuleDict(layers).half().state_dict()
    save_file(weights, WEIGHTS, {"data": "FairFace, Kärkkäinen and Joo, CC BY 4.0"})


def main() -> None:
    torch.manual_seed(0)
    pictures = fairface(Path(sys.argv[1]))
    numbers = pictures.rows["id"].str.extract(r"train/(\d+)", expand=False).astype(float)
    faces, landmarks = [], []
    for row in tqdm(np.flatnonzero(numbers > LAST_HELD_OUT).tolist(), mininterval=20):
        picture = pictures.picture(row)
        if (points := landmarks_by_yunet(picture)) is not None:
            faces.append(picture.convert("L").reduce(2))
            landmarks.append(points)
    stored = np.stack([np.asarray(face.resize((STORED_PX, STORED_PX))) for face in faces])
    arrays = stored, np.array(landmarks, np.float32), not_close_ups(faces, OTHERS)
    save(trained(*map(torch.from_numpy, arrays)))


if __name__ == "__main__":
    main()
