"""Choosing studies, and the check before a long run. DVC itself is in test_dag.py."""

import shutil
from collections import namedtuple
from contextlib import chdir

import pytest
from official_layouts import build_aptos
from scratch_project import REPO, run_script

from renata.errors import InputError
from renata.study import runner
from renata.study.preflight import check, model_bytes
from renata.study.project import Pipeline, find_studies, open_studies, quick_studies

PARAMS = """\
root: .
report: {alphas: [0.5]}
datasets:
  aptos: {reader: aptos, size: 32}
user_data: {}
ita:
  aptos: {kind: fundus}
studies:
  fundi:
    dataset: aptos
    preset: tiny
    seeds: 2
    label: {column: grade, cutoff: 2, names: [healthy, referable]}
    protected: {ita: lab8, cutoff: 19}
    exclude: [{label: referable, group: dark}]
    split: {train_rows: 12, validation_share: 0.25, test_per_cell: 3}
augment: {}
runs:
  fundi-baseline: {study: fundi, data: real, method: baseline}
  fundi-ad: {study: fundi, data: real, method: ad, beta: [0.5, 1]}
presets:
  tiny:
    train: {network: small_cnn}
"""
Usage = namedtuple("Usage", "free")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Stands in for `dvc repro ita@aptos` by running the same scripts."""

    def repro(pipeline, target):
        assert target == "ita@aptos"
        with chdir(pipeline.folder):
            for stage in ("prepare", "ita"):
                run_script(stage, "aptos")

    monkeypatch.setattr(Pipeline, "repro", repro)
    monkeypatch.setattr(Pipeline, "validate", lambda _: None)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "dvc-state"))
    monkeypatch.delenv("RENATA_DATA", raising=False)
    (tmp_path / "params.yaml").write_text(PARAMS)
    return tmp_path


@pytest.fixture
def with_data(project):
    build_aptos(project / "data/external/aptos", count=48, unpacked=True)
    return project


def squeezed(text: str) -> str:
    return " ".join(text.split())


def test_a_study_is_found_in_either_pipeline():
    found = find_studies(["aptos_cpu", "adult"], REPO)
    assert {study: pipeline.folder for study, pipeline in found.items()} == {
        "aptos_cpu": REPO / "stages/paper",
        "adult": REPO / "stages/long",
    }
    assert found["aptos_cpu"].reports == found["adult"].reports == REPO.resolve() / "reports"


def test_all_is_every_study_on_open_data_with_the_quick_ones_first():
    studies = list(open_studies(REPO))
    assert studies[:3] == list(quick_studies(REPO)) and len(studies) == 10 and "adult" in studies


def test_a_misspelt_study_names_the_nearest():
    with pytest.raises(InputError, match="no study 'eyepac': did you mean 'eyepacs'"):
        find_studies(["eyepac"], REPO)


@pytest.mark.parametrize(
    ("arguments", "is_fine"), [([], True), (["all"], True), (["fundi"], False)]
)
def test_missing_data_fails_a_named_study_only(project, monkeypatch, capsys, arguments, is_fine):
    def refuse(reader, folder):
        raise InputError(f"put train.csv in {folder}")

    monkeypatch.setattr(runner, "obtain", refuse)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: Usage(free=10**12))
    assert runner.run(arguments, project) is is_fine
    advice = f"Skipped fundi: put train.csv in {project / 'data/external/aptos'}"
    assert advice in capsys.readouterr().out


def test_the_check_shows_the_data_the_disk_and_every_cell(with_data, capsys):
    check(["fundi"], with_data)
    output = squeezed(capsys.readouterr().out)
    assert "aptos2019-blindness-detection.zip (48 files)" in output
    assert "Disk: about" in output
    assert "healthy dark 12 3 1 3" in output  # available, train, validation, test
    assert "referable dark 12 0 0 3" in output
    assert output.endswith("Ready: fundi")


def test_the_check_names_missing_files_and_downloads_nothing(project, monkeypatch, capsys):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: Usage(free=10**12))
    with pytest.raises(InputError, match="not ready: fundi"):
        check([], project)
    output = capsys.readouterr().out
    assert "train.csv, from https://www.kaggle.com/" in output
    assert "the download 10.0 GB" in output
    assert not (project / "data").exists()


def test_a_short_cell_stops_a_run_with_the_param_to_change(with_data, capsys):
    (with_data / ".dvc").mkdir()
    (with_data / ".dvc/config").write_text("[core]\nno_scm = true\nanalytics = false\n")
    shutil.copy(REPO / "dvc.yaml", with_data)
    (with_data / "params.yaml").write_text(PARAMS.replace("test_per_cell: 3", "test_per_cell: 13"))
    assert not runner.run(["fundi"], with_data)
    output = squeezed(capsys.readouterr().out)
    assert "label group has needs healthy dark 12 13" in output
    assert "lower `split.test_per_cell`" in output


def test_a_full_disk_stops_the_check_before_anything_is_packed(with_data, monkeypatch, capsys):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: Usage(free=1000))
    with pytest.raises(InputError, match="not ready"):
        check(["fundi"], with_data)
    output = capsys.readouterr().out
    assert "packed images 0.3 MB" in output  # 48 × 32 × 32 × 3, twice
    assert "lower `studies.fundi.seeds`" in output
    assert not (with_data / "data/datasets").exists()


def test_models_are_counted_per_setting_and_seed(project):
    convolutions = 9 * (3 * 16 + 16 * 32 + 32 * 64)
    floats = convolutions + 4 * (16 + 32 + 64) + (64 * 2 + 2) + 2 * 3  # last, the normalisation
    one_model = 4 * floats + 3 * 8  # and each batch norm's step counter
    assert model_bytes(Pipeline.at(project).params, "fundi") == 2 * (3 * 2) * one_model
