import pandas as pd
import pytest

from renata.errors import InputError
from renata.partition.attributes import Attribute, group_classes, intersection, label_classes


def labels(values, **rule):
    return label_classes(pd.DataFrame({" Y ": values}), Attribute(column="y", **rule))


def groups(column, **rule):
    return group_classes(pd.DataFrame({"s": column}), Attribute(column="s", **rule))


@pytest.mark.parametrize(
    "values", [[1, 0], [1.0, 0.0], [True, False], ["Yes ", "no"], ["TRUE", "FALSE"], ["1", "0"]]
)
def test_common_spellings_of_a_binary_label(values):
    assert labels(values).codes.tolist() == [1, 0]
    assert labels(values, positive=["yes"]).codes.tolist() == [1, 0]


def test_a_label_with_many_values_needs_a_rule():
    with pytest.raises(InputError, match=r"'0', '1', '2', '3'.*`positive`"):
        labels([0, 1, 2, 3])
    assert labels([0, 1, 2, 3], positive=[2, 3]).codes.tolist() == [0, 0, 1, 1]
    assert labels([0, 1, 2, 3], cutoff=2).codes.tolist() == [0, 0, 1, 1]


def test_a_missing_label_is_never_negative():
    found = labels(["ill", "well", None, " ", "NA"], positive=["ill"])
    assert found.codes.tolist() == [1, 0, -1, -1, -1]


def test_a_positive_value_that_never_occurs_is_refused():
    with pytest.raises(InputError, match="'sick' is not one of 'ill', 'well'"):
        labels(["ill", "well"], positive=["sick"])


def test_na_and_none_are_groups_but_an_empty_cell_is_not():
    found = groups(["NA", "None", "na ", "NA", "", None])
    assert found.names == ["NA", "None"]
    assert found.codes.tolist() == [0, 1, 0, 0, -1, -1]


def test_values_keep_some_groups_in_their_order():
    assert groups(["a", "B", "c"], values=["c", "b"]).codes.tolist() == [-1, 1, 0]


def test_a_quantile_cuts_the_defined_values():
    found = groups([1, 2, None, 3, 4], quantile=0.5)
    assert (found.cutoff, found.codes.tolist()) == (2.5, [0, 0, -1, 1, 1])


def test_a_cutoff_on_text_names_the_value():
    with pytest.raises(InputError, match=r"'3,5'.*`decimal`"):
        groups(["1", "3,5"], cutoff=2)


def test_an_intersection_holds_the_combinations_that_occur():
    found = intersection([groups(["f", "f", "m", None]), groups([30, 50, 50, 50], cutoff=40)])
    assert found.names == ["f & under 40", "f & 40 or over", "m & 40 or over"]
    assert found.codes.tolist() == [0, 1, 2, -1]


def test_a_column_of_identifiers_is_not_a_protected_attribute():
    with pytest.raises(InputError, match="1,000 groups, and the limit is 200"):
        groups(range(1000))
