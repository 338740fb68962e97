"""From a seed to a trained method, and from a network to scores."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from renata.device import training_device
from renata.spec import Spec
from renata.training.examples import Examples
from renata.training.loop import Loop
from renata.training.method import Method, Task
from renata.training.networks import Classifier, build_classifier
from renata.training.recipe import Recipe


def fit_method(
    method_class: type[Method],
    settings: Spec,
    task: Task,
    train: Examples,
    validation: Examples,
    seed: int,
    column_widths: Sequence[int] = (),
    classes: int = 2,
    work: Path | None = None,
) -> tuple[Method, list[dict[str, float]]]:
    """The trained method and its losses per epoch. One seed gives every method the same start."""
    recipe, device = task.recipe, training_device(task.recipe.threads)
    if method_class.sampling:
        recipe = recipe.model_copy(update={"sampling": method_class.sampling})
    torch.manual_seed(seed)
    network = build_classifier(recipe, column_widths, classes).to(device)
    method = method_class(network, settings, task).to(device)
    loop = Loop(recipe, train, validation, seed, device, work)
    method.fit(loop)
    return method.eval(), loop.history


def fit_classifier(
    recipe: Recipe,
    train: Examples,
    validation: Examples,
    seed: int,
    classes: int = 2,
    work: Path | None = None,
) -> Classifier:
    """A plain image classifier."""
    task = Task(recipe, groups=int(train.groups.max()) + 1)
    method, _ = fit_method(
        Method, Method.Settings(), task, train, validation, seed, (), classes, work
    )
    return method.network


@torch.no_grad()
def probabilities(network: Classifier, examples: Examples) -> np.ndarray:
    """Shaped (rows, classes). In float64, where confident scores don't round to a tie."""
    network.eval()
    batches = examples.in_order(network.output.weight.device)
    logits = torch.cat([network(batch.inputs) for batch in batches])
    return logits.cpu().double().softmax(dim=1).numpy()
