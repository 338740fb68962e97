"""Train a StyleGAN on chosen rows of a packed array, and write its sheets and its curve."""

import json
import math
import shutil
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from renata.checkpoint import Checkpoint, fingerprint
from renata.device import has_fast_bfloat16, mixed_precision, training_device
from renata.errors import InputError
from renata.generative.stylegan.distance import FeatureDistance
from renata.generative.stylegan.game import Game
from renata.generative.stylegan.pixels import to_pictures
from renata.generative.stylegan.sheets import save_sheet
from renata.generative.stylegan.spec import Gan
from renata.generative.stylegan.trainer import Trainer

SHEET_COLUMNS, SHEET_PICTURES = 8, 48


def train_gan(images: np.ndarray, rows: np.ndarray, spec: Gan, out: Path, scratch: Path) -> None:
    """Only `images[rows]` are read. Work in progress lies under `scratch`."""
    if len(rows) < spec.batch:
        raise InputError(f"the GAN has {len(rows)} training images, fewer than its batch size")
    device = training_device(spec.threads)
    work = scratch / f"gan-{fingerprint(spec, chain([rows], (images[row] for row in rows)))}"
    results, checkpoint = work / "results", Checkpoint(work / "checkpoint.pt")
    results.mkdir(parents=True, exist_ok=True)

    reference = np.random.default_rng(spec.seed).permutation(rows)[: spec.distance_images]
    distance = FeatureDistance(spec.features, images[reference], device)
    torch.manual_seed(spec.seed)
    trainer = Trainer(Game(images.shape[1], spec, device), images, rows)
    if state := checkpoint.load():
        trainer.restore(state)

    period = math.ceil(spec.total_kimg * 1000 / spec.batch / spec.snapshots)  # steps per snapshot
    steps = spec.snapshots * period
    done, total = trainer.steps * spec.batch, steps * spec.batch
    with tqdm(desc="gan", initial=done, total=total, unit="img", mininterval=2) as progress:
        while trainer.steps < steps:
            trainer.step()
            progress.update(spec.batch)
            if trainer.steps % period == 0:
                trainer.check()
                samples = _fixed_samples(trainer.game, max(len(reference), SHEET_PICTURES))
                trainer.curve.append(distance(samples[: len(reference)]))
                trainer.reseed()
                progress.set_postfix(distance=trainer.curve[-1])
                number = "" if trainer.steps == steps else f"-{trainer.steps * spec.batch:09d}"
                sheet = results / f"samples{number}.jpg"
                save_sheet(samples[:SHEET_PICTURES], SHEET_COLUMNS, sheet)
            if checkpoint.is_due():
                checkpoint.save(trainer.state())

    _write_results(trainer, distance.description, len(reference), results)
    shutil.rmtree(out, ignore_errors=True)
    shutil.copytree(results, out)
    shutil.rmtree(work)


def _write_results(trainer: Trainer, features: str, distance_images: int, folder: Path) -> None:
    game, curve, spec = trainer.game, trainer.curve, trainer.game.spec
    game.average.save(folder / "generator.safetensors")
    period = trainer.steps * spec.batch // len(curve)
    points = [f"{i * period / 1000},{value:.6g}\n" for i, value in enumerate(curve, start=1)]
    (folder / "curve.csv").write_text("".join(["kimg,distance\n", *points]), "utf-8")
    about = {
        "size": trainer.images.shape[1],
        "train_rows": len(trainer.rows),
        "kimg": trainer.steps * spec.batch / 1000,
        "features": features,
        "distance_images": distance_images,
        "distance": float(f"{curve[-1]:.6g}"),
        "parameters": sum(weights.numel() for weights in game.average.parameters()),
        "device": game.device.type,
        "precision": "bfloat16" if spec.bfloat16 and has_fast_bfloat16(game.device) else "float32",
        "settings": spec.model_dump(),
    }
    (folder / "about.json").write_text(json.dumps(about, indent=2), "utf-8")


@torch.no_grad()
def _fixed_samples(game: Game, count: int) -> np.ndarray:
    """The same latents and noise at every snapshot, so that sheets show the same pictures grow."""
    torch.manual_seed(game.spec.seed)
    generator, batch = game.average, game.spec.batch
    with mixed_precision(game.device, game.spec.bfloat16):
        pictures = [
            to_pictures(generator(generator.draw_styles(batch), generator.draw_noise(batch)))
            for _ in range(math.ceil(count / batch))
        ]
    return np.concatenate(pictures)[:count]
