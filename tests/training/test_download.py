"""Weights whose download breaks off midway, from a server on this machine."""

import io
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
import safetensors.torch
import timm
import torch

from renata.errors import InputError
from renata.training import backbones
from renata.training.backbones import Backbone

NAME = "test_resnet.r160_in1k"
TWO_TRIES = f"""
import time
from renata.errors import InputError
from renata.training.backbones import Backbone

time.sleep = lambda _: None  # between the Hub's own retries
try:
    Backbone("{NAME}").build(32)
except InputError as error:
    print(repr(str(error)), flush=True)
input()
print(Backbone("{NAME}").build(32).bn1.bias.sum().item())
"""


class Weights(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        self.send_header("Content-Length", str(len(self.server.content)))
        self.send_header("X-Repo-Commit", "c" * 40)
        self.send_header("ETag", '"weights"')
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content[: 1000 if self.server.is_broken else None])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Weights) as server:
        server.is_broken, server.address = True, f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def weights():
    state = timm.create_model(NAME).state_dict()
    state["bn1.bias"][0] = 7
    return state


def test_from_the_hub(server, weights, tmp_path):
    server.content = safetensors.torch.save(weights)
    variables = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    variables |= {"HF_ENDPOINT": server.address, "HF_HOME": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", TWO_TRIES], env=variables, **pipes) as user:
        refusal = user.stdout.readline()
        server.is_broken = False
        second_try, _ = user.communicate("\n")
    assert f"cannot load the network '{NAME}'" in refusal and "try again" in refusal
    assert float(second_try) == 7


def test_from_a_plain_address(server, weights, tmp_path, monkeypatch):
    torch.save(weights, content := io.BytesIO())
    server.content, source = content.getvalue(), {"url": f"{server.address}/w.pth", "hf_hub_id": ""}
    for key, value in source.items():
        monkeypatch.setattr(timm.models._registry._model_pretrained_cfgs[NAME], key, value)
    monkeypatch.setattr(backbones, "_pretrained_config", backbones._pretrained_config.__wrapped__)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    with pytest.raises(InputError, match="try again"):
        Backbone(NAME).build(32)
    server.is_broken = False
    assert Backbone(NAME).build(32).bn1.bias.sum() == 7

    monkeypatch.setattr(timm, "create_model", lambda *_, **__: 1 / 0)
    with pytest.raises(InputError):
        Backbone(NAME).build(32)
    assert (tmp_path / "hub/checkpoints/w.pth").exists()  # a later fault costs no whole file
