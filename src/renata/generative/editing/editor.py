"""Draw generated images from a neighbouring cell, and edit them into the missing one."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from renata.generative.editing.descent import Descent, log_odds
from renata.generative.editing.spec import Augment, Factor
from renata.generative.editing.style_classifier import fit_style_classifier
from renata.generative.stylegan.generator import Generator
from renata.generative.stylegan.pixels import to_pictures

Cell = dict[Factor, int]
Classify = Callable[[np.ndarray], dict[Factor, np.ndarray]]

BATCH = 64
# Unmixed samples have one w at every scale, from which C2 couldn't tell which scale does what.
MIXING = 0.9
CANDIDATES_PER_SOURCE = 64
SHARPNESS = 4  # an edit can't repair the factor that it doesn't change, so that one counts more


@dataclass(frozen=True)
class Edits:
    before: np.ndarray
    after: np.ndarray
    reached: np.ndarray  # whether C2 came to the softmax value
    in_cell: np.ndarray  # whether C1 puts the edited image in the cell


class Editor:
    def __init__(self, generator: Generator, c1: Classify, spec: Augment) -> None:
        self.generator, self.c1, self.spec = generator, c1, spec
        self.mean_style = generator.draw_styles(spec.samples).mean(dim=0)
        styles = self._draw_styles(spec.samples, MIXING)
        answers = [
            c1(to_pictures(generator(batch, generator.draw_noise(len(batch)))))
            for batch in tqdm(styles.split(BATCH), "C1 labels samples", unit="batch", mininterval=2)
        ]
        self.c2 = {}
        for factor in answers[0]:
            targets = torch.from_numpy(np.concatenate([answer[factor] for answer in answers]))
            self.c2[factor] = fit_style_classifier(styles, targets.to(styles), spec.jitter)
        scales = spec.edited_scales(generator.sizes[-1])
        self.movable = styles.new_tensor([size in scales for size in generator.sizes])
        spread = styles.var(dim=0).mean().sqrt().item()
        self.step_length = spec.step * spread * math.sqrt(len(scales) * styles.shape[2])

    def edit(self, cell: Cell, count: int) -> Edits:
        """At most `BATCH` at a time, or large pictures would not fit in memory."""
        spec, generator = self.spec, self.generator
        descend = Descent(
            changed=log_odds(self.c2[spec.change], cell[spec.change]),
            held=log_odds(self.c2[spec.other], cell[spec.other]) if spec.hold else None,
            movable=self.movable,
            softmax=spec.softmax,
            step_length=self.step_length,
            max_steps=spec.max_steps,
        )
        sources, noise = self._draw_sources(cell, count), generator.draw_noise(count)
        edited, reached = descend(sources)
        before, after = (to_pictures(generator(styles, noise)) for styles in (sources, edited))
        hits = [chances.argmax(axis=1) == cell[name] for name, chances in self.c1(after).items()]
        return Edits(before, after, reached.cpu().numpy(), np.all(hits, axis=0))

    def _draw_styles(self, count: int, mixing: float = 0) -> Tensor:
        return self.mean_style.lerp(self.generator.draw_styles(count, mixing), self.spec.truncation)

    def _draw_sources(self, cell: Cell, count: int) -> Tensor:
        """Drawn by C2's chances, since the surest styles alone would all look alike."""
        change, other = self.spec.change, self.spec.other
        styles = self._draw_styles(count * CANDIDATES_PER_SOURCE)
        lacks = 1 - self.c2[change](styles).softmax(dim=1)[:, cell[change]]
        shares = self.c2[other](styles).softmax(dim=1)[:, cell[other]]
        return styles[torch.multinomial(lacks * shares**SHARPNESS + 1e-12, count)]
