"""The fundus mask's histogram against the paper's SVM on every pixel, on your own photographs.

python benchmarks/fundus_mask.py PICTURE...
"""

import sys
from pathlib import Path
from time import process_time

import numpy as np
from skimage.color import rgb2lab
from sklearn.svm import OneClassSVM

from renata.ita.colour import SCALES, pixel_ita
from renata.ita.fundus import NU, field_of_view
from renata.ita.measure import measure_ita
from renata.pictures import open_picture, packed

SIZE = 64  # the exact SVM takes minutes at full size


def exact_ita(image: np.ndarray) -> list[float]:
    pixels = rgb2lab(image)[field_of_view(image)]
    inliers = OneClassSVM(nu=NU, gamma="scale").fit_predict(pixels[:, :1]) == 1
    return [np.nanmean(pixel_ita(pixels[inliers], scale)) for scale in SCALES]


def main() -> None:
    images = [packed(open_picture(Path(name)), "fundus", SIZE) for name in sys.argv[1:]]
    start = process_time()
    fast = np.array([[*measure_ita(image, "fundus").ita.values()] for image in images])
    middle = process_time()
    exact = np.array([exact_ita(image) for image in images])
    ratio = (process_time() - middle) / (middle - start)
    print(f"{len(images)} images at {SIZE} px. The histogram is {ratio:.0f} times as fast.")
    for scale, differences in zip(SCALES, np.abs(fast - exact).T, strict=True):
        print(f"{scale}: the largest difference is {differences.max():.2f}°")


if __name__ == "__main__":
    main()
