import re
from dataclasses import replace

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
