"""Small generated data sets in the layouts that their owners publish.

Each builder fills one reader's folder, such as $RENATA_DATA/celeba, and returns the truth about
what it drew. People cycle through every combination of the columns that studies use, so cells are
equal in size. Light and dark lie far to either side of the paper's cutoffs on the lab8 scale.
"""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

CELEBA_ATTRIBUTES = """5_o_Clock_Shadow Arched_Eyebrows Attractive Bags_Under_Eyes Bald Bangs
Big_Lips Big_Nose Black_Hair Blond_Hair Blurry Brown_Hair Bushy_Eyebrows Chubby Double_Chin
Eyeglasses Goatee Gray_Hair Heavy_Makeup High_Cheekbones Male Mouth_Slightly_Open Mustache
Narrow_Eyes No_Beard Oval_Face Pale_Skin Pointy_Nose Receding_Hairline Rosy_Cheeks Sideburns Smiling
Straight_Hair Wavy_Hair Wearing_Earrings Wearing_Hat Wearing_Lipstick Wearing_Necklace
Wearing_Necktie Young"""
CELEBA_POINTS = {
    "lefteye": (69, 111),
    "righteye": (108, 111),
    "nose": (88, 135),
    "leftmouth": (71, 152),
    "rightmouth": (106, 152),
}
SKIN = {False: (225, 180, 155), True: (110, 72, 52)}  # by whether it is dark
RETINA = {False: (215, 130, 70), True: (100, 50, 25)}


def zipped(files: Mapping[str, bytes], method: int = zipfile.ZIP_DEFLATED) -> bytes:
    with zipfile.ZipFile(stream := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return stream.getvalue()


def split(name: str, content: bytes, parts: int) -> dict[str, bytes]:
    step = -(-len(content) // parts)
    return {f"{name}.{n + 1:03}": content[n * step : (n + 1) * step] for n in range(parts)}


def write(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def encoded(picture: Image.Image, form: str = "JPEG") -> bytes:
    picture.save(stream := io.BytesIO(), form)
    return stream.getvalue()


def _csv(rows: pd.DataFrame) -> bytes:
    return rows.to_csv(index=False, lineterminator="\n").encode()


def _near(colour: tuple[int, int, int], rng: np.random.Generator) -> tuple[int, ...]:
    return tuple(map(int, colour + rng.integers(-12, 13) + rng.integers(-4, 5, 3)))


def _grained(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Without a grain of its own, each drawing would be a near-copy of many others."""
    grain = Image.fromarray(rng.uniform(0.9, 1.1, (40, 40)).astype("float32")).resize(picture.size)
    pixels = np.asarray(picture) * np.asarray(grain)[..., None]
    return Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))


def face(number: int, dark: bool, young: bool, male: bool, wavy: bool = False) -> Image.Image:
    """In CelebA's aligned frame. Hair shows age, and the backdrop gender."""
    rng = np.random.default_rng(number)
    picture = Image.new("RGB", (178, 218), _near((60, 90, 150) if male else (70, 140, 90), rng))
    pen = ImageDraw.Draw(picture)
    pen.ellipse((24, 35, 154, 165), _near((35, 30, 30) if young else (200, 200, 205), rng))
    for x in range(28, 150, 12) if wavy else ():
        pen.line((x, 55, x, 150), (120, 120, 130), 4)
    pen.ellipse((42, 66, 136, 188), _near(SKIN[dark], rng))
    for x, y in (CELEBA_POINTS["lefteye"], CELEBA_POINTS["righteye"]):
        pen.ellipse((x - 6, y - 3, x + 6, y + 3), (20, 20, 20))
    pen.line((*CELEBA_POINTS["leftmouth"], *CELEBA_POINTS["rightmouth"]), (150, 50, 60), 4)
    return _grained(picture, rng)


def fundus(number: int, dark: bool, grade: int) -> Image.Image:
    """Of many sizes. Every third is clipped at top and bottom."""
    rng = np.random.default_rng(number)
    radius = int(rng.integers(50, 80))
    x, y = round(1.5 * radius), round(radius * (0.8 if number % 3 == 0 else 1.1))
    picture = Image.new("RGB", (2 * x, 2 * y), (2, 2, 2))
    pen = ImageDraw.Draw(picture)
    pen.circle((x, y), radius, _near(RETINA[dark], rng))
    pen.circle((x + radius // 2, y), radius // 8, (250, 220, 160))
    for across, down in rng.uniform(-0.55, 0.55, (3 * grade, 2)) * radius:
        pen.circle((x + across, y + down), 3, (245, 235, 120))
    return _grained(picture, rng)


def build_celeba(
    folder: Path,
    people: int = 160,
    layout: Literal["official", "kaggle"] = "official",
    unpacked: bool = False,
) -> pd.DataFrame:
    """Two images for each person, in 16 cells of Young, Male, dark and Wavy_Hair."""
    person = np.repeat(np.arange(people), 2)
    young, male, dark, wavy = (person >> bit & 1 for bit in range(4))
    ids = [f"{number + 1:06}.jpg" for number in range(len(person))]
    names = CELEBA_ATTRIBUTES.split()
    flags = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (len(ids), 40)), columns=names)
    flags = flags.assign(Young=young, Male=male, Wavy_Hair=wavy, Pale_Skin=1 - dark)
    points = {
        f"{name}_{axis}": [value] * len(ids)
        for name, point in CELEBA_POINTS.items()
        for axis, value in zip("xy", point, strict=True)
    }
    listings = {
        "list_attr_celeba": 2 * flags - 1,
        "list_landmarks_align_celeba": pd.DataFrame(points),
    }
    images = {
        f"img_align_celeba/{name}": encoded(face(n, bool(dark[n]), young[n], male[n], wavy[n]))
        for n, name in enumerate(ids)
    }
    if layout == "kaggle":
        files = {f"img_align_celeba/{name}": content for name, content in images.items()}
        for name, table in listings.items():
            files[f"{name}.csv"] = _csv(table.assign(image_id=ids)[["image_id", *table]])
        write(folder, files if unpacked else {"celeba-dataset.zip": zipped(files)})
    else:
        files = images if unpacked else {"img_align_celeba.zip": zipped(images)}
        for name, table in listings.items():
            lines = [str(len(ids)), " ".join(table) + " "]
            for image, values in zip(ids, table.to_numpy(), strict=True):
                lines.append(" ".join([image, *(f"{value:2}" for value in values)]))
            files[f"{name}.txt"] = "".join(f"{line}\r\n" for line in lines).encode()
        identities = (f"{image} {who + 1}\n" for image, who in zip(ids, person, strict=True))
        write(folder, files | {"identity_CelebA.txt": "".join(identities).encode()})
    return flags.assign(id=ids, person=(person + 1).astype(str), dark=dark.astype(bool))


def build_eyepacs(
    folder: Path,
    patients: int = 160,
    layout: Literal["wrapped", "parts", "competition", "unpacked"] = "wrapped",
) -> pd.DataFrame:
    """Two eyes for each patient, in 4 cells of dark and referable (grade 2 or more).

    `wrapped` is what Kaggle's client leaves file by file, and `competition` its one whole download.
    The last patient's left eye is black and the right one truncated. clinician.csv holds labels of
    a user's own: `image`, and `race` as black or white.
    """
    patient = np.repeat(np.arange(patients + 1), 2)
    dark, referable, cycle = patient & 1 == 1, patient & 2 == 2, patient // 4
    truth = pd.DataFrame(
        {
            "id": [f"{who + 10}_{('left', 'right')[n % 2]}" for n, who in enumerate(patient)],
            "person": (patient + 10).astype(str),
            "grade": np.where(referable, 2 + cycle % 3, cycle % 2),
            "dark": dark,
            "race": np.where(dark, "black", "white"),
        }
    )
    images = [encoded(fundus(n, row.dark, row.grade)) for n, row in enumerate(truth.itertuples())]
    images[-2:] = encoded(Image.new("RGB", (90, 60))), images[-1][: len(images[-1]) // 2]
    grades = truth[["id", "grade"]].set_axis(["image", "level"], axis=1)
    in_train = cycle % 5 < 2
    files = {"trainLabels.csv.zip": zipped({"trainLabels.csv": _csv(grades[in_train])})}
    for part, chosen, pieces in [("train", in_train, 5), ("test", ~in_train, 7)]:
        members = {f"{part}/{truth['id'][n]}.jpeg": images[n] for n in np.flatnonzero(chosen)}
        files |= members if layout == "unpacked" else split(f"{part}.zip", zipped(members), pieces)
    if layout == "wrapped":
        for name in [name for name in files if name[-3:].isdigit()]:
            files[f"{name}.zip"] = zipped({name: files.pop(name)})
    if layout == "competition":
        files = {"diabetic-retinopathy-detection.zip": zipped(files)}
    files["retinopathy_solution.csv"] = _csv(grades[~in_train].assign(Usage="Private"))
    files["clinician.csv"] = _csv(truth[["id", "race"]].rename(columns={"id": "image"}))
    write(folder, files)
    return truth[:-2]


def build_aptos(folder: Path, count: int = 240, unpacked: bool = False) -> pd.DataFrame:
    """In 4 cells of dark and referable, with one ungraded test image as in the competition."""
    number = np.arange(count)
    truth = pd.DataFrame(
        {
            "id": [f"{n * 7919 + 0xA000000000:012x}" for n in number],
            "grade": np.where(number & 2, 2 + number // 4 % 3, number // 4 % 2),
            "dark": number & 1 == 1,
        }
    )
    files = {
        f"train_images/{row.id}.png": encoded(fundus(n, row.dark, row.grade), "PNG")
        for n, row in enumerate(truth.itertuples())
    }
    files["test_images/ffffffffffff.png"] = encoded(fundus(count, False, 0), "PNG")
    files["train.csv"] = _csv(truth[["id", "grade"]].set_axis(["id_code", "diagnosis"], axis=1))
    write(folder, files if unpacked else {"aptos2019-blindness-detection.zip": zipped(files)})
    return truth


def build_fairface(folder: Path, count: int = 240, unpacked: bool = False) -> pd.DataFrame:
    """In 8 cells of age, gender and race (black and dark, or white and light), plus one child."""
    number = np.arange(count + 1)
    truth = pd.DataFrame(
        {
            "file": [f"{'val' if n % 5 == 4 else 'train'}/{n + 1}.jpg" for n in number],
            "age": np.where(number == count, "3-9", np.where(number & 1, "20-29", "50-59")),
            "gender": np.where(number & 2, "Male", "Female"),
            "race": np.where(number & 4, "Black", "White"),
            "service_test": True,
        }
    )
    images = {}
    for n, name in enumerate(truth["file"]):
        close_up = face(n, dark=n & 4 > 0, young=n & 1 > 0, male=n & 2 > 0).crop((33, 74, 145, 186))
        images[name] = encoded(close_up.resize((224, 224)))
    files = images if unpacked else {"fairface-img-margin025-trainval.zip": zipped(images)}
    for part in ("train", "val"):
        files[f"fairface_label_{part}.csv"] = _csv(truth[truth["file"].str.startswith(part)])
    write(folder, files)
    return truth[:-1]
