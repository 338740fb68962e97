import numpy as np
import pytest

from renata.ita.masks import TEMPLATES, UNCROPPED_CELEBA
from renata.ita.measure import NO_SKIN, measure_ita

SKINS = [(240, 205, 180), (190, 140, 105), (100, 65, 45), (55, 36, 26)]
HAIR, SKY = (12, 8, 6), (90, 150, 230)


def ita_of(colour):
    return measure_ita(np.full((1, 1, 3), colour, np.uint8), "patch").ita


def face(skin, size=128):
    """An oval of skin with eyes and lips, placed as FairFace aligns them."""
    y, x = np.mgrid[:size, :size] / size
    picture = np.full((size, size, 3), SKY, np.uint8)
    picture[np.hypot((x - 0.5) / 0.35, (y - 0.5) / 0.5) < 1] = skin
    picture[np.hypot(np.abs(x - 0.5) - 0.18, y - 0.3) < 0.05] = 255
    picture[np.hypot((x - 0.5) / 0.16, (y - 0.7) / 0.04) < 1] = (190, 30, 50)
    return picture


@pytest.mark.parametrize("skin", SKINS)
def test_only_skin_is_measured_at_every_tone(skin):
    picture = face(skin)
    picture[:32] = HAIR  # a fringe over the whole forehead
    picture[102:] = SKY
    found = measure_ita(picture, "face")
    assert found.ita == pytest.approx(ita_of(skin), abs=0.01)
    assert (picture[found.mask] == skin).all()


def test_regions_count_equally_whatever_their_area():
    skin, forehead = (190, 140, 105), (215, 165, 130)
    picture = face(skin)
    picture[:32] = forehead
    expected = (3 * ita_of(skin)["cielab"] + ita_of(forehead)["cielab"]) / 4
    assert measure_ita(picture, "face").ita["cielab"] == pytest.approx(expected, abs=0.01)


def test_a_small_highlight_does_not_move_the_median():
    picture = face(SKINS[1])
    picture[70:76, 40:46] = (240, 188, 150)
    assert measure_ita(picture, "face").ita == pytest.approx(ita_of(SKINS[1]), abs=0.01)


def test_landmarks_find_a_face_that_is_small_and_on_its_side():
    picture = np.full((200, 300, 3), SKINS[0], np.uint8)
    picture[10:74, 220:284] = face(SKINS[2], 64).transpose(1, 0, 2)
    landmarks = (TEMPLATES["fairface"][:, ::-1] * 64 + [220, 10]) / [300, 200]
    assert measure_ita(picture, "face", landmarks).ita == pytest.approx(ita_of(SKINS[2]), abs=0.01)


def test_an_uncropped_celeba_picture_has_the_mask_of_its_crop():
    picture = np.full((218, 178, 3), SKINS[1], np.uint8)
    crop = np.s_[57:185, 25:153]
    whole = measure_ita(picture, "face").mask
    assert np.array_equal(whole, measure_ita(picture, "face", UNCROPPED_CELEBA).mask)
    assert np.array_equal(whole[crop], measure_ita(picture[crop], "face", TEMPLATES["celeba"]).mask)


@pytest.mark.parametrize("landmarks", [np.full((4, 2), 0.5), TEMPLATES["fairface"] + 3])
def test_landmarks_that_coincide_or_miss_the_picture_give_a_reason(landmarks):
    assert measure_ita(face(SKINS[1]), "face", landmarks).reason["lab8"] == NO_SKIN
