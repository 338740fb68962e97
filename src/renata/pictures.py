"""Opening any picture as plain RGB, and cutting it to the square that a data set packs."""

from collections.abc import Callable
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from renata.errors import InputError

MAX_PIXELS = 80_000_000  # 240 MB decoded, for each core at work
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM")
SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".ppm", ".pgm")

Box = tuple[int, int, int, int]  # left, top, right, bottom; what lies outside the picture is black


class BadPicture(InputError):
    """One picture cannot be used. The message gives the reason, and the caller adds the name."""


def open_picture(source: Path | IO[bytes]) -> Image.Image:
    """The picture upright and in 8-bit RGB, with black behind anything transparent."""
    too_large = f"larger than the limit of {MAX_PIXELS:,} pixels"
    try:
        with Image.open(source, formats=FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise BadPicture(too_large)
            return _as_rgb(ImageOps.exif_transpose(picture))
    except BadPicture:
        raise
    except Image.DecompressionBombError:
        raise BadPicture(too_large) from None
    except UnidentifiedImageError:
        raise BadPicture(f"not a picture in a known format ({', '.join(FORMATS)})") from None
    except Exception as error:  # Pillow's decoders report damage with many kinds of exception
        raise BadPicture(f"unreadable: {getattr(error, 'strerror', None) or error}") from None


def _as_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode == "F":
        raise BadPicture("floating-point pixels have no fixed scale: save it with 8 or 16 bits")
    if picture.mode.startswith("I"):  # Pillow would clip 16-bit grey at 255
        grey = np.rint(np.asarray(picture) / 257).clip(0, 255)
        picture = Image.fromarray(grey.astype(np.uint8))
    if picture.has_transparency_data:
        black = Image.new("RGBA", picture.size, "black")
        picture = Image.alpha_composite(black, picture.convert("RGBA"))
    return picture.convert("RGB")


def _square(x: float, y: float, side: float) -> Box:
    left, top, length = round(x - side / 2), round(y - side / 2), max(round(side), 1)
    return left, top, left + length, top + length


def _whole(picture: Image.Image) -> Box:
    return 0, 0, picture.width, picture.height


def _centre(picture: Image.Image) -> Box:
    return _square(picture.width / 2, picture.height / 2, min(picture.size))


def _celeba(picture: Image.Image) -> Box:
    """128 px round (89, 121) in an aligned 178 × 218 face, and in proportion at other sizes."""
    width, height = picture.size
    return _square(width * 89 / 178, height * 121 / 218, width * 128 / 178)


def _fundus(picture: Image.Image) -> Box:
    """The square round the lit disc. A disc clipped at top and bottom gets black bands."""
    step = max(min(picture.size) // 256, 1)
    brightness = np.asarray(picture.reduce(step)).max(axis=2)
    border, disc = np.percentile(brightness, [1, 95])
    # Borders are dark but seldom zero. A picture with no dark border is lit throughout.
    lit = brightness > min(border + max(0.1 * (disc - border), 4), 0.5 * disc)
    # Rows and columns with few lit pixels hold only specks or a camera's caption.
    columns, rows = (np.flatnonzero(n > 0.1 * n.max()) for n in (lit.sum(0), lit.sum(1)))
    if not len(columns):
        return _centre(picture)
    left, right, top, bottom = step * np.array([columns[0], columns[-1] + 1, rows[0], rows[-1] + 1])
    return _square((left + right) / 2, (top + bottom) / 2, max(right - left, bottom - top))


CROPS: dict[str, Callable[[Image.Image], Box]] = {
    "none": _whole,
    "centre": _centre,
    "celeba": _celeba,
    "fundus": _fundus,
}


def resized(picture: Image.Image, box: Box, size: int) -> np.ndarray:
    """The box as uint8, shaped (size, size, 3)."""
    return np.array(picture.crop(box).resize((size, size), Image.Resampling.BICUBIC))


def packed(picture: Image.Image, crop: str, size: int) -> np.ndarray:
    """What a data set with this `DatasetFacts.crop` and size holds for the picture."""
    return resized(picture, CROPS[crop](picture), size)
