import json
import shutil
from pathlib import Path

import pytest
from made_up_reports import ALPHAS

from renata.errors import InputError
from renata.reporting.build import SOURCES, differences, rebuild
from renata.reporting.papers.hook import Papers
from renata.reporting.spec import About


def files(folder: Path) -> dict[Path, bytes]:
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_aggregates_and_context_give_the_same_bytes_again(reports: Path, tmp_path: Path) -> None:
    for source in SOURCES:
        shutil.copytree(reports / "eyes" / source, tmp_path / "eyes" / source)
    assert rebuild(tmp_path, ALPHAS, Papers()) == ["eyes"]
    assert files(tmp_path / "eyes") == files(reports / "eyes")


def test_another_alpha_and_the_check(reports: Path, tmp_path: Path) -> None:
    study = Path(shutil.copytree(reports / "awkward", tmp_path / "awkward"))
    rebuild(tmp_path, [1], Papers())
    runs = json.loads((study / "metrics.json").read_bytes())["awkward"]
    fall = runs["baseline"]["acc_gap"] - runs["mine"]["acc_gap"]
    assert runs["mine"]["cai_1"] == pytest.approx(fall, abs=2e-4)

    results = study / "results.csv"
    results.write_bytes(results.read_bytes().replace(b"0.500000", b"0.500001", 1))
    (study / "tables/stale.md").touch()
    (study / "figures/cells.svg").unlink()
    before = files(tmp_path)
    changed = ["awkward/figures/cells.svg", "awkward/results.csv", "awkward/tables/stale.md"]
    assert differences(tmp_path, [1], Papers()) == changed
    assert files(tmp_path) == before


def test_nothing_to_rebuild(tmp_path: Path) -> None:
    with pytest.raises(InputError, match="build a study first"):
        differences(tmp_path, ALPHAS, Papers())


def test_an_alpha_out_of_range(reports: Path) -> None:
    with pytest.raises(InputError, match="between 0 and 1"):
        rebuild(reports, [1.5], Papers())


def test_a_renamed_study_is_listed_once(reports: Path, tmp_path: Path) -> None:
    for name in ("old", "new"):
        shutil.copytree(reports / "awkward", tmp_path / name)
    shutil.copytree(reports / "paper-findings", tmp_path / "paper-findings")
    assert rebuild(tmp_path, ALPHAS, Papers(), {"new": About()}) == ["new"]
    overview = (tmp_path / "README.md").read_text("utf-8")
    assert "(new/README.md)" in overview and "(old/README.md)" not in overview
    assert [path.name for path in sorted(tmp_path.glob("*/"))] == ["new", "old"]
