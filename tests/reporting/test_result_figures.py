from made_up_reports import Model, make_study

from renata.reporting import plots
from renata.study.reports.figures import accuracy_per_cell, against_gaps
from renata.study.reports.study import StudyResults


def test_the_front_holds_just_the_settings_that_nothing_beats(adult: StudyResults) -> None:
    points = [
        (each.tests["main"].figure("eop").value, each.tests["main"].figure("ap").value)
        for each in adult.aggregates.candidates
        if each.run not in ("constant", "thresholds")
    ]
    unbeaten = [p for p in points if not any(q[0] < p[0] and q[1] > p[1] for q in points)]
    front = against_gaps(adult, "ap", ["dpd", "eop"]).axes[1].lines[0]
    assert [tuple(point) for point in front.get_xydata()] == sorted(unbeaten)


def test_a_legend_keeps_a_long_setting_whole() -> None:
    name = "Group DRO (η = 0.0001 or 0.001 or 0.01 or 0.1, C = 1 or 2)"
    with plots.styled():
        plots.legend(picture := plots.drawing(2), {"group_dro": name}, {})
        picture.draw_without_rendering()
    (key,) = picture.legends
    assert key.get_texts()[0].get_text().split() == name.split()
    assert key.get_window_extent().width < picture.bbox.width


def test_a_legend_of_wide_letters_stays_inside_its_figure() -> None:
    runs = {f"run_{number}": "GroupMixNorm+MMW (α = 0.1)" for number in range(4)}
    with plots.styled():
        plots.legend(picture := plots.drawing(2), runs, {})
        picture.draw_without_rendering()
    (key,) = picture.legends
    assert key.get_window_extent().width <= picture.bbox.width


def test_a_point_stands_at_its_means_with_its_intervals(eyes: StudyResults) -> None:
    gap, accuracy = (eyes.main.baseline.card.figure(metric) for metric in ("acc_gap", "acc"))
    cross, point = against_gaps(eyes, "acc", ["acc_gap"]).axes[0].lines[:2]
    assert point.get_xydata().tolist() == [[100 * gap.value, 100 * accuracy.value]]
    assert cross.get_xydata()[:2, 0].tolist() == [100 * gap.low, 100 * gap.high]
    assert cross.get_xydata()[3:, 1].tolist() == [100 * accuracy.low, 100 * accuracy.high]


def test_a_setting_is_named_only_where_it_stands_clear(tmp_path) -> None:
    twins = {f"beta={beta}": Model(1, 0.5) for beta in (1, 2, 3)}
    models = {"baseline": Model(1, 2), "ad": twins | {"beta=9": Model(0.1, 0)}}
    axes = against_gaps(make_study(tmp_path, models, per_cell=2000), "acc", ["acc_gap"]).axes[0]
    assert [text.get_text() for text in axes.texts] == ["β = 9"]


def test_the_cell_that_the_method_harms_has_a_panel(tmp_path) -> None:
    models = {"baseline": Model(1, -3), "mine": Model(1, 3)}
    study = make_study(tmp_path / "s", models, groups=(*"abcdefgh",), per_cell=50, excluded=[])
    titles = [axes.get_title() for axes in accuracy_per_cell(study).axes]
    assert len(titles) == 6 and "ill, a" in titles
