"""Train a StyleGAN on chosen rows of a packed array, and write its sheets and its curve."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from renata.device import best_device, has_fast_bfloat16, mixed_precision
from renata.errors import InputError
from renata.generative.stylegan.checkpoint import fingerprint, load_checkpoint, save_checkpoint
from renata.generative.stylegan.distance import FeatureDistance
from renata.generative.stylegan.game import Game
from renata.generative.stylegan.pixels import to_pictures, to_tensor
from renata.generative.stylegan.sheets import save_sheet
from renata.generative.stylegan.spec import Gan

SHEET_COLUMNS, SHEET_PICTURES = 8, 48


def train_gan(images: np.ndarray, rows: np.ndarray, spec: Gan, out: Path, scratch: Path) -> None:
    """Only `images[rows]` are read. Work in progress lies under `scratch`; `out` appears whole."""
    if len(rows) < spec.batch:
        raise InputError(f"the GAN has {len(rows)} training images, fewer than its batch size")
    torch.set_num_threads(spec.threads)
    work = scratch / f"gan-{fingerprint(images, rows, spec)}"
    results, checkpoint = work / "results", work / "checkpoint.safetensors"
    results.mkdir(parents=True, exist_ok=True)

    device = best_device()
    reference = np.random.default_rng(spec.seed).permutation(rows)[: spec.distance_images]
    distance = FeatureDistance(spec.features, images[reference], device)
    torch.manual_seed(spec.seed)
    game = Game(images.shape[1], spec, device)
    curve = load_checkpoint(game, checkpoint) if checkpoint.exists() else []

    steps = math.ceil(spec.total_kimg * 1000 / spec.batch / spec.snapshots)  # per snapshot
    period = steps * spec.batch
    done, total = len(curve) * period, spec.snapshots * period
    with tqdm(desc="gan", initial=done, total=total, unit="img", mininterval=2) as progress:
        for snapshot in range(len(curve), spec.snapshots):
            first = snapshot * steps
            _train_period(game, images, rows, range(first, first + steps), progress)
            samples = _fixed_samples(game, max(len(reference), SHEET_PICTURES))
            curve.append(distance(samples[: len(reference)]))
            progress.set_postfix(distance=curve[-1])
            last = len(curve) == spec.snapshots
            name = "samples.jpg" if last else f"samples-{len(curve) * period:09d}.jpg"
            save_sheet(samples[:SHEET_PICTURES], SHEET_COLUMNS, results / name)
            save_checkpoint(game, curve, checkpoint)

    game.average.save(results / "generator.safetensors")
    points = [f"{i * period / 1000},{value:.6g}\n" for i, value in enumerate(curve, start=1)]
    (results / "curve.csv").write_text("".join(["kimg,distance\n", *points]), "utf-8")
    about = {
        "size": images.shape[1],
        "train_rows": len(rows),
        "kimg": total / 1000,
        "features": distance.description,
        "distance_images": len(reference),
        "distance": float(f"{curve[-1]:.6g}"),
        "parameters": sum(weights.numel() for weights in game.average.parameters()),
        "device": device.type,
        "precision": "bfloat16" if spec.bfloat16 and has_fast_bfloat16(device) else "float32",
        "settings": spec.model_dump(),
    }
    (results / "about.json").write_text(json.dumps(about, indent=2), "utf-8")
    shutil.rmtree(out, ignore_errors=True)
    shutil.move(results, out)
    shutil.rmtree(work)


def _train_period(
    game: Game, images: np.ndarray, rows: np.ndarray, steps: range, progress: tqdm
) -> None:
    """Seeded by its first step, so a resumed training repeats an uninterrupted one."""
    spec = game.spec
    random = np.random.default_rng([spec.seed, steps.start])
    torch.manual_seed(int(random.integers(2**32)))
    for step in steps:
        real = images[random.choice(rows, spec.batch, replace=False)]
        if spec.mirror:
            real[::2] = real[::2, :, ::-1]
        if not game.play(to_tensor(real, game.device), step).isfinite():
            raise InputError(
                f"the GAN diverged after {step * spec.batch} images. "
                "Lower learning_rate in the preset's gan section."
            )
        progress.update(spec.batch)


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
