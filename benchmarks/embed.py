"""Embedding with DINOv2-small at 112 px: its speed on one thread or the GPU, and its heap."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
import yaml
from PIL import Image

from benchmarks.growth import peak_heap
from benchmarks.measure import Result, in_fresh_process, seconds
from renata.datasets.store import DatasetFacts
from renata.study.outputs import dataset_named
from renata.training.backbones import Embedder
from renata.training.device import best_device, claim_process

BACKBONE, SIZE = "vit_small_patch14_dinov2.lvd142m", 112
IMAGES, ROUNDS = 2048 if torch.cuda.is_available() else 64, 4  # the first round warms up
HEAP_IMAGES, HEAP_SIZE = 500, 28  # stored at SIZE, and shown this small to keep the run short


def against_a_plain_loop() -> Iterator[Result]:
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        np.save(folder / "images.npy", pictures := _pictures(IMAGES))
        (folder / "all").mkdir()
        for number, picture in enumerate(pictures):
            Image.fromarray(picture).save(folder / f"all/{number}.jpg")
        ours, plain = (IMAGES / in_fresh_process(side, folder) for side in (_ours, _plain))
    sides = f"{ours:,.1f} images/s against {plain:,.1f} in a plain float32 loop over ImageFolder"
    yield Result("Embedding", sides, ours / plain, at_least=2)

    usual, large = _heap(HEAP_IMAGES), _heap(10 * HEAP_IMAGES)
    sides = f"at most {large / 1e6:,.0f} MB against {usual / 1e6:,.0f} MB"
    yield Result("The heap of `embed` for ten times the images", sides, large / usual, at_most=1.1)


def _pictures(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(256, size=(count, SIZE, SIZE, 3), dtype="uint8")


def _ours(folder: Path) -> float:
    claim_process(threads=1)
    embed, images = Embedder(BACKBONE, SIZE), np.load(folder / "images.npy", mmap_mode="r")
    return median([seconds(lambda: embed(images)) for _ in range(ROUNDS)][1:])


def _plain(folder: Path) -> float:
    import timm
    from torchvision.datasets import ImageFolder

    torch.set_num_threads(1)
    device = best_device()
    network = timm.create_model(BACKBONE, True, num_classes=0, img_size=SIZE).to(device).eval()
    config = timm.data.resolve_model_data_config(network) | {"input_size": (3, SIZE, SIZE)}
    images = ImageFolder(folder, timm.data.create_transform(**config))

    @torch.no_grad()
    def embed() -> None:
        loader = torch.utils.data.DataLoader(images, 64)
        torch.cat([network(inputs.to(device)).cpu() for inputs, _ in loader])

    return median([seconds(embed) for _ in range(ROUNDS)][1:])


def _heap(count: int) -> int:
    params = {
        "datasets": {"noise": {"reader": "phantom", "size": SIZE}},
        "embed": {"features": {"dataset": "noise", "backbone": BACKBONE, "size": HEAP_SIZE}},
    }
    with TemporaryDirectory() as folder:
        Path(folder, "params.yaml").write_text(yaml.safe_dump(params), "utf-8")
        prepared = folder / dataset_named("noise").folder
        prepared.mkdir(parents=True)
        np.save(prepared / "images.npy", _pictures(count))
        pd.DataFrame({"id": range(count)}).to_parquet(prepared / "rows.parquet")
        (prepared / "about.json").write_text(
            DatasetFacts(kind="images", digest="").model_dump_json()
        )
        return peak_heap(folder, "embed", "features")
