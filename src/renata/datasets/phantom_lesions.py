"""A fixed filter that finds lesions in any phantom-like image, a GAN's included.

Nothing here is learned, so no edit can have been steered by it.
"""

import numpy as np
from scipy import ndimage
from skimage.transform import resize_local_mean

from renata.datasets.phantom import can_hold_lesion, pixel_positions

LESION_THRESHOLD = 10.0  # about one drawn healthy eye in a hundred scores higher

_SIZE = 32
_REGION = can_hold_lesion(pixel_positions(_SIZE))


def lesion_score(images: np.ndarray) -> np.ndarray:
    """The white top-hat of green, in levels of 255: the mean of its 8 highest pixels.

    `images` is uint8, shaped (n, size, size, 3).
    """
    green = _green(images)
    # Closing first fills the vessels, or the retina between two of them would count as a spot.
    filled = ndimage.grey_closing(green, size=(1, 3, 3))
    top_hat = green - ndimage.grey_opening(filled, size=(1, 5, 5))
    return np.sort(top_hat[:, _REGION], axis=1)[:, -8:].mean(axis=1)


def _green(images: np.ndarray) -> np.ndarray:
    green = images[..., 1].astype(np.float32)
    return resize_local_mean(green, (_SIZE, _SIZE), preserve_range=True, channel_axis=0)
