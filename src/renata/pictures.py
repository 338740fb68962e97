"""Opening any picture as 8-bit sRGB, and cutting it to the square that a data set packs."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageFile, ImageOps, UnidentifiedImageError
from pydantic import BaseModel, ConfigDict

from renata.errors import InputError

MAX_PIXELS = 80_000_000  # 240 MB decoded, for each core at work
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM")
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff"),
    *(".bmp", ".webp", ".gif", ".ppm", ".pgm"),
)
WHITE_LEVELS = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16))  # the depths that sensors have

Box = tuple[int, int, int, int]  # left, top, right, bottom; what lies outside the picture is black


class BadPicture(InputError):
    """One picture cannot be used. The message gives the reason, and the caller adds the name."""


class Decoding(BaseModel):
    """How stored values become sRGB. A data set has one, which its models repeat on new files."""

    model_config = ConfigDict(frozen=True)

    white_level: int | None = None  # in 16-bit grey files; unset, each takes the depth that it uses
    profiles: bool = True  # whether colour profiles are applied


ALONE = Decoding()  # for a picture that belongs to no data set
FULL_RANGE = Decoding(white_level=WHITE_LEVELS[-1])
# What made the data sets and models whose files name no decoding.
UNMANAGED = Decoding(white_level=WHITE_LEVELS[-1], profiles=False)


def open_picture(source: Path | IO[bytes], decoding: Decoding = ALONE) -> Image.Image:
    """The picture upright and in 8-bit sRGB, with black behind anything transparent."""
    with _opened(source) as stored:
        _refuse_unclear_values(stored)
        picture = ImageOps.exif_transpose(stored)
        if _is_deep(picture):
            picture = _in_eight_bits(picture, decoding.white_level)
        alpha = picture.convert("RGBA").getchannel("A") if picture.has_transparency_data else None
        profile = stored.info.get("icc_profile") if decoding.profiles else None
        picture = _in_srgb(picture, profile)
        if alpha is None:
            return picture
        picture.putalpha(alpha)
        black = Image.new("RGBA", picture.size, "black")
        return Image.alpha_composite(black, picture).convert("RGB")


def shared_decoding(paths: Iterable[Path]) -> Decoding:
    """One scale for all these pictures, so that a dark one stays darker than a bright one."""

    def white_level(path: Path) -> int:
        try:
            with _opened(path) as picture:
                return _white_level(np.asarray(picture)) if _is_deep(picture) else 0
        except BadPicture:  # it is named when it is packed
            return 0

    with ThreadPool() as pool:
        return Decoding(white_level=max(pool.imap(white_level, paths, 8), default=0) or None)


@contextmanager
def _opened(source: Path | IO[bytes]) -> Iterator[ImageFile.ImageFile]:
    too_large = f"larger than the limit of {MAX_PIXELS:,} pixels"
    try:
        with Image.open(source, formats=FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise BadPicture(too_large)
            yield picture
    except BadPicture:
        raise
    except Image.DecompressionBombError:
        raise BadPicture(too_large) from None
    except UnidentifiedImageError:
        raise BadPicture(f"not a picture in a known format ({', '.join(FORMATS)})") from None
    except Exception as error:  # Pillow's decoders report damage with many kinds of exception
        raise BadPicture(f"unreadable: {getattr(error, 'strerror', None) or error}") from None


def _refuse_unclear_values(stored: ImageFile.ImageFile) -> None:
    """Files that Pillow opens without complaint, as a picture other than the one that was meant."""
    if stored.mode == "F":
        raise BadPicture("floating-point pixels have no fixed scale: save it with 8 or 16 bits")
    if _is_deep(stored):
        if stored.getexif().get(ExifTags.Base.PhotometricInterpretation) == 0:
            raise BadPicture("16-bit grey in which 0 is white: save it with 0 as black")
    elif ";16" in str(stored.tile) and np.asarray(stored.convert("RGB")).max() < 16:
        raise BadPicture("16-bit colour that uses only its low bits: save it as grey, or in 8 bits")


def _is_deep(picture: Image.Image) -> bool:
    """Grey in more than 8 bits, which Pillow's own conversion would clip at 255."""
    return picture.mode.startswith("I")


def _white_level(grey: np.ndarray) -> int:
    if grey.min() < 0 or grey.max() > WHITE_LEVELS[-1]:
        raise BadPicture("values below 0 or above 65,535 have no fixed scale: save it unsigned")
    return next(level for level in WHITE_LEVELS if level >= int(grey.max()))


def _in_eight_bits(picture: Image.Image, white_level: int | None) -> Image.Image:
    grey = np.asarray(picture)
    needed = _white_level(grey)
    if white_level and needed > white_level:
        raise BadPicture(f"brighter than {white_level:,}, which is white in the training pictures")
    return Image.fromarray(np.rint(grey / ((white_level or needed) / 255)).astype(np.uint8))


def _in_srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    mode = {"L": "L", "LA": "L", "CMYK": "CMYK"}.get(picture.mode, "RGB")
    if profile and (transform := _to_srgb(profile, mode)):
        return transform.apply(picture.convert(mode))
    return picture.convert("RGB")


@lru_cache(maxsize=32)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile of another mode, which programs leave behind when they convert."""
    try:
        source = ImageCms.getOpenProfile(io.BytesIO(profile))
        if source.profile.xcolor_space.strip() != {"L": "GRAY"}.get(mode, mode):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        raise BadPicture("its colour profile is damaged: save it again as sRGB") from None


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
