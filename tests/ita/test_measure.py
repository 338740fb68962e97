import numpy as np
import pytest

from renata.ita.measure import BLACK, BLUE, GREY, measure_ita

KINDS = ["face", "fundus", "patch"]
BROWN, LILAC = (100, 65, 45), (200, 180, 200)


def plain(colour, shape=(64, 64)):
    return np.full((*shape, 3), colour, np.uint8)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(64, 64), (218, 178), (700, 1100)])
def test_worked_value_on_both_scales(kind, shape):
    found = measure_ita(plain(BROWN, shape), kind)
    assert found.ita == pytest.approx({"cielab": -45.9, "lab8": 11.2}, abs=0.1)
    assert found.reason == {"cielab": "", "lab8": ""}


@pytest.mark.parametrize("kind", KINDS)
def test_negative_b_is_undefined_in_cielab_only(kind):
    found = measure_ita(plain(LILAC), kind)
    assert np.isnan(found.ita["cielab"])
    assert found.reason == {"cielab": BLUE, "lab8": ""}
    assert found.ita["lab8"] == pytest.approx(49.8, abs=0.2)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("picture", "reason"),
    [
        (plain(0), BLACK),
        (plain((4, 2, 0)), BLACK),
        (plain(255), GREY),
        (plain(np.arange(60, 124)[:, None]), GREY),
    ],
)
def test_black_and_grey_are_never_the_darkest_skin(kind, picture, reason):
    found = measure_ita(picture, kind)
    assert np.isnan(list(found.ita.values())).all()
    assert found.reason == {"cielab": reason, "lab8": reason}


def test_pixels_with_negative_b_are_left_out_and_counted():
    picture = plain(BROWN)
    picture[:16] = LILAC
    found = measure_ita(picture, "patch")
    assert found.ita["cielab"] == pytest.approx(-45.9, abs=0.1)
    assert found.left_out == {"cielab": 0.25, "lab8": 0}


def test_a_single_pixel_is_a_patch_but_not_a_face():
    pixel = plain(BROWN, (1, 1))
    assert measure_ita(pixel, "patch").ita["cielab"] == pytest.approx(-45.9, abs=0.1)
    assert "no skin" in measure_ita(pixel, "face").reason["cielab"]
