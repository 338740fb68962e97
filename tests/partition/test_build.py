from itertools import combinations

import numpy as np
import pytest
import toy

from renata.datasets.store import DatasetFacts
from renata.errors import InputError
from renata.partition.split import build_partition, cell_sizes

FACTS = DatasetFacts(kind="table", digest="0", features=["sex", "age", "marker"])
BY_AGE = {"protected": {"column": "age", "cutoff": 40}, "exclude": []}


def build(rows=None, **changes):
    return build_partition(toy.people() if rows is None else rows, FACTS, toy.study(**changes))


def sizes(partition, part, seed=0):
    return cell_sizes(partition.part(part, seed), len(partition.facts.cells.groups)).tolist()


def test_the_papers_proportions():
    partition, _ = build(split={"train_rows": 160, "validation_share": 0.2, "test_per_cell": 20})
    assert sizes(partition, "train") == [[40, 40], [0, 80]]
    assert sizes(partition, "validation") == [[10, 10], [0, 20]]
    assert sizes(partition, "main") == [[20, 20], [20, 20]]
    assert sizes(partition, "ceiling_train") == [[40, 40], [40, 40]]


@pytest.mark.parametrize("seed", range(20))
def test_properties_of_any_partition(seed):
    rng = np.random.default_rng(seed)
    names = list("abcd")[: rng.integers(2, 5)]
    rows = toy.people(2000, seed).assign(
        sex=rng.choice(names, 2000), person=rng.integers(900, size=2000).astype(str)
    )
    cells = [(label, name) for label in ("no", "yes") for name in names[1:] if rng.random() < 0.4]
    partition, _ = build(
        rows,
        exclude=[{"label": label, "group": group} for label, group in cells],
        split={"test_per_cell": 10, "splits": 2, "train_rows": 120 if seed % 2 else None},
        transfer={"age": {"protected": BY_AGE["protected"], "test_per_cell": 5}},
    )
    for split in (0, 1):
        drawn = {
            part: rows.iloc[partition.part(part, split)["row"]]
            for part in partition.rows["part"].unique()
        }
        for prefix in ("", "ceiling_"):
            for a, b in combinations([f"{prefix}train", f"{prefix}validation", "main", "age"], 2):
                assert set(drawn[a]["person"]).isdisjoint(drawn[b]["person"])
        for part in ("train", "validation"):
            assert set(zip(drawn[part]["ill"], drawn[part]["sex"], strict=True)).isdisjoint(cells)
        assert drawn["main"].groupby(["ill", "sex"]).size().tolist() == [10] * 2 * len(names)
        assert drawn["age"].groupby(["ill", drawn["age"]["age"] >= 40]).size().tolist() == [5] * 4


def test_splits_share_a_balanced_test_set_but_not_a_random_one():
    def rows(partition, part):
        return [set(partition.part(part, seed)["row"]) for seed in (0, 1)]

    balanced, _ = build(split={"test_per_cell": 20, "splits": 2})
    assert rows(balanced, "main")[0] == rows(balanced, "main")[1]
    assert rows(balanced, "train")[0] != rows(balanced, "train")[1]
    random, _ = build(exclude=[], split={"test_share": 0.2, "validation_share": 0.25, "splits": 2})
    assert rows(random, "main")[0] != rows(random, "main")[1]
    assert [len(random.part(p)) for p in ("train", "validation", "main")] == [360, 120, 120]


def test_a_small_excluded_cell_goes_wholly_to_the_test_set():
    rows = toy.people()
    rows = rows.drop(rows.query("ill == 'yes' and sex == 'female'").index[25:])
    partition, _ = build(rows.reset_index(drop=True), split={})
    assert sizes(partition, "main") == [[25, 25], [25, 25]]


def test_a_thinned_cell_keeps_its_share():
    def learnt(keep):
        partition, _ = build(
            exclude=[{"label": "yes", "group": "female", "keep": keep}] * bool(keep)
        )
        return sizes(partition, "train")[1][0] + sizes(partition, "validation")[1][0]

    assert learnt(0.2) == round(0.2 * learnt(0))


def test_a_test_set_balanced_over_a_further_attribute():
    rows = toy.people()
    partition, _ = build(rows, split={"test_per_cell": 7, "balance_on": [BY_AGE["protected"]]})
    test = rows.iloc[partition.part("main")["row"]]
    assert test.groupby(["ill", "sex", test["age"] >= 40]).size().tolist() == [7] * 8
    assert sizes(partition, "main") == [[14, 14], [14, 14]]


def test_a_cutoff_that_empties_a_cell_shows_the_counts_and_the_param():
    with pytest.raises(InputError, match=r"(?s)has +needs.*70 or over +0 +20.*`cutoff`"):
        build(protected={"column": "age", "cutoff": 70}, exclude=[])


def test_too_many_training_rows_are_refused_unless_they_may_shrink():
    split = {"train_rows": 1000, "test_per_cell": 20}
    with pytest.raises(InputError, match=r"(?s)male +\d+ +500.*split\.train_rows"):
        build(split=split)
    partition, report = build(split=split | {"shrink": True})
    (young_women, young_men), (_, ill_men) = sizes(partition, "train")
    assert young_women == young_men == ill_men // 2 > 45
    assert "shrank" in report.warnings[0]


def test_a_cutoff_that_moves_nobody_changes_nothing():
    first, second = (
        build(protected={"column": "age", "cutoff": cutoff, "names": ["a", "b"]}, exclude=[])[0]
        for cutoff in (39.2, 39.8)
    )
    assert first.facts == second.facts
    assert first.rows.equals(second.rows)


def test_an_almost_empty_group_is_warned_about():
    protected = {"column": "marker", "quantile": 0.02}
    rows = toy.people().assign(marker=np.arange(600))
    _, report = build(rows, protected=protected, exclude=[], split={"test_per_cell": 1})
    assert "only 12 of 600" in report.warnings[0]


def test_rows_without_a_label_or_group_are_counted():
    rows = toy.people()
    rows.loc[:2, "ill"], rows.loc[2:6, "sex"] = None, ""
    partition, report = build(rows)
    assert report.left_out == {"with no label": 3, "in no group": 4}
    assert partition.rows["row"].min() == 7


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"exclude": [{"label": "yes", "group": "woman"}]}, "'woman' is not one of 'female', 'm"),
        ({"exclude": [{"label": "no", "group": g} for g in ("female", "male")]}, "leaves no row"),
        ({"protected": {"column": "sexx"}}, "did you mean 'sex'"),
        ({"label": {"column": "Marker", "cutoff": 1}}, "is an input too"),
    ],
)
def test_faulty_studies(changes, message):
    with pytest.raises(InputError, match=message):
        build(**changes)
