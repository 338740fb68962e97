"""Editing generated images into a cell, by gradient descent in style space (RENATA, Eq. 3).

w_i ← w_i − γ ∇_{w_i} L(C2({w_i}), y)   for the chosen scales i

γ is set per step so that every step has the same length, which leaves the path as it is.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from renata.generative.editing.classifiers import fit_style_classifier
from renata.generative.editing.spec import Augment, Factor
from renata.generative.images import to_pictures
from renata.generative.stylegan.networks import Generator

LogOdds = Callable[[Tensor], Tensor]  # from styles to one value per row
Cell = dict[Factor, int]
Classify = Callable[[np.ndarray], dict[Factor, np.ndarray]]

BATCH = 64
STEPS_PER_CHECK = 10  # asking whether all have arrived waits for the GPU
# Unmixed samples have one w at every scale, from which C2 couldn't tell which scale does what.
MIXING = 0.9
CANDIDATES_PER_SOURCE = 64
SHARPNESS = 4  # an edit can't repair the factor that it doesn't change, so that one counts more


def log_odds(classifier: Callable[[Tensor], Tensor], wanted: int) -> LogOdds:
    """log(p / (1 − p)). It rises along the cross entropy's descent, and never saturates."""

    def of(styles: Tensor) -> Tensor:
        logits = classifier(styles)
        others = torch.cat([logits[:, :wanted], logits[:, wanted + 1 :]], dim=1)
        return logits[:, wanted] - others.logsumexp(dim=1)

    return of


@dataclass(frozen=True)
class Descent:
    """Moves styles until C2 gives the wanted class the softmax value."""

    changed: LogOdds
    held: LogOdds | None  # the path stays on this one's level set
    movable: Tensor  # one flag per scale
    softmax: float
    step_length: float
    max_steps: int

    def __call__(self, styles: Tensor) -> tuple[Tensor, Tensor]:
        """The edited styles, and which of them reached the softmax value."""
        goal = math.log(self.softmax / (1 - self.softmax))
        level = self.held(styles) if self.held else styles.new_zeros(len(styles))
        for number in range(self.max_steps):
            value, gradient = self._slope(self.changed, styles)
            going = (value < goal)[:, None, None]
            if number % STEPS_PER_CHECK == 0 and not going.any():
                break
            if self.held:
                drifted, normal = self._slope(self.held, styles)
                back = normal / _dot(normal, normal)
                step = self._scaled(gradient - _dot(gradient, normal) * back)
                # Newton's step back onto the level set, which curves away from its tangent.
                correction = (level - drifted)[:, None, None] * back
                step += torch.where(
                    _is_shorter(correction, step), correction, self._scaled(correction)
                )
            else:
                step = self._scaled(gradient)
            styles = styles + going * step
        return styles, self.changed(styles) >= goal

    def _slope(self, function: LogOdds, styles: Tensor) -> tuple[Tensor, Tensor]:
        with torch.enable_grad():
            styles = styles.detach().requires_grad_()
            value = function(styles)
            (gradient,) = torch.autograd.grad(value.sum(), styles)
        return value.detach(), gradient * self.movable[:, None]

    def _scaled(self, direction: Tensor) -> Tensor:
        return self.step_length * direction / _dot(direction, direction).sqrt()


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(dim=(1, 2), keepdim=True) + 1e-20


def _is_shorter(a: Tensor, b: Tensor) -> Tensor:
    return _dot(a, a) < _dot(b, b)


@dataclass(frozen=True)
class Edits:
    before: np.ndarray
    after: np.ndarray
    reached: np.ndarray  # whether C2 came to the softmax value
    in_cell: np.ndarray  # whether C1 puts the edited image in the cell


class Editor:
    """Fits C2 to a generator, then draws styles beside a cell and descends into it."""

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

    def descent(self, cell: Cell) -> Descent:
        spec = self.spec
        return Descent(
            changed=log_odds(self.c2[spec.change], cell[spec.change]),
            held=log_odds(self.c2[spec.other], cell[spec.other]) if spec.hold else None,
            movable=self.movable,
            softmax=spec.softmax,
            step_length=self.step_length,
            max_steps=spec.max_steps,
        )

    def edit(self, cell: Cell, count: int) -> Edits:
        """At most `BATCH` at a time, or large pictures would not fit in memory."""
        generator = self.generator
        sources, noise = self._draw_sources(cell, count), generator.draw_noise(count)
        edited, reached = self.descent(cell)(sources)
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
