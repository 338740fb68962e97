import io
import subprocess
import tarfile
from pathlib import Path

import pytest

from renata.errors import InputError
from renata.study import upgrade
from renata.study.git import git
from renata.study.init import PLOT_TEMPLATES, create_project, installed_pin, signed
from renata.study.upgrade import FIRST_RELEASE, upgrade_project

CHECKOUT = Path(__file__).parents[2]
COPIED = {
    "src/renata/__init__.py": "",
    "src/renata/methods/ad.py": "beta = 1\n",
    "src/renata/training/loop.py": "epochs = 1\n",
    "stages/train.py": "train = 1\n",
    "dvc.yaml": "stages: {}\n",
    "README.md": "The code is in src/.\n",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def commit(folder):
    write(folder, {"params.yaml": "# mine\n", ".dvc/config": ""})
    author = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "Start"]):
        git(folder, *step)


@pytest.fixture
def copying(tmp_path, monkeypatch):
    """A project that holds a copy of a very small first release."""
    write(tmp_path, COPIED)
    commit(tmp_path)
    names = {path: git(tmp_path, "rev-parse", f"HEAD:{path}").strip() for path in FIRST_RELEASE}
    monkeypatch.setattr(upgrade, "FIRST_RELEASE", names)
    return tmp_path


def test_an_upgrade_replaces_the_pipeline_and_the_pin_alone(tmp_path):
    create_project(tmp_path)
    assert upgrade_project(tmp_path) == []
    fresh = contents(tmp_path)
    older = {
        "dvc.yaml": signed("stages: {}\n"),
        "requirements.txt": "numpy\nrenata[ray] @ file:///old.whl  # 0.0\nrenata-extras\n",
    }
    write(tmp_path, older)
    assert upgrade_project(tmp_path) == ["Wrote requirements.txt", "Wrote dvc.yaml"]
    assert contents(tmp_path) == fresh | {
        "requirements.txt": f"numpy\n{installed_pin('[ray]')}renata-extras\n".encode(),
    }


def test_an_edited_pipeline_is_never_overwritten(tmp_path):
    create_project(tmp_path)
    with (tmp_path / "dvc.yaml").open("a") as file:
        file.write("  mine: {cmd: make}\n")
    with pytest.raises(InputError, match=r"work of yours.*\n  dvc\.yaml"):
        upgrade_project(tmp_path)
    (tmp_path / "dvc.yaml").rename(tmp_path / "mine.yaml")
    assert upgrade_project(tmp_path) == ["Wrote dvc.yaml"]


def test_the_copied_source_goes_and_the_users_files_stay(copying):
    mine = {"README.md": "Mine", "stages/plot.py": "mine", "src/notes.py": "mine"}
    write(copying, mine | {"src/renata/__pycache__/a.pyc": "", "requirements.txt": "numpy"})
    upgrade_project(copying)
    after = contents(copying)
    kept = {*mine, "params.yaml", ".dvc/config"}
    assert after.keys() == kept | {
        "dvc.yaml",
        "requirements.txt",
        "methods/README.md",
        *PLOT_TEMPLATES,
    }
    assert all(after[name].decode() == text for name, text in mine.items())
    assert after["requirements.txt"].decode() == installed_pin() + "numpy"
    assert not (copying / "src/renata").exists()
    assert upgrade_project(copying) == []


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"src/renata/methods/ad.py": "beta = 2"}, "\n  src/renata/methods/ad.py\n"),
        ({"src/renata/training/loop.py": "epochs = 2"}, "\n  src/renata/training/loop.py\n"),
        ({"src/renata/datasets/mine.py": ""}, "\n  src/renata/datasets/mine.py\n"),
        ({"stages/train.py": ""}, "\n  stages/train.py\n"),
        ({"stages/second/dvc.yaml": ""}, "\n  stages/second/dvc.yaml\n"),
        ({"dvc.yaml": "stages: {mine: {}}"}, "\n  dvc.yaml\n"),
        ({"src/renata/methods/blind.py": ""}, "already has a method called blind.py"),
        ({"src/renata/methods/a.py": "1", "methods/a.py": "2"}, "already has a method called a.py"),
        (
            {"src/renata/methods/a.py": "import renata.gone"},
            r'(?s)"src/renata/methods/a.py", line 1.*No module named .renata.gone',
        ),
        ({"requirements.lock": ""}, "checkout of renata"),
    ],
)
def test_what_cannot_be_carried_over_is_refused_before_any_change(copying, files, message):
    write(copying, files)
    before = contents(copying)
    with pytest.raises(InputError, match=message):
        upgrade_project(copying)
    assert contents(copying) == before


def test_a_copy_that_git_never_held_as_released_is_refused(tmp_path):
    write(tmp_path, COPIED)
    commit(tmp_path)
    with pytest.raises(InputError, match="can't be told from its code"):
        upgrade_project(tmp_path)


def test_a_folder_that_is_no_project_is_refused(tmp_path):
    with pytest.raises(InputError, match="no project"):
        upgrade_project(tmp_path)


def test_copies_of_the_first_releases_methods_are_carried_over(tmp_path):
    paths = ["src/renata", "dvc.yaml", ":(glob)stages/*.py"]
    done = subprocess.run(["git", "archive", "ce50251", *paths], cwd=CHECKOUT, capture_output=True)
    if done.returncode:
        pytest.skip("this clone lacks the first release's commit")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(tmp_path, filter="data")
    write(tmp_path, {"README.md": (tmp_path / "src/renata/project/template/README.md").read_text()})
    commit(tmp_path)
    methods = tmp_path / "src/renata/methods"
    # A copy of `thresholds` would need the special case that the training code had for it.
    names = {file.stem for file in methods.glob("*.py")} - {"__init__", "thresholds"}
    for name in names:
        (methods / f"my_{name}.py").write_bytes((methods / f"{name}.py").read_bytes())
    plain = (methods / "group_dro.py").read_text()

    upgrade_project(tmp_path)
    assert {file.stem for file in tmp_path.rglob("*.py")} == {f"my_{name}" for name in names}
    assert {path.name for path in tmp_path.iterdir()}.isdisjoint({"src", "stages"})
    carried = (tmp_path / "methods/my_group_dro.py").read_text()
    assert carried == plain.replace("renata.device", "renata.training.device")
    assert "renata upgrade" in (tmp_path / "README.md").read_text()
