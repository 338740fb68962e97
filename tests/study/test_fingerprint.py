import os

import pytest

from renata.study import fingerprint
from renata.study.fingerprint import Code, listing_digest, syntax_digest

SOURCE = '''
"""About it."""
class Run:
    def check(self):
        return "a fault"

    def fit(self, rows, *, lr=None, **rest) -> dict[str, float]:
        """About it."""
        if not rows:
            raise InputError("no rows")
        return {f"{lr:>{3}} é": 1.0, **rest}
'''


def test_the_digest_is_the_same_on_every_version_of_python():
    assert syntax_digest(SOURCE.encode()) == "60eb98f5f2c623f1"


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("About it.", "More about it.", False),
        ("not rows:", "not (rows):  # a comment", False),
        ("\n", "\r\n", False),
        ("no rows", "give some rows", False),
        ("a fault", "another fault", False),
        ("1.0", "1", True),
        ("lr=None", "lr=0", True),
        ("not rows", "rows", True),
        ('raise InputError("no rows")', "pass", True),
        (" é", " e", True),
        ("class Run", "class Other", True),
    ],
)
def test_only_what_can_change_a_result_counts(old, new, counts):
    edited = SOURCE.replace(old, new)
    assert edited != SOURCE
    assert (syntax_digest(edited.encode()) != syntax_digest(SOURCE.encode())) == counts


def test_imports_are_followed_into_functions_and_not_into_type_hints(tmp_path, monkeypatch):
    sources = {
        "renata/__init__.py": "if TYPE_CHECKING:\n    from renata.lazy import GroupMixNorm",
        "renata/a.py": "def thing():\n    from renata import b",
        "renata/b.py": "import renata.a, numpy\nif TYPE_CHECKING:\n    import renata.c",
        "renata/c.py": "",
        "renata/lazy.py": "",
        "methods/mine.py": "from renata import GroupMixNorm\nfrom . import _helper",
        "methods/_helper.py": "from renata.a import thing",
    }
    for name, source in sources.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(source)
    monkeypatch.setattr(fingerprint, "PACKAGE", tmp_path / "renata")
    reached = Code(tmp_path).reached("renata.methods.mine")
    assert {file.stem for file in reached.values()} == {"mine", "_helper", "lazy", "a", "b"}


def test_a_listing_sees_an_edit_of_the_same_size_and_follows_links(tmp_path):
    folder, elsewhere = tmp_path / "folder", tmp_path / "elsewhere"
    assert listing_digest(folder) == ""
    for place in (folder, elsewhere):
        place.mkdir()
        (place / "labels.csv").write_text("0")
    (folder / "more").symlink_to(elsewhere)
    (elsewhere / "back").symlink_to(folder)
    seen = [listing_digest(folder)]
    for place in (folder, elsewhere):
        os.utime(place / "labels.csv", (1, 1))
        seen.append(listing_digest(folder))
    assert len(set(seen)) == 3
