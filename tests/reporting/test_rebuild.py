import json
import shutil
from pathlib import Path

import pytest
from made_up_reports import ALPHAS

from renata.errors import InputError
from renata.reporting.rebuild import SOURCES, differences, rebuild


def files(folder: Path) -> dict[Path, bytes]:
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_aggregates_and_context_give_the_same_bytes_again(reports: Path, tmp_path: Path) -> None:
    for source in SOURCES:
        shutil.copytree(reports / "eyes" / source, tmp_path / "eyes" / source)
    assert rebuild(tmp_path, ALPHAS) == ["eyes"]
    assert files(tmp_path / "eyes") == files(reports / "eyes")


def test_another_alpha_and_the_check(reports: Path, tmp_path: Path) -> None:
    study = Path(shutil.copytree(reports / "awkward", tmp_path / "awkward"))
    rebuild(tmp_path, [1])
    runs = json.loads((study / "metrics.json").read_bytes())["awkward"]
    fall = runs["baseline"]["acc_gap"] - runs["mine"]["acc_gap"]
    assert runs["mine"]["cai_1"] == pytest.approx(fall, abs=2e-4)

    results = study / "results.csv"
    results.write_bytes(results.read_bytes().replace(b"0.500000", b"0.500001", 1))
    (study / "tables/stale.md").touch()
    (study / "figures/cells.svg").unlink()
    before = files(tmp_path)
    changed = ["awkward/figures/cells.svg", "awkward/results.csv", "awkward/tables/stale.md"]
    assert differences(tmp_path, [1]) == changed
    assert files(tmp_path) == before


def test_nothing_to_rebuild(tmp_path: Path) -> None:
    with pytest.raises(InputError, match="build a study first"):
        differences(tmp_path, ALPHAS)


def test_an_alpha_out_of_range(reports: Path) -> None:
    with pytest.raises(InputError, match="between 0 and 1"):
        rebuild(reports, [1.5])
