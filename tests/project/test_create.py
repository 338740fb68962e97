import subprocess
from pathlib import Path

import pytest

from renata.datasets.own import read_user_data
from renata.errors import InputError
from renata.pipeline.init import create_project
from renata.pipeline.params import load

CHECKOUT = Path(__file__).parents[2]


def git(folder, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=folder, text=True)


def test_a_project_is_one_commit_of_this_code_with_valid_params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    create_project(Path())
    tracked = git(tmp_path, "ls-files").split()
    assert git(tmp_path, "status", "--porcelain", "--ignored") == ""
    for name in ("dvc.yaml", ".dvc/config", "stages/train.py", "src/renata/methods/ad.py"):
        assert name in tracked
        assert Path(name).read_bytes() == (CHECKOUT / name).read_bytes()
    assert not [name for name in tracked if "__pycache__" in name or "stages/paper" in name]
    example = read_user_data(load().user_data["example"])
    assert example.features == ["sex", "age", "glucose", "bmi", "smoker"]
    assert example.rows["person"][0] == "person 1"


def test_a_folder_with_files_in_it_is_left_alone(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    with pytest.raises(InputError, match="not an empty folder"):
        create_project(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_without_git_nothing_is_left_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="needs git"):
        create_project(tmp_path / "project")
    assert not list(tmp_path.iterdir())
