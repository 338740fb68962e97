import base64
import re
from dataclasses import replace

import numpy as np

from renata.evaluation.audit import audit
from renata.reporting.audit import audit_page, audit_text


def words(text: str) -> str:
    return " ".join(text.split())


def test_an_undefined_gap_comes_with_its_reason() -> None:
    result = audit([1, 0, 0, 0], {"perfect": [1, 0, 0, 0]}, ["a", "a", "b", "b"])
    text = audit_text(replace(result, remarks=["Left out: 3 rows."]))
    assert text.startswith("Left out: 3 rows.")
    assert re.search(r"^EOP +undefined", text, re.MULTILINE)
    assert re.search(r"^Accuracy \(%\) +100.0", text, re.MULTILINE)
    assert "Undefined, as b has no positives: " in words(text)
    assert "b has no positives" in audit_page(result)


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


def test_the_last_sentence_names_the_largest_clear_disparity() -> None:
    """The counts are COMPAS's, where the accuracies differ by 3 points."""
    result = audit(*counted_rows(black=(990, 805, 532, 1369), white=(1139, 349, 461, 505)))
    said = (
        "The largest clear disparity is in the false positive rate (FPR): 44.8% for black against "
        "23.5% for white (21.4 points, 95% interval"
    )
    assert words(audit_text(result).split("\n\n")[-1]).startswith(said)
    assert said in audit_page(result)
    assert "two largest groups it is" not in words(audit_text(result))


def test_a_wider_gap_in_a_smaller_group_does_not_hide_that_of_the_two_largest() -> None:
    counts = {"black": (990, 805, 532, 1369), "white": (1139, 349, 461, 505)}
    text = audit_text(audit(*counted_rows(**counts, other=(208, 36, 90, 43))))
    *_, also, last = map(words, text.split("\n\n"))
    assert "(FNR): 67.7% for other against 28.0% for black (39.7 points" in last
    assert "two largest groups it is in the false positive rate (FPR): 44.8% for black" in last
    assert "against 23.5% for white (21.4 points" in last
    assert "FPR, 30.1 points higher for black than for other" in also


def test_a_disparity_in_a_few_people_comes_with_the_largest_in_many() -> None:
    rows = counted_rows(a=(900, 100, 100, 900), b=(750, 250, 100, 900), c=(0, 12, 10, 90))
    last = words(audit_text(audit(*rows)).split("\n\n")[-1])
    assert re.search(r"100.0% for c .* only 12 of c; among larger groups it is in the", last)


def test_a_wide_gap_in_few_people_is_not_called_clear() -> None:
    text = audit_text(audit(*counted_rows(a=(80, 20, 20, 80), b=(1, 2, 0, 3))))
    assert text.split("\n\n")[-1].startswith("No disparity is clear")
