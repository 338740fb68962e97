"""Gradient descent in style space (RENATA, Eq. 3).

    w_i ← w_i − γ ∇_{w_i} L(C2({w_i}), y)   for the chosen scales i

γ is set per step so that every step has the same length, which leaves the path as it is.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

LogOdds = Callable[[Tensor], Tensor]  # from styles to one value per row


def log_odds(classifier: Callable[[Tensor], Tensor], wanted: int) -> LogOdds:
    """log(p / (1 − p)). It rises along the cross entropy's descent, and never saturates."""

    def of(styles: Tensor) -> Tensor:
        logits = classifier(styles)
        others = torch.cat([logits[:, :wanted], logits[:, wanted + 1 :]], dim=1)
        return logits[:, wanted] - others.logsumexp(dim=1)

    return of


@dataclass(frozen=True)
class Descent:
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
        for _ in range(self.max_steps):
            value, gradient = self._slope(self.changed, styles)
            going = (value < goal)[:, None, None]
            if not going.any():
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
