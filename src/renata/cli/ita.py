"""renata ita"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option


def ita(
    paths: Annotated[list[Path], Argument(help="Pictures, or folders of them.")],
    kind: Annotated[
        Literal["face", "fundus", "patch"],
        Option(help="Portraits, retinas, or patches of skin."),
    ],
    scale: Annotated[
        Literal["cielab", "lab8"], Option(help="True CIELab, or OpenCV's unscaled 8-bit values.")
    ] = "cielab",
    alignment: Annotated[
        Literal["fairface", "celeba"] | None,
        Option(help="The faces are cropped as in this data set, so none need be looked for."),
    ] = None,
) -> None:
    """Print each picture's individual typology angle, as CSV."""
    from renata.api.ita import ita_of_files
    from renata.cli.output import print_csv, remark, report_skipped
    from renata.ita.measure import NO_FACE

    tones = ita_of_files(paths, kind, scale, alignment)
    report_skipped(tones)
    if missed := (tones["reason"] == NO_FACE).sum():
        remark(
            f"No face was found in {missed:,} of {len(tones):,} pictures. The detector misses some "
            "groups more often than others. If the faces are aligned, --alignment measures all."
        )
    print_csv(tones, float_format="%.3f")
