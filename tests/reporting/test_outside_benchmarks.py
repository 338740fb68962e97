"""What a page says of published figures on other people's benchmarks, and of each run's choices."""

from dataclasses import replace

import pytest
from made_up_reports import PROVENANCE, Model, make_study

from renata.datasets.waterbirds import CREDIT
from renata.study.reports.background import limits
from renata.study.reports.page import study_page
from renata.study.reports.papers import hook
from renata.study.reports.papers.page import stands_in
from renata.study.reports.papers.published import experiments

MODELS = {"baseline": Model(1, 2), "crm": Model(1, 0), "mine": Model(1, 1)}


def rotating(folder, weights, credit=CREDIT, models=MODELS):
    """Its one fold is the study itself."""
    provenance = PROVENANCE | {"versions": {}, "weights": f"{weights}@0abc at 224 px, in float32"}
    runs = {"baseline": {"provenance": provenance}, "mine": {"is_recommended": True}}
    about = {"credit": credit, "kind": "features", "excluded": []}
    study = make_study(folder, models, per_cell=50, runs=runs, **about)
    folds = {"ill / dark": replace(study.aggregates, hidden=("ill", "dark"))}
    return replace(study, aggregates=replace(study.aggregates, rotates=True).with_folds(folds))


@pytest.mark.parametrize("weights", ["vit_small_patch14_dinov2.lvd142m", "resnet50.tv_in1k"])
def test_the_crm_papers_figures_stand_beside_ours_on_waterbirds(tmp_path, weights):
    study = rotating(tmp_path, weights)
    (section,) = (s for s in study_page(study).sections if "published" in s.title)
    (table,) = section.blocks
    rows = {row.cells[0].text: [cell.text for cell in row.cells[1:]] for row in table.rows}
    worst, accuracy = (study.main.runs["crm"].card.figure(m).value for m in ("cell_min", "acc"))
    assert rows["CRM"] == ["78.7", f"{100 * worst:.1f}", "87.1", f"{100 * accuracy:.1f}"]
    assert rows["Group DRO"] == ["42.3", "", "77.9", ""]  # which this study doesn't run
    assert not rows["mine"][0] and rows["mine"][1]
    assert f"fine-tune or freeze. Ours is {weights}, frozen. So" in table.notes[-1]


def test_the_excerpt_keeps_the_strongest_rival_and_marks_a_poor_verdict(tmp_path):
    rivals = {"erase": Model(1, 0.2), "jtt": Model(1, 1.8), "dfr": Model(0.3, 2)}
    study = rotating(tmp_path / "birds", "resnet50.tv_in1k", models=MODELS | rivals)
    rows = {row.cells[0].text: row.cells[1:] for row in hook.waterbirds_table([study], "").rows}
    assert [*rows] == ["baseline", "dfr", "crm", "Best other rival", "mine"]
    erase = study.main.runs["erase"].card.figure("cell_min").value
    best = rows["Best other rival"][1]
    assert best.text == f"{100 * erase:.1f}" and "erase, of 2" in best.detail
    assert rows["crm"][0].text == "78.7" and rows["dfr"][1].detail.endswith("; worse")
    assert not hook.waterbirds_table([rotating(tmp_path / "b", "vit", credit="Birds")], "")


def test_they_stand_beside_no_other_data_or_protocol(tmp_path):
    assert not hook.beside_crm(rotating(tmp_path / "other", "resnet50.tv_in1k", credit="Birds"))
    assert not hook.beside_crm(make_study(tmp_path / "one", MODELS, per_cell=50, credit=CREDIT))


def test_a_page_states_each_runs_number_of_settings(eyes, tmp_path):
    assert "was 1 for baseline, renata, renata_filter and ceiling; 2 for ad." in (
        eyes.folder / "README.md"
    ).read_text("utf-8").replace("\\", "")
    alone = make_study(tmp_path / "a", {"baseline": Model(1, 2), "crm": Model(1, 0)}, per_cell=50)
    assert "from was 1 for every run." in str(limits(alone))
    assert "in each fold was 1 for every run." in str(limits(rotating(tmp_path / "b", "vit")))


@pytest.mark.parametrize(("protected", "is_named"), [("ITA", True), ("sex", False)])
def test_training_by_ita_and_testing_by_a_label_stands_in_for_table_4(
    tmp_path, protected, is_named
):
    study = make_study(tmp_path, MODELS, per_cell=50, transfer=True, protected=[protected])
    assert ("RENATA's Table 4" in str(study_page(study))) == is_named
    (table_4,) = (each for each in experiments() if each.name == "Table 4")
    renamed = replace(study)
    vars(renamed)["boards"] = dict(zip(["main", "skin_type"], study.boards.values(), strict=True))
    assert stands_in(renamed, table_4) == is_named
