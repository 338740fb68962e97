"""What Windows lacks is taken away here. That is as near as a test on Linux can come."""

import os
import subprocess
import sys

import numpy as np
import pytest
import toy
from PIL import Image

from renata import example_table
from renata.cli import app

BASE_COMMANDS = {"audit", "fit", "ita", "predict"}
PROJECT_COMMANDS = {c.callback.__name__ for c in app.registered_commands} - BASE_COMMANDS

# The libraries choose by `sys.platform`, which must stay true for them, so they are loaded first.
WITHOUT_POSIX = """
import builtins, ctypes, os, platform, signal, sys
import joblib, skops.io, timm, torch

platform.libc_ver = lambda: ("", "")
for name in "SIGHUP SIGKILL SIGALRM SIGUSR1 SIGPIPE SIGQUIT".split():
    delattr(signal, name)
for name in "fork killpg setsid getpgid".split():
    delattr(os, name)

def is_ours(frame):
    return frame.f_globals.get("__name__", "").startswith("renata")

def importing(name, *more, real=builtins.__import__, **options):
    if name in ("fcntl", "grp", "pwd", "resource", "termios") and is_ours(sys._getframe(1)):
        raise ModuleNotFoundError(name)
    return real(name, *more, **options)

def opening(self, name, *more, real=ctypes.CDLL.__init__, **options):
    assert name or not is_ours(sys._getframe(1)), "CDLL(None)"
    real(self, name, *more, **options)

def refusing_mapped(event, arguments):
    if event == "shutil.rmtree" and sys.platform == "linux":
        with open("/proc/self/maps") as maps:
            assert f"{os.path.abspath(arguments[0])}/" not in maps.read(), "still mapped"

sys.addaudithook(refusing_mapped)
builtins.__import__, ctypes.CDLL.__init__ = importing, opening

import renata
from renata.cli import app

for name in renata.__all__:
    getattr(renata, name)
for line in sys.argv[1:]:
    app(line.split(), standalone_mode=False)
"""


def test_the_base_commands_need_nothing_that_windows_lacks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example_table().to_csv("visits.csv", index=False)
    rng = np.random.default_rng(0)
    for n in range(240):
        (folder := tmp_path / "skin" / "ab"[n % 2] / "cd"[n // 2 % 2]).mkdir(0o777, True, True)
        pixels = rng.normal((180, 130, 100 + 20 * (n % 2)), 8, (32, 32, 3))
        Image.fromarray(pixels.astype("uint8")).save(folder / f"{n}.png")
    lines = [
        "fit visits.csv --label referred --group sex --person patient --method crm --out model",
        "predict model visits.csv",
        "predict model/model.safetensors visits.csv",
        "audit visits.csv --label referred --group sex --score glucose --threshold 7",
        "ita skin/a/c --kind patch",
        "fit skin --label folder --positive b --group subfolder --method crm --size 32 --out eyes "
        f"--backbone {toy.save_backbone('vit')}",
        "predict eyes skin/a/c",
    ]
    search_path = {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", WITHOUT_POSIX, *lines]
    done = subprocess.run(command, env=os.environ | search_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count(",prediction") == 3


@pytest.mark.parametrize("command", sorted(PROJECT_COMMANDS))
def test_a_project_command_says_in_one_line_what_it_needs(renata, monkeypatch, tmp_path, command):
    monkeypatch.setattr("renata.cli.project.sys", type("sys", (), {"platform": "win32"}))
    outcome = renata(f"{command} validate" if command in ("init", "stage") else command)
    assert outcome.failed and "need Linux or macOS" in outcome.err and "\n" not in outcome.err
    assert not [*tmp_path.iterdir()]
