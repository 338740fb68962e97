import re
import shutil

import pytest
from made_up_reports import Model, make_study, results_in

from renata.errors import InputError
from renata.study.reports.advice import advice
from renata.study.reports.build import rebuild
from renata.study.reports.rebuild import differences

RUNS = {"ours": {"is_recommended": True}, "ceiling": {"sees_excluded": True}}
HURT, FAIR = Model(1, 1.6), Model(1, 0)


def study(folder, baseline=HURT, ours=FAIR, rival=HURT, **context):
    models = {"baseline": baseline, "ours": ours, "ad": rival, "ceiling": FAIR}
    return make_study(folder, models, runs=RUNS, **{"seeds": 1} | context)


def worst(results, run):
    return next(e for e in results.main.entries if e.name == run).card.figure("cell_min").value


def advised(*studies):
    return advice(studies)


def test_advice_is_given_for_each_kind_of_data(tmp_path):
    table = study(tmp_path / "table", kind="table")
    faces = study(tmp_path / "faces", ours=Model(0.2, 1.6), rival=FAIR, kind="features")
    _, (lead, on_tables, on_features, *_) = advised(table, faces)
    assert "clearly better in 1 and worse in 1" in lead
    assert on_tables.startswith("On tables, use ours.")
    assert f"from {worst(table, 'baseline'):.0%} to {worst(table, 'ours'):.0%}" in on_tables
    assert on_features.startswith("On frozen features, ours does harm here.")
    assert (
        "Who pays most: " in on_features
        and "ahead of it: ad in “eyes: disease, by tone”." in on_features
    )


def test_the_advice_names_the_study_that_a_mean_would_hide(tmp_path):
    helped, failed = study(tmp_path / "a"), study(tmp_path / "b", ours=HURT)
    for_its_kind = advised(helped, failed)[1][1]
    assert "it is clearly better in 1 and not distinguishable from it in 1." in for_its_kind
    assert f"the worst cell is {worst(failed, 'ours'):.0%}." in for_its_kind
    assert "At its lowest" not in advised(helped)[1][1]


def test_the_advice_is_held_against_each_studys_best_rival(tmp_path):
    models = {"baseline": HURT, "ours": FAIR, "ad": HURT, "crm": FAIR, "ceiling": FAIR}
    both, one = make_study(tmp_path / "a", models, seeds=1, runs=RUNS), study(tmp_path / "b")
    mean = (worst(both, "crm") + worst(one, "ad")) / 2
    assert f"best rival, picked with hindsight, reaches {mean:.0%}." in advised(both, one)[1][1]


def test_made_up_data_stays_out_of_the_advice(tmp_path):
    real = study(tmp_path / "real", ours=HURT)
    answer, (lead, for_its_kind, *_) = advised(real, study(tmp_path / "drawn", synthetic=True))
    assert answer == "For a missing cell, ours shows no clear gain here"
    assert lead.startswith("In 1 evaluation study, ours")
    assert "ours shows no clear gain here. In 1 evaluation study, it takes" in for_its_kind


def test_the_shortfall_is_over_the_studies_with_ceiling_plus_alone(tmp_path):
    models = {"baseline": HURT, "ours": Model(1, 0.6), "ceiling_plus": Model(1.3, 0)}
    runs = {"ours": RUNS["ours"], "ceiling_plus": RUNS["ceiling"]}
    plain, plus = study(tmp_path / "a"), make_study(tmp_path / "b", models, seeds=1, runs=runs)
    assert (
        f"In the 1 study with ceiling_plus, it reaches {worst(plus, 'ours'):.1%}, where the "
        f"missing rows would give {worst(plus, 'ceiling_plus'):.1%}."
    ) in advised(plain, plus)[1][0]
    assert "would give" not in advised(plain)[1][0]


def test_studies_of_one_source_count_as_one_data_set(tmp_path):
    birds = [study(tmp_path / name, dataset=name, credit="Birds") for name in ("vit", "resnet")]
    assert "3 evaluation studies, from 2 data sets" in advised(*birds, study(tmp_path / "c"))[1][0]


def test_it_says_when_nothing_is_needed(tmp_path):
    answer, sentences = advised(study(tmp_path / "easy", baseline=FAIR))
    assert answer.endswith("nothing is needed here") and "1 in “eyes: disease" in sentences[-1]


def test_with_no_recommended_run_it_names_each_winner(reports):
    page = (reports / "README.md").read_text("utf-8")
    assert "without ill / dark” (renata_filter)" in page and "by sex” (fair_mixup_dp)" in page


def test_kinds_of_study_are_kept_apart(reports):
    page = (reports / "README.md").read_text("utf-8")
    parts = re.split(
        r"\*\*Evaluation studies|\*\*Synthetic studies|## When no cell is missing", page
    )
    linked = [re.findall(r"\((\w+)/README", part) for part in parts[1:]]
    assert linked == [["awkward"], ["eyes"], ["adult"]]


@pytest.fixture
def project(tmp_path):
    study(tmp_path / "reports/clinic", per_cell=50, seeds=1)
    (tmp_path / "docs").mkdir()
    return tmp_path


def test_the_manuals_figures_follow_the_results(project):
    reports, page = project / "reports", project / "docs/results.md"
    page.write_text("Mine.\n<!-- generated: worst-cells ours -->\n<!-- /generated -->\nMine too.\n")
    rebuild(reports, results_in(reports))
    assert "](../reports/clinic/README.md)" in page.read_text()

    shutil.rmtree(reports / "clinic")
    changed = study(reports / "clinic", ours=Model(1, 0.5), per_cell=50, seeds=1)
    assert page in differences(reports, results_in(reports))
    assert f"| {100 * worst(changed, 'ours'):.1f}<" not in page.read_text()
    rebuild(reports, results_in(reports))
    text = page.read_text()
    assert f"| {100 * worst(changed, 'ours'):.1f}<" in text
    assert text.startswith("Mine.\n") and text.endswith("-->\nMine too.\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<!-- generated: avdice -->\n<!-- /generated -->\n", "choose from advice"),
        (
            "<!-- generated: advice -->\nMine.\n<!-- generated: advice -->\n<!-- /generated -->",
            "end",
        ),
    ],
)
def test_a_wrong_marker_loses_no_text(project, text, message):
    (project / "README.md").write_text(text)
    with pytest.raises(InputError, match=message):
        rebuild(project / "reports", results_in(project / "reports"))
    assert (project / "README.md").read_text() == text
