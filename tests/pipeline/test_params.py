"""Faults in params.yaml are named before any work starts."""

import json
import runpy
from pathlib import Path

import pytest

from renata.errors import InputError
from renata.pipeline.params import load

REPO = Path(__file__).parents[2]
VALID = """\
root: .
report: {alphas: [0.5]}
datasets:
  phantom: {reader: phantom, size: 32}
  osmi: {reader: osmi}
user_data: {}
ita:
  phantom: {kind: fundus}
studies:
  eyes:
    dataset: phantom
    preset: images
    label: {column: lesions, cutoff: 1, names: [no, yes]}
    protected: {ita: cielab, quantile: 0.5}
    exclude: [{label: yes, group: dark}]
  survey:
    dataset: osmi
    preset: table
    selection: {rule: accuracy}
    label: {column: treatment, values: [untreated, treated]}
    protected: {column: gender}
augment:
  eyes: {change: label}
runs:
  eyes-baseline: {study: eyes, data: real, method: baseline}
  eyes-renata: {study: eyes, data: augmented, method: ad, beta: [0.5, 1.0]}
  survey-baseline: {study: survey, data: real, method: baseline}
presets:
  images:
    train: {network: small_cnn, lr: 1e-6}
    gan: {total_kimg: 2}
  table:
    train: {network: mlp}
runner: {quick: [eyes]}
"""


def written(folder: Path, *edits: tuple[str, str]) -> Path:
    text = VALID
    for old, new in edits:
        assert old in text
        text = text.replace(old, new, 1)
    (folder / "params.yaml").write_text(text)
    return folder / "params.yaml"


def test_scalars_are_typed_by_the_schema_as_dvc_types_them(tmp_path):
    params = load(written(tmp_path))
    assert params.recipe_of("eyes-baseline").lr == 1e-6
    assert params.studies["eyes"].label.names == ["no", "yes"]


FAULTS = [
    ("studies:", "studys:", "unknown key 'studys': did you mean 'studies'?"),
    ("  survey:", "  paper-findings:", "reports use this name for a page of their own"),
    ("alphas:", "alpha:", "report: unknown key 'alpha': did you mean 'alphas'?"),
    ("size: 32", "sise: 32", "datasets.phantom: unknown key 'sise': did you mean 'size'?"),
    ("kind:", "kinds:", "ita.phantom: unknown key 'kinds': did you mean 'kind'?"),
    ("quantile:", "quantil:", "unknown key 'quantil': did you mean 'quantile'?"),
    ("rule:", "rules:", "studies.survey.selection: unknown key 'rules': did you mean 'rule'?"),
    ("change:", "chnage:", "augment.eyes: unknown key 'chnage': did you mean 'change'?"),
    ("beta:", "betta:", "runs.eyes-renata: unknown key 'betta': did you mean 'beta'?"),
    ("lr:", "lrr:", "presets.images.train: unknown key 'lrr': did you mean 'lr'?"),
    ("total_kimg", "kimg", "presets.images.gan: unknown key 'kimg'"),
    ("user_data: {}\n", "", "params.yaml, user_data: Field required"),
    ("data: real, ", "", "runs.eyes-baseline.data: Field required"),
    ("[0.5]", "[1.5]", "report.alphas.0: Input should be less than or equal to 1"),
    ("reader: osmi", "reader: osmy", "datasets.osmi.reader: did you mean 'osmi'?"),
    ("dataset: phantom", "dataset: fantom", "no data set 'fantom': did you mean 'phantom'?"),
    ("preset: images", "preset: image", "no preset 'image': did you mean 'images'?"),
    ("study: survey", "study: survy", "no study 'survy': did you mean 'survey'?"),
    ("method: ad", "method: add", "runs.eyes-renata.method: there is no method 'add'"),
    ("quick: [eyes]", "quick: [eye]", "runner.quick: there is no study 'eye'"),
    ("  eyes: {change", "  eye: {change", "augment: there is no study 'eye'"),
    ("  phantom: {kind", "  phantoms: {kind", "ita: there is no data set 'phantoms'"),
    ("survey-baseline", "survey-plain", "add `survey-baseline: {study: survey, data: real"),
    ("augment:\n  eyes: {change: label}", "augment: {}", "needs an entry for 'eyes' under `augm"),
    ("ita:\n  phantom: {kind: fundus}", "ita: {}", "add `phantom: {kind: ...}` under `ita`"),
    ("ita:\n", "ita:\n  osmi: {kind: face}\n", "ita.osmi: a table has no images"),
    ("augment:\n", "augment:\n  survey: {}\n", "augment.survey: only images can be generated"),
    ("    gan: {total_kimg: 2}\n", "", "add `gan: {}` to presets.images"),
    ("[{label: yes, group: dark}]", "[]", "augment.eyes: there is no cell to fill"),
    ("preset: images", "preset: images\n    split: {splits: 2}", "studies.eyes.split.splits to 1"),
    ("phantom, size: 32", "fairface, size: 24", "augment.eyes: the GAN works at 32 to 256 px"),
    ("eyes-renata", "renata", "runs.renata: a run's key is <study>-<name>"),
    ("eyes-renata", "eyes-constant", "reports use the name 'constant'"),
    ("eyes-renata", "eyes-beta0.5", "runs.eyes-beta0.5: a name is a letter, then"),
    ("eyes-renata", "eyes-baseline", "line 26: 'eyes-baseline' is already on line 25"),
    ("{label: yes,", "{label: yes, label: no,", "line 15: 'label' is already on line 15"),
    ("user_data: {}", "user_data: {osmi: {path: a, features: [b]}}", "`datasets` has this name"),
    ("preset: table", "preset: images", "the network 'small_cnn' doesn't read table"),
    ("method: ad, beta: [0.5, 1.0]", "method: thresholds", "needs rows of every cell"),
    ("runs:", "runs: [", "cannot read"),
]


@pytest.mark.parametrize(("old", "new", "message"), FAULTS)
def test_a_fault_is_named_with_its_fix(tmp_path, old, new, message):
    with pytest.raises(InputError) as caught:
        load(written(tmp_path, (old, new)))
    assert message in str(caught.value)


def test_faults_in_several_sections_are_listed_together(tmp_path):
    with pytest.raises(InputError) as caught:
        load(written(tmp_path, ("size:", "sise:"), ("lr:", "lrr:")))
    assert len(str(caught.value).splitlines()) == 2


def test_both_pipelines_are_valid_and_hold_the_documented_studies():
    root, paper = load(REPO / "params.yaml"), load(REPO / "stages/paper/params.yaml")
    assert set(root.runner.quick) == {"phantom", "osmi_gender", "osmi_age"}
    assert root.runner.quick[0].startswith("osmi")
    assert {"adult", "fairface_gender", "fairface_ita"} <= root.studies.keys()
    paper_size = {"eyepacs", "celeba_gender", "celeba_ita", "celeba_wavy"}
    cpu_size = {"celeba_gender_cpu", "celeba_ita_cpu", "celeba_wavy_cpu", "aptos_cpu"}
    assert paper.studies.keys() == paper_size | cpu_size
    assert not root.studies.keys() & paper.studies.keys()  # they share reports/


def test_an_edit_changes_only_the_checked_file_that_holds_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def checked(*edits):
        written(tmp_path, *edits)
        runpy.run_path(str(REPO / "stages/validate.py"), run_name="__main__")
        folder = tmp_path / "data/checked"
        return {p.relative_to(folder).as_posix(): p.read_text() for p in folder.rglob("*.*")}

    def changed_by(old, new):
        return {name for name, text in checked((old, new)).items() if text != before[name]}

    before = checked()
    assert json.loads(before["eyes/runs.json"]) == ["eyes-baseline", "eyes-renata"]
    assert changed_by("1e-6", "0.000001") == set()
    assert changed_by("1e-6", "1e-5") == {"eyes/train.json"}
    assert changed_by("total_kimg: 2", "total_kimg: 3") == {"eyes/gan.json"}
    assert changed_by("eyes-renata", "eyes-other") == {"eyes/runs.json"}
