"""renata ita"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option


def ita(
    paths: Annotated[list[Path], Argument(help="Pictures, or folders of them.")],
    kind: Annotated[
        Literal["face", "fundus", "patch"],
        Option(help="Aligned faces, retinas, or pictures that are all skin."),
    ],
    scale: Annotated[
        Literal["cielab", "lab8"], Option(help="True CIELab, or OpenCV's unscaled 8-bit values.")
    ] = "cielab",
) -> None:
    """Print each picture's individual typology angle, as CSV."""
    from renata.api.ita import ita_of_files
    from renata.cli.output import print_csv, report_skipped

    tones = ita_of_files(paths, kind, scale)
    report_skipped(tones)
    print_csv(tones, float_format="%.3f")
