import os
import sys
import time
from types import ModuleType

import pytest

from renata.errors import InputError
from renata.pipeline import stage as stage_module
from renata.pipeline.stage import running


@pytest.fixture(autouse=True)
def params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(stage_module, "_STARTED", time.time())
    path = tmp_path / "params.yaml"
    path.write_text("runs: {a: 1, b: 2}")
    return path


def test_an_input_error_exits_with_its_message():
    with pytest.raises(SystemExit, match="error: fix this"), running():
        raise InputError("fix this")


def test_editing_a_used_param_fails_the_stage(params):
    with pytest.raises(SystemExit, match=r"runs\.a changed"), running() as stage:
        stage.params("runs", "a")
        params.write_text("runs: {a: 3, b: 2}")


def test_editing_another_param_is_harmless(params):
    with running() as stage:
        stage.params("runs", "a")
        params.write_text("runs: {a: 1, b: 3}")
        assert stage.edited_inputs() == []


def test_editing_imported_code_fails_the_stage(tmp_path, monkeypatch):
    module = ModuleType("renata.helper")
    module.__file__ = str(tmp_path / "helper.py")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    with pytest.raises(SystemExit, match=r"helper\.py changed"), running():
        (tmp_path / "helper.py").touch()
        os.utime(module.__file__, (time.time(), time.time()))
