"""Small made-up data for the tests of training and methods."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch

from renata.datasets.store import DatasetFacts
from renata.experiment.runs import find_method
from renata.partition.split import build_partition
from renata.partition.study import Study
from renata.pipeline.paths import dataset_named, load_partition, study_folder
from renata.training.examples import Batch, Examples
from renata.training.loop import fit_method, probabilities
from renata.training.method import Task
from renata.training.networks import build_classifier
from renata.training.recipe import Recipe

COLUMNS = [1, 1, 1]
RECIPES = {
    "table": Recipe(network="mlp", hidden=[16, 16], lr=0.01, epochs=8, mixed_precision=False),
    "images": Recipe(network="small_cnn", lr=0.005, epochs=6, batch_size=32, mixed_precision=False),
}


def examples(kind, rows=256, seed=0, groups=2):
    """The label shows in one channel and the group in another. Group 1 has more positives."""
    rng = np.random.default_rng(seed)
    group = rng.integers(groups, size=rows)
    label = (rng.random(rows) < np.where(group == 1, 0.7, 0.3)).astype(int)
    values = np.column_stack([label * 2 - 1, group - 0.5, np.zeros(rows)])
    values += rng.normal(0, 0.5, values.shape)
    if kind == "table":
        return Examples.of_inputs(values.astype("float32"), label, group)
    pixels = 128 + 40 * values[:, None, None, :] + rng.normal(0, 8, (rows, 8, 8, 3))
    return Examples.of_inputs(pixels.clip(0, 255).astype("uint8"), label, group)


def trained(name, kind="table", recipe=None, groups=2, **settings):
    method, recipe = find_method(name), RECIPES[kind].model_copy(update=recipe)
    train, validation = (examples(kind, seed=seed, groups=groups) for seed in (0, 1))
    task = Task(recipe, groups)
    return fit_method(method, method.Settings(**settings), task, train, validation, 0, COLUMNS)[0]


def scores(method, kind="table"):
    return probabilities(method.network, examples(kind, seed=2))[:, 1]


def untrained(name, kind="table", network=None, recipe=None, **settings):
    method, recipe = find_method(name), RECIPES[kind].model_copy(update=recipe)
    torch.manual_seed(0)
    network = network or build_classifier(recipe, COLUMNS)
    return method(network, method.Settings(**settings), Task(recipe, 2))


def batch(inputs, labels, groups, fair=None):
    fair = [True] * len(labels) if fair is None else fair
    return Batch(torch.as_tensor(inputs).float(), *map(torch.tensor, (labels, groups, fair)))


def logit_network():
    """A network whose one input is its logit, so that losses can be worked by hand."""
    network = build_classifier(Recipe(network="concat"), [1])
    network.output.load_state_dict({"weight": torch.tensor([[0.0], [1]]), "bias": torch.zeros(2)})
    return network


def people(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    ill = rng.integers(2, size=rows)
    return pd.DataFrame(
        {
            "id": np.arange(rows).astype(str),
            "person": np.arange(rows).astype(str),
            "ill": np.array(["no", "yes"])[ill],
            "sex": rng.choice(["female", "male"], rows),
            "age": rng.integers(20, 60, rows),
            "marker": ill * 2 + rng.normal(0, 0.5, rows),
        }
    )


def study(**changes):
    values = {
        "dataset": "toy",
        "preset": "toy",
        "label": {"column": "ill"},
        "protected": {"column": "sex"},
        "exclude": [{"label": "yes", "group": "female"}],
        "split": {"test_per_cell": 20},
    }
    return Study.parse(values | changes, "studies.toy")


def write_study(rows, images=None, **changes):
    """A prepared data set and its partition, both called toy, in the working directory."""
    folder = dataset_named("toy").folder
    Path(folder).mkdir(parents=True, exist_ok=True)
    facts = DatasetFacts(kind="table", digest="0", features=["sex", "age", "marker"])
    if images is not None:
        facts = DatasetFacts(kind="images", digest="0")
        np.save(folder / "images.npy", images)
    rows.to_parquet(folder / "rows.parquet")
    (folder / "about.json").write_text(facts.model_dump_json())
    partition, _ = build_partition(rows, facts, study(**changes))
    partition.save(study_folder("toy") / "real")
    return load_partition("toy")
