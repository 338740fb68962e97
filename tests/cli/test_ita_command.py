from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import renata as library
from renata.datasets.phantom import draw_numbered

BROWN = (100, 65, 45)


def plain(name, colour=BROWN, mode="RGB"):
    Path(name).parent.mkdir(exist_ok=True)
    Image.new("RGB", (24, 24), colour).convert(mode, palette=Image.Palette.ADAPTIVE).save(name)


@pytest.mark.parametrize(("scale", "angle"), [("", -45.9), ("--scale lab8", 11.2)])
def test_plain_brown_has_its_worked_angle_in_any_mode(renata, scale, angle):
    for name, mode in {"a.png": "RGB", "b.png": "RGBA", "c.png": "P", "d.tif": "CMYK"}.items():
        plain(f"in/{name}", mode=mode)
    tones = renata(f"ita in --kind patch {scale}").csv()
    assert list(tones.columns[:2]) == ["path", "ita"]
    assert tones["path"].tolist() == ["in/a.png", "in/b.png", "in/c.png", "in/d.tif"]
    assert tones["ita"].tolist() == pytest.approx([angle] * 4, abs=0.1)


@pytest.mark.parametrize(
    ("colour", "reason"), [((200, 180, 200), "b ≤ 0"), ((90, 90, 90), "grey"), ((0, 0, 0), "black")]
)
def test_an_undefined_angle_is_empty_and_has_its_reason(renata, colour, reason):
    plain("a.png", colour)
    tone = renata("ita a.png --kind patch").csv(keep_default_na=False).iloc[0]
    assert tone["ita"] == ""
    assert reason in tone["reason"]


def test_a_border_does_not_move_a_fundus(renata):
    _, eye = draw_numbered(3, 96)
    Image.fromarray(eye).save("tight.png")
    Image.fromarray(np.pad(eye, ((20, 20), (50, 50), (0, 0)))).save("wide.png")
    tight, wide = renata("ita tight.png wide.png --kind fundus").csv()["ita"]
    assert wide == pytest.approx(tight, abs=1)
    assert tight == pytest.approx(library.ita_of_picture(eye, "fundus").ita, abs=1e-3)


def test_a_face_that_is_not_found_is_counted_and_an_aligned_one_is_never_lost(renata):
    plain("a.png")
    outcome = renata("ita a.png --kind face")
    assert outcome.csv()["ita"].isna().all()
    assert "No face was found in 1 of 1 pictures" in outcome.err
    aligned = renata("ita a.png --kind face --alignment fairface").csv()
    assert aligned["ita"][0] == pytest.approx(-45.9, abs=0.1)
    assert "alignment is for faces" in renata("ita a.png --kind patch --alignment celeba").err


def test_a_truncated_picture_is_skipped_named_and_counted(renata):
    plain("in/good.png")
    plain("in/cut.jpg")
    Path("in/cut.jpg").write_bytes(Path("in/cut.jpg").read_bytes()[:300])
    Path("in/._good.png").write_bytes(b"metadata")
    outcome = renata("ita in --kind patch")
    assert outcome.csv()["ita"].isna().tolist() == [True, False]
    assert "in/cut.jpg: skipped" in outcome.err
    assert "Skipped 1 of 2" in outcome.err
    assert renata("ita in/cut.jpg --kind patch").failed


def test_linked_folders_are_followed_and_hidden_ones_are_not(renata):
    for name in ("in/a.png", "elsewhere/b.JFIF", "in/.thumbnails/a.png"):
        plain(name)
    Path("in/linked").symlink_to("../elsewhere")
    Path("elsewhere/back").symlink_to("../in")
    Path("in/up").symlink_to("..")
    assert renata("ita in --kind patch").csv()["path"].tolist() == ["in/a.png", "in/linked/b.JFIF"]


def test_a_picture_in_an_unknown_format_is_named(renata):
    plain("in/a.png")
    Path("in/b.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    assert "in/b.HEIC: skipped: Pillow can't read .heic" in renata("ita in --kind patch").err


def test_a_name_like_a_formula_stays_text(renata):
    plain("=1+1.png")
    assert renata("ita =1+1.png --kind patch").out.splitlines()[1].startswith("'=1+1.png,-45.")


@pytest.mark.parametrize(("path", "message"), [("gone", "no such file"), (".", "holds no file")])
def test_a_wrong_path_is_an_error(renata, path, message):
    outcome = renata(f"ita {path} --kind face")
    assert outcome.failed
    assert message in outcome.err
