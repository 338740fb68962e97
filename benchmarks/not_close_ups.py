"""Grey pictures that no upright face fills, for train_close_up.py to learn from."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from skimage import data

STORED_PX = 64
_SIZE = (STORED_PX, STORED_PX)
# In scikit-image's wheel, and in the public domain or under CC0.
_PHOTOGRAPHS = (
    *("brick", "cell", "chelsea", "clock", "coins", "grass", "gravel", "hubble_deep_field"),
    *("immunohistochemistry", "microaneurysms", "retina", "rocket", "text"),
)


def not_close_ups(faces: list[Image.Image], count: int) -> np.ndarray:
    random = np.random.default_rng(0)
    photographs = [Image.fromarray(getattr(data, name)()).convert("L") for name in _PHOTOGRAPHS]
    for photograph in photographs:
        photograph.thumbnail((320, 320))

    def one_of(pictures: list[Image.Image]) -> Image.Image:
        return pictures[random.integers(len(pictures))]

    def scene() -> Image.Image:
        match random.integers(5):
            case 0:
                return _turned(_part(one_of(photographs), 0.12, 1, random), 0, random)
            case 1:
                return _part(one_of(faces), 0.15, 0.42, random)
            case 2:
                return _turned(one_of(faces), 75, random)
            case 3:
                return _clouds(random)
            case _:
                return _shapes(_clouds(random), random)

    def other() -> Image.Image:
        match random.integers(8):
            case 0:
                return _portraits(scene(), one_of(faces), random)
            case 1:
                return _portraits(_clouds(random), one_of(faces), random)
            case 2:
                return Image.composite(scene(), scene(), _shapes(Image.new("L", _SIZE), random))
            case 3:
                return Image.blend(_shapes(scene(), random), scene(), random.uniform(0, 0.6))
            case _:
                return scene()

    return np.stack([np.asarray(other()) for _ in range(count)])


def _part(
    picture: Image.Image, least: float, most: float, random: np.random.Generator
) -> Image.Image:
    side = min(picture.size) * random.uniform(least, most)
    left, top = (random.uniform(0, length - side) for length in picture.size)
    return picture.resize(_SIZE, box=(left, top, left + side, top + side))


def _turned(picture: Image.Image, least_degrees: float, random: np.random.Generator) -> Image.Image:
    padded = Image.fromarray(np.pad(np.asarray(picture.resize(_SIZE)), 14, mode="reflect"))
    degrees = random.uniform(least_degrees, 360 - least_degrees)
    turned = padded.rotate(degrees, Image.Resampling.BILINEAR)
    return turned.crop((14, 14, 14 + STORED_PX, 14 + STORED_PX))


def _clouds(random: np.random.Generator) -> Image.Image:
    """From a blank wall to strong blotches."""
    cells = random.integers(2, 12)
    levels = random.normal(random.uniform(30, 225), 50 * random.random() ** 2, (cells, cells))
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8)).resize(_SIZE)


def _shapes(ground: Image.Image, random: np.random.Generator) -> Image.Image:
    """The first is often in the middle, like a lesion, a retina or a plate."""
    pen = ImageDraw.Draw(ground)
    for n in range(int(25 ** random.random())):
        centre = random.normal(0.5, 0.35 if n else 0.1, 2) * STORED_PX
        half = random.uniform(0.1, 0.5, 2) * STORED_PX * (random.random() if n else 1)
        box, level = [*(centre - half), *(centre + half)], int(random.integers(256))
        match random.integers(5):
            case 0:
                pen.rectangle(box, level)
            case 1:
                pen.line(random.uniform(0, STORED_PX, 4).tolist(), level, int(half[0] / 4) + 1)
            case 2:
                pen.polygon(random.normal(centre, half, (5, 2)).ravel().tolist(), level)
            case _:
                pen.ellipse(box, level)
    return ground.filter(ImageFilter.GaussianBlur(3 * random.random() ** 2))


def _portraits(wall: Image.Image, face: Image.Image, random: np.random.Generator) -> Image.Image:
    """A small face above a body, or two faces side by side."""
    side = int(random.uniform(0.15, 0.45) * STORED_PX)
    left, top = random.integers(0, STORED_PX - side, 2).tolist()
    body = (left - side // 2, top + side - 2, left + 3 * side // 2, top + 4 * side)
    ImageDraw.Draw(wall).ellipse(body, int(random.integers(256)))
    for place in (2, STORED_PX - side - 2) if random.random() < 0.2 else (left,):
        wall.paste(face.resize((side, side)), (place, top))
    return wall
