"""dvc.yaml lists, for each stage, exactly the code that the stage runs."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from renata.datasets.reader import reader_names
from renata.experiment.runs import method_names
from renata.pipeline.deps import imported_modules, imported_names, stage_modules, with_current_deps

REPO = Path(__file__).parents[2]
DVC_YAML = (REPO / "dvc.yaml").read_text("utf-8")
STAGES = {name: s.get("do", s) for name, s in yaml.safe_load(DVC_YAML)["stages"].items()}
# validate reads what each method needs from its class.
NEED_TORCH = {"validate", "gan", "augment", "judge", "train"}


def listed_modules(stage: str, reader: str = "", method: str = "") -> set[Path]:
    modules = set()
    for dep in STAGES[stage]["deps"]:
        if dep.startswith("${root}/src/"):
            dep = dep.replace("${item.reader}", reader).replace("${item.method}", method)
            path = REPO / dep.removeprefix("${root}/")
            modules |= set(path.glob("*.py")) if path.is_dir() else {path}
    return {p.relative_to(REPO) for p in modules if p.suffix == ".py" and p.stem != "__init__"}


def test_each_stage_lists_exactly_what_it_imports():
    assert with_current_deps(DVC_YAML, REPO) == DVC_YAML, "./run deps rewrites the lists"
    methods = {Path(f"src/renata/methods/{name}.py") for name in method_names()}
    for stage in STAGES:
        by_name = methods if stage == "validate" else set()
        assert listed_modules(stage) == stage_modules(stage, REPO) | by_name, stage


def test_every_script_is_a_stage_that_runs_it():
    assert {script.stem for script in (REPO / "stages").glob("*.py")} == STAGES.keys()
    for name, stage in STAGES.items():
        remote = "$RENATA_REMOTE " if name in NEED_TORCH - {"validate"} else ""
        assert stage["cmd"].startswith(
            f"PYTHONPATH=${{root}}/src python {remote}${{root}}/stages/{name}.py"
        )
        assert f"${{root}}/stages/{name}.py" in stage["deps"]


def test_the_paper_pipeline_is_a_real_copy():
    copy = REPO / "stages/paper/dvc.yaml"
    assert not copy.is_symlink()
    assert copy.read_text("utf-8") == DVC_YAML, "./run deps copies it"


def test_a_training_depends_on_its_own_method_alone():
    listed = listed_modules("train", method="ad")
    assert {path.name for path in listed if path.parent.name == "methods"} == {"ad.py"}


def test_a_data_set_depends_on_its_own_reader_alone():
    readers = {Path(f"src/renata/datasets/{name}.py") for name in reader_names()}
    for stage in ("download", "prepare"):
        assert listed_modules(stage, "osmi") & readers == {Path("src/renata/datasets/osmi.py")}


def test_sub_packages_start_with_a_docstring_alone():
    """Which is why no stage needs to list them. No stage imports the command line."""
    for init in (REPO / "src/renata").glob("*/**/__init__.py"):
        if init.parent.name != "cli":
            assert len(ast.parse(init.read_bytes()).body) == 1, init


@pytest.mark.parametrize("stage", sorted(STAGES.keys() - NEED_TORCH))
def test_stages_that_need_no_torch_never_import_it(stage):
    for file in [Path(f"stages/{stage}.py"), *stage_modules(stage, REPO)]:
        names = imported_names(ast.parse((REPO / file).read_bytes()))
        assert not {"torch", "timm"} & {name.partition(".")[0] for name in names}, file


def test_imports_are_followed_into_functions_and_not_into_type_hints(tmp_path):
    sources = {
        "script.py": "from renata.a import thing\nimport numpy",
        "src/renata/a.py": "def thing():\n    from renata import b",
        "src/renata/b.py": "import renata.a\nif TYPE_CHECKING:\n    import renata.c",
        "src/renata/c.py": "",
    }
    (tmp_path / "src/renata").mkdir(parents=True)
    for name, source in sources.items():
        (tmp_path / name).write_text(source)
    found = imported_modules([Path("script.py")], tmp_path)
    assert found == {Path("src/renata/a.py"), Path("src/renata/b.py")}


REALLY_IMPORTED = """
import importlib, json, runpy, sys
found = []
for script, by_name in json.loads(sys.argv[1]):
    for name in [name for name in sys.modules if name.startswith("renata")]:
        del sys.modules[name]
    runpy.run_path(script)
    list(map(importlib.import_module, by_name))
    found.append([m.__file__ for name, m in sys.modules.items() if name.startswith("renata")])
print(json.dumps(found))
"""


@pytest.mark.slow
def test_python_itself_imports_nothing_that_is_not_listed():
    """The lists come from reading the source. Here the interpreter has the say."""
    cases = [(stage, "", "") for stage in STAGES]
    cases += [(stage, name, "") for stage in ("download", "prepare") for name in reader_names()]
    cases += [("train", "", name) for name in method_names()]
    jobs = [
        (
            f"stages/{stage}.py",
            [f"renata.datasets.{reader}"] * bool(reader)
            + [f"renata.methods.{method}"] * bool(method),
        )
        for stage, reader, method in cases
    ]
    command = [sys.executable, "-c", REALLY_IMPORTED, json.dumps(jobs)]
    output = subprocess.run(command, cwd=REPO, check=True, capture_output=True).stdout
    for case, files in zip(cases, json.loads(output), strict=True):
        imported = {Path(file).relative_to(REPO) for file in files if "__init__" not in file}
        assert imported <= listed_modules(*case), case
