import os
from pathlib import Path

import pytest

from renata.study import sources
from renata.study.sources import contents_digest, data_folder


@pytest.fixture
def root(tmp_path, monkeypatch):
    for name in ("RENATA_DATA", "DVC_ROOT"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def test_a_checkout_finds_the_data_beside_it_and_a_project_its_own(root):
    (root.parent / "shared/data").mkdir(parents=True)
    assert data_folder("osmi", root) == root / "data/external/osmi"
    (root / "requirements.lock").touch()
    assert data_folder("osmi", root) == root.parent / "shared/data/osmi"


@pytest.mark.parametrize(("named", "found"), [("", "data/external"), ("mine", "mine")])
def test_an_experiments_copy_finds_the_workspaces_data(root, monkeypatch, named, found):
    (home := root / "stages/long").mkdir(parents=True)
    (home / "params.yaml").write_text("root: ../..")
    monkeypatch.setenv("DVC_ROOT", str(home))
    monkeypatch.setenv("RENATA_DATA", named)
    assert data_folder("osmi", Path("/a/copy")) == root / found / "osmi"


def test_a_read_only_data_folder_serves_what_it_has(root, tmp_path, monkeypatch):
    monkeypatch.setenv("RENATA_DATA", str(tmp_path))
    assert data_folder("adult", root) == tmp_path / "adult"
    (tmp_path / "osmi").mkdir()
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert data_folder("osmi", root) == tmp_path / "osmi"
    assert data_folder("adult", root) == root / "data/external/adult"


def test_a_digest_follows_the_bytes_alone_and_reads_them_once(root, monkeypatch):
    file = root / "pictures/0.png"
    file.parent.mkdir()
    file.write_text("0")
    first = contents_digest(file.parent, root)
    os.utime(file, (1, 1))
    assert contents_digest(file.parent, root) == first
    file.write_text("1")
    assert (second := contents_digest(file.parent, root)) != first
    monkeypatch.delattr(sources, "file_digest")
    assert contents_digest(file.parent, root) == second
