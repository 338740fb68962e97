import base64
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from renata.evaluation.audit import audit
from renata.reporting.audit import audit_page, audit_text


def words(text: str) -> str:
    return " ".join(text.split())


def test_an_undefined_gap_comes_with_its_reason() -> None:
    result = audit([1, 0, 0, 0], {"perfect": [1, 0, 0, 0]}, ["a", "a", "b", "b"])
    text = audit_text(replace(result, remarks=["Left out: 3 rows."]))
    assert "Left out: 3 rows." in text and re.search(r"^b .* undefined", text, re.MULTILINE)
    assert "Undefined, as b has no positives" in audit_page(result)


def test_a_model_that_never_says_yes_is_noted() -> None:
    result = audit([1, 0] * 20, {"good": [1, 0] * 20, "zero": [0] * 40}, ["a"] * 20 + ["b"] * 20)
    text = words(audit_text(result))
    assert "Note on zero: never predicts the positive class." in text
    assert "zero against good: worse" in text


def test_the_page_stands_alone_and_keeps_names_as_text() -> None:
    scores = {"<i>a": [0.9, 0.2, 0.4, 0.1] * 9, "</script>\"'": [0.9, 0.2, 0.8, 0.1] * 9}
    result = audit([1, 0] * 18, scores, ["<b>x</b>", "<b>x</b>", "y", "y"] * 9)
    page = audit_page(replace(result, remarks=["<u>"]))
    assert not re.search("<i>|<b>x|<u>", page)
    assert page.count("</script>") == page.count("<script") == 2
    assert not re.search(r'(src|href)="(?!#|data:)', page)
    picture = base64.b64decode(re.search(r'src="data:[^,]*,([^"]+)', page)[1]).decode()
    assert "&lt;b&gt;x&lt;/b&gt;" in picture


def counted_rows(**counts: tuple[int, int, int, int]) -> tuple[list, dict, list]:
    """From each group's true negatives, false positives, false negatives and true positives."""
    rows = [(*divmod(o, 2), g) for g, its in counts.items() for o in np.repeat(range(4), its)]
    labels, decisions, groups = zip(*rows, strict=True)
    return [*labels], {"m": decisions}, [*groups]


def harms(result):
    return words(audit_text(result).split("\n\n")[1])


def test_it_leads_with_the_largest_clear_harm() -> None:
    """The counts are COMPAS's, where the accuracies differ by 3 points."""
    result = audit(*counted_rows(black=(990, 805, 532, 1369), white=(1139, 349, 461, 505)))
    said = "The largest clear gap is in false alarms: 44.8% for black against 23.5% for white (21.4"
    assert harms(result).startswith(
        f"People with group “black” are wrongly flagged more often. {said}"
    )
    assert said in audit_page(result) and "two largest groups" not in harms(result)
    assert result.to_dict()["largest_harm"]["metric"] == "fpr"


def test_a_gap_in_accuracy_that_follows_prevalence_is_no_headline() -> None:
    result = audit(*counted_rows(young=(8550, 450, 700, 300), old=(4750, 250, 3500, 1500)))
    assert "acc" in {found.metric for found in result.disparities}
    assert harms(result).startswith("No gap in missed cases or false alarms is clear")


def test_a_wider_gap_in_a_smaller_group_does_not_hide_that_of_the_two_largest() -> None:
    counts = {"black": (990, 805, 532, 1369), "white": (1139, 349, 461, 505)}
    said = harms(audit(*counted_rows(**counts, other=(208, 36, 90, 43))))
    assert "missed cases: 67.7% for other against 28.0% for black (39.7 points" in said
    assert "two largest groups it is in false alarms: 44.8% for black against 23.5%" in said


def test_one_attribute_does_not_hide_anothers_harm_and_all_fits_a_screen() -> None:
    random = np.random.default_rng(0)
    ages, races = random.integers(30, size=40_000), random.integers(2, size=40_000)
    labels = pd.Series(random.choice(["well", "ill"], 40_000), name="outcome")
    decided = (labels == "ill") & (random.random(40_000) > 0.6 * (ages == 0) + 0.2 * races)
    result = audit(
        labels,
        {"m": decided},
        pd.Series(ages, name="age"),
        also_by={"race": races},
        positive=["ill"],
    )
    assert "gap is in missed cases by age" in harms(result) and "cases by race" in harms(result)
    lines = audit_text(result).splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 100
    assert lines[0].startswith("The outcome is outcome, and “ill” is positive")


def test_a_disparity_in_a_few_people_comes_with_the_largest_in_many() -> None:
    rows = counted_rows(a=(900, 100, 100, 900), b=(750, 250, 100, 900), c=(0, 12, 10, 90))
    assert re.search(r"100.0% for c .* only 12 of c. Among larger groups", harms(audit(*rows)))


def test_an_unclear_gap_is_named_as_such() -> None:
    said = harms(audit(*counted_rows(a=(480, 20, 12, 13), b=(475, 25, 5, 20), c=(0, 0, 1, 0))))
    assert said.startswith("No gap in missed cases")
    assert "chance may explain, is in missed cases: 48.0% for a against 20.0% for b" in said
