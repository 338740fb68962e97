"""How often the face detector misses each of FairFace's race groups.

`python -m benchmarks.face_detector FOLDER` reads the training images in FairFace's folder, and
prints the table in docs/ita.md.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from renata.datasets.archives import Files
from renata.datasets.fairface import FairFace
from renata.datasets.writer import Pictures
from renata.ita.faces import TEMPLATES
from renata.ita.measure import MANY_FACES, NO_FACE, measure_ita

PER_GROUP, SEED = 300, 0
# The close-up network learnt from the training images after this number, and the thresholds were
# chosen on validation images.
LAST_HELD_OUT = 8000


def fairface(folder: Path, last_train: int = 24_000) -> Pictures:
    return FairFace(reader="fairface", last_train=last_train, last_val=0).read(Files(folder))


def measured(rgb: np.ndarray) -> dict[str, float]:
    found, aligned = (measure_ita(rgb, "face", points) for points in (None, TEMPLATES["fairface"]))
    return {
        "missed": found.reason["cielab"] in (NO_FACE, MANY_FACES),
        "found": found.ita["cielab"],
        "aligned": aligned.ita["cielab"],
    }


def line(name: str, faces: pd.DataFrame) -> str:
    missed = faces["missed"]
    low, high = binomtest(int(missed.sum()), len(faces)).proportion_ci(method="wilson")
    medians = (faces["aligned"][chosen].median() for chosen in (~missed, missed))
    difference = (faces["found"] - faces["aligned"]).abs().median()
    angles = " | ".join(f"{angle:.1f}°".replace("-", "−") for angle in (*medians, difference))
    return f"| {name} | {missed.mean():.0%} ({low:.0%} to {high:.0%}) | {angles} |"


def main() -> None:
    pictures = fairface(Path(sys.argv[1]), LAST_HELD_OUT)
    rows = pictures.rows.reset_index(drop=True).groupby("race").sample(PER_GROUP, random_state=SEED)
    faces = pd.DataFrame(measured(np.asarray(pictures.picture(row))) for row in rows.index)
    print("| Group | Missed (95% interval) | ITA of the found | Of the missed | Difference |")
    print("|---|--:|--:|--:|--:|")
    for race, group in faces.groupby(rows["race"].to_numpy()):
        print(line(str(race).replace("_", " or ").title().replace(" Or ", " or "), group))
    print(line("All", faces))


if __name__ == "__main__":
    main()
