import numpy as np
import pytest
from skimage.transform import downscale_local_mean
from sklearn.metrics import roc_auc_score

from renata.datasets.phantom import (
    LESION_THRESHOLD,
    Eye,
    Phantom,
    draw_eye,
    draw_numbered,
    lesion_score,
)
from renata.datasets.reader import load_reader
from renata.errors import InputError


def test_pigment_and_lesions_are_independent_and_half_of_the_eyes_are_diseased():
    rows = Phantom(reader="phantom", count=4000).read(None).rows
    diseased = rows["lesions"] > 0
    assert diseased.mean() == pytest.approx(0.5, abs=0.03)
    assert abs(rows["pigment"].corr(rows["lesions"])) < 0.05
    assert abs(rows["pigment"][diseased].corr(rows["contrast"][diseased])) < 0.07
    assert rows["pigment"].quantile([0.1, 0.9]).tolist() == pytest.approx([0.1, 0.9], abs=0.03)


def test_each_row_describes_its_own_picture():
    contents = load_reader({"reader": "phantom", "count": "5", "seed": "3"}, "x").read(None)
    assert contents.synthetic
    for number, row in contents.rows.iterrows():
        eye, image = draw_numbered(number, 32, seed=3)
        assert eye == Eye(row["pigment"], row["lesions"], row["contrast"])
        assert np.array_equal(contents.picture(number), image)


def test_a_size_too_small_to_show_lesions_is_refused():
    with pytest.raises(InputError, match=r"datasets\.phantom\.size.*32"):
        load_reader({"reader": "phantom", "size": "16"}, "datasets.phantom")


def test_an_eye_is_the_same_at_every_size():
    small, large = (draw_numbered(4, size)[1] for size in (32, 256))
    assert np.abs(downscale_local_mean(large, (8, 8, 1)) - small).mean() < 2
    assert np.abs(draw_numbered(5, 32)[1] - small.astype(float)).mean() > 8


def test_lesions_add_the_same_light_whatever_the_pigment():
    def added(pigment):
        healthy, diseased = (
            draw_eye(Eye(pigment, count, 60), 32, np.random.default_rng(0)) for count in (0, 5)
        )
        return diseased[..., 1].astype(int) - healthy[..., 1]

    assert added(0.0).max() > 30
    assert np.abs(added(0.0) - added(1.0)).max() <= 1


def test_the_filter_finds_plain_lesions_on_any_pigment_and_misses_the_faintest():
    eyes, images = zip(*(draw_numbered(n, 32) for n in range(500)), strict=True)
    pigment, contrast = np.array([[eye.pigment, eye.contrast] for eye in eyes]).T
    score = lesion_score(np.stack(images))
    for half in (pigment < 0.5, pigment >= 0.5):
        assert 0.96 < roc_auc_score(contrast[half] > 0, score[half]) < 1
    found = score > LESION_THRESHOLD
    assert found[contrast == 0].mean() < 0.04
    assert found[contrast > 40].all()
    assert found[(contrast > 0) & (contrast < 12)].mean() < 0.5


def test_the_filter_reads_larger_pictures():
    eyes = [Eye(0.5, 0, 0), Eye(0.5, 5, 60)]
    images = np.stack([draw_eye(eye, 100, np.random.default_rng(0)) for eye in eyes])
    assert (lesion_score(images) > LESION_THRESHOLD).tolist() == [False, True]
