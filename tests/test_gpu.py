"""The CUDA path. All but the tests on the meta device skip unless `./run gpu` runs them."""

import warnings
from contextlib import contextmanager

import numpy as np
import pytest
import torch
import toy

from renata.experiment.runs import find_method
from renata.generative.stylegan.networks import Generator
from renata.generative.stylegan.spec import Gan
from renata.generative.stylegan.train import Game, Trainer, train_gan
from renata.methods.renata_plus import RenataPlus, _Recoloured
from renata.training.additive import Softmax, _FineTuning
from renata.training.loop import Loop, logits
from renata.training.networks import build_classifier

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
ON_IMAGES = {
    name: (method, method.Settings())
    for name in toy.BY_GRADIENT
    if "images" in (method := find_method(name)).kinds
}
ON_IMAGES["renata_plus"] = _Recoloured, RenataPlus.Settings()
ON_IMAGES["crm"] = _FineTuning, Softmax.over_cells(np.ones((2, 2), bool))
GAN = Gan(channels=4, batch=4, total_kimg=0.08, snapshots=2, distance_images=4)
PICTURES = np.random.default_rng(0).integers(256, size=(8, 32, 32, 3), dtype="uint8")


@pytest.fixture(params=["meta", pytest.param("cuda", marks=needs_gpu)])
def device(request, monkeypatch):
    """The meta device holds no values, so a step that reads one fails there, GPU or not."""
    if request.param == "meta":
        monkeypatch.setattr(torch, "autocast", lambda *_, **__: torch.enable_grad())
        for optimizer in (torch.optim.Adam, torch.optim.SGD):  # fused ones refuse it
            monkeypatch.setattr(optimizer, "step", lambda _: None)
    return torch.device(request.param)


@contextmanager
def no_waiting(device):
    if device.type != "cuda":
        yield
        return
    with warnings.catch_warnings(action="ignore"):
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize("name", list(ON_IMAGES))
def test_a_training_step_never_waits_for_the_device(name, device):
    recipe, (method_class, settings) = toy.RECIPES["images"], ON_IMAGES[name]
    recipe = recipe.model_copy(update={"mixed_precision": True, "image_size": 16})
    data = toy.examples("images", 32).with_synthetic(PICTURES[:, :8, :8], [1] * 8, [0] * 8, True)
    task = toy.task_of(data, data, recipe.model_dump(include={"mixed_precision", "image_size"}))
    network = build_classifier(recipe, (), method_class.outputs(task, settings)).to(device)
    method = method_class(network, settings, task).to(device)
    optimizer = torch.optim.SGD(network.parameters(), 0.1)
    batches = Loop(task, device).extra_epoch()
    method.step(next(batches), optimizer)  # the first one may tune kernels
    with no_waiting(device):
        loss = method.step(next(batches), optimizer)
    assert loss.device.type == device.type


def test_a_gan_step_never_waits_for_the_device(device):
    spec = GAN.model_copy(update={"augment_probability": 0.8, "spots": 4})
    trainer = Trainer(Game(32, spec, device), PICTURES, np.arange(8))
    trainer.step()
    trainer.steps = 16  # the next one has R1
    with no_waiting(device):
        trainer.step()
    assert trainer.game.generator.start.grad.device.type == device.type


@needs_gpu
@pytest.mark.parametrize("name", ["baseline", "ad", "groupmixnorm"])
def test_a_method_learns_on_the_gpu_in_mixed_precision(name):
    method = toy.trained(name, "images", {"mixed_precision": True})
    assert method.network.output.weight.is_cuda
    correct = (toy.scores(method, "images") >= 0.5) == toy.examples("images", seed=2).labels
    assert correct.mean() > 0.85


def test_scoring_turns_tf32_off_and_then_on_again():
    network, seen = build_classifier(toy.RECIPES["images"], ()), []
    network.register_forward_hook(lambda *_: seen.append(torch.backends.cudnn.conv.fp32_precision))
    logits(network, toy.examples("images", 4))
    assert (seen, torch.backends.cudnn.conv.fp32_precision) == (["ieee"], "tf32")


@needs_gpu
def test_a_model_scores_alike_on_the_gpu_and_the_cpu():
    network, rows = toy.trained("baseline", "images").network, toy.examples("images", seed=2)
    assert logits(network, rows) == pytest.approx(logits(network.cpu(), rows), abs=1e-4)


@needs_gpu
def test_a_gan_resumes_on_the_gpu_and_opens_on_a_cpu(tmp_path, monkeypatch, capsys):
    def train():
        train_gan(PICTURES, np.arange(8), GAN, tmp_path / "gan", tmp_path / "scratch")

    monkeypatch.setenv("RENATA_CHECKPOINT_SECONDS", "0")
    step = Trainer.step
    with monkeypatch.context() as broken, pytest.raises(ZeroDivisionError):
        broken.setattr(Trainer, "step", lambda self: step(self) if self.steps < 12 else 1 / 0)
        train()
    train()
    assert "Resuming from" in capsys.readouterr().out
    generator = Generator.load(tmp_path / "gan/generator.safetensors")
    assert generator(generator.draw_styles(2), generator.draw_noise(2)).isfinite().all()
