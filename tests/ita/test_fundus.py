import numpy as np
import pytest
from scipy.stats import spearmanr
from skimage.color import rgb2lab
from sklearn.svm import OneClassSVM

from renata.datasets.phantom import Eye, draw_eye, draw_numbered, pixel_positions
from renata.ita.masks import field_of_view
from renata.ita.measure import SCALES, measure_ita, pixel_ita


def fundus_ita(image):
    return measure_ita(image, "fundus").ita


def field(image):
    lab = rgb2lab(image)
    return lab[field_of_view(image, lab)]


def test_ita_follows_the_true_pigment():
    eyes, images = zip(*(draw_numbered(n, 32) for n in range(200)), strict=True)
    found = [fundus_ita(image) for image in images]
    for scale in SCALES:
        ita = [one[scale] for one in found]
        assert spearmanr([eye.pigment for eye in eyes], ita).statistic < -0.95


@pytest.mark.parametrize("number", range(4))
def test_the_histogram_agrees_with_an_svm_on_every_pixel(number):
    image = draw_numbered(number, 48)[1]
    pixels = field(image)
    inliers = OneClassSVM(nu=0.8, gamma="scale").fit_predict(pixels[:, :1]) == 1
    exact = {scale: pixel_ita(pixels[inliers], scale).mean() for scale in SCALES}
    assert fundus_ita(image) == pytest.approx(exact, abs=0.2)


@pytest.mark.parametrize("number", range(4))
def test_borders_and_clipping_leave_the_ita_alone(number):
    image = draw_numbered(number, 128)[1]
    expected = fundus_ita(image)
    for level in (0, 9):
        bordered = np.pad(image, ((200, 200), (300, 300), (0, 0)), constant_values=level)
        assert fundus_ita(bordered) == pytest.approx(expected, abs=0.2)
    assert fundus_ita(image[13:-13]) == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("black", [0, 18])
def test_a_hazy_rim_is_part_of_the_field(black):
    image = draw_numbered(0, 64)[1].clip(min=black)
    lit = len(field(image))
    image[(np.abs(pixel_positions(64)) > 0.8) & (image.max(axis=2) > 40)] = (80, 90, 100)
    assert len(field(image)) == pytest.approx(lit, rel=0.01)


def test_flare_and_lesions_are_masked_out():
    healthy, diseased = (
        draw_eye(Eye(0.7, count, 100), 128, np.random.default_rng(0)) for count in (0, 8)
    )
    diseased[90:115, 40:90] = (250, 240, 220)
    found = measure_ita(diseased, "fundus")
    assert not found.mask[90:115, 40:90].any()
    unmasked = np.nanmean(pixel_ita(field(diseased), "cielab"))
    true = fundus_ita(healthy)["cielab"]
    assert abs(found.ita["cielab"] - true) < abs(unmasked - true) / 4
    assert found.mask.sum() / len(field(diseased)) == pytest.approx(0.2, abs=0.01)
