"""A training that stops at any step goes on to the result of an unbroken one."""

import resource
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
import torch
import toy

from renata.errors import InputError
from renata.experiment import sweep, workers
from renata.experiment.runs import Run, find_method, method_names
from renata.training.checkpoint import Checkpoint
from renata.training.loop import fit_method
from renata.training.method import Task
from renata.training.recipe import AdversaryRecipe

CASES = [(name, "table", {}) for name in method_names() if "table" in find_method(name).kinds]
CASES += [("ad", "images", {"take_turns": True}), ("groupmixnorm", "images", {})]
CASES += [("renata_plus", "images", {})]


class Killed(Exception):
    pass


@pytest.fixture(autouse=True)
def checkpoint_every_step(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RENATA_CHECKPOINT_SECONDS", "0")
    monkeypatch.setattr(workers, "cpu_count", lambda: 1)


def kill_after(monkeypatch, steps):
    """Returns the list of checkpoints written, which grows."""
    save, saved = Checkpoint.save, []

    def save_then_die(checkpoint, state):
        save(checkpoint, state)
        saved.append(checkpoint.path)
        if len(saved) % steps == 0:
            raise Killed

    monkeypatch.setattr(Checkpoint, "save", save_then_die)
    return saved


@pytest.mark.parametrize(("name", "kind", "settings"), CASES)
def test_every_method_resumes_exactly(name, kind, settings, monkeypatch):
    changes = {"epochs": 3, "steps_per_epoch": 3, "schedule": "one_cycle"}
    changes["adversary"] = AdversaryRecipe(pretrain_epochs=2)
    method, task = find_method(name), Task(toy.RECIPES[kind].model_copy(update=changes), 2)

    def fit(work):
        data = toy.examples(kind), toy.examples(kind, seed=1)
        return fit_method(method, method.Settings(**settings), task, *data, 0, toy.COLUMNS, 2, work)

    whole, whole_history = fit(None)
    saved, resumed = kill_after(monkeypatch, 2), None
    while not resumed:
        assert len(saved) < 20
        with suppress(Killed):
            resumed, history = fit(Path("work"))
    assert len(saved) == {"ad": 15, "rnf": 18}.get(name, 9)  # no step was made twice
    assert history == whole_history
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


def train(beta=(0.5, 1), lr=0.01):
    run = Run.parse({"study": "toy", "data": "real", "method": "ad", "beta": list(beta)}, "")
    recipe = toy.RECIPES["table"].model_copy(update={"epochs": 1, "steps_per_epoch": 4, "lr": lr})
    sweep.Sweep("x", run, "toy", recipe, 2, Path("run")).train()
    return pd.read_parquet("run/predictions.parquet")


@pytest.fixture
def killed_in_the_last_model(monkeypatch):
    toy.write_study(toy.people())
    whole = train()
    saved = kill_after(monkeypatch, 14)
    with pytest.raises(Killed):
        train()
    monkeypatch.setattr(Checkpoint, "save", lambda checkpoint, _: saved.append(checkpoint.path))
    saved.clear()
    return whole, saved


def test_finished_seeds_and_strengths_are_not_redone(killed_in_the_last_model):
    whole, steps = killed_in_the_last_model
    assert train().equals(whole)
    assert [path.parts[-3:-1] for path in steps] == [("beta=1", "seed1")] * 2
    assert not list(Path("data/checkpoints/toy").iterdir())


@pytest.mark.parametrize("change", ["recipe", "setting", "data"])
def test_other_params_or_data_start_afresh(change, killed_in_the_last_model):
    if change == "data":
        toy.write_study(toy.people(seed=1))
    train(**{"recipe": {"lr": 0.02}, "setting": {"beta": (0.5, 2)}, "data": {}}[change])
    assert len(killed_in_the_last_model[1]) == 16


def test_a_full_disk_leaves_the_last_checkpoint_whole():
    checkpoint = Checkpoint(Path("work/state.pt"))
    checkpoint.save({"weights": torch.ones(10)})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1]))  # a write stops half way
    try:
        with pytest.raises(InputError, match=r"cannot write work/state\.pt.*before is whole"):
            checkpoint.save({"weights": torch.zeros(10**6)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert checkpoint.load()["weights"].tolist() == [1] * 10
    assert [file.name for file in Path("work").iterdir()] == ["state.pt"]
