"""Options that several commands share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

from typer import Option

from renata.errors import InputError

Decimal = Annotated[
    Literal[".", ","] | None, Option(help="The decimal mark, if the file leaves it in doubt.")
]
HeaderRow = Annotated[
    int | None, Option(min=1, metavar="N", help="The header's row, if a title stands above it.")
]
Encoding = Annotated[str, Option(metavar="NAME", help="A CSV file's encoding, such as cp1252.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet, if not the first.")]
Missing = Annotated[
    list[str] | None, Option(metavar="COL=VALUE", help="A code for no value. Repeatable.")
]
Blank = Annotated[
    list[str] | None, Option(metavar="COL=VALUE", help="What an empty cell means. Repeatable.")
]
Alphas = Annotated[
    list[float] | None,
    Option("--alpha", min=0, max=1, metavar="A", help="CAI's weight on the gap. Repeatable."),
]

_PARAM = re.compile(
    r"`(decimal|header_row|encoding|sheet|missing|blank|positive|cutoff|values|threshold|person"
    r"|reference|drop|features|categories|manifest|image|embeddings|ita|group"
    r"|sensitivity|specificity|flag_top|prevalence):?"
)


def as_options(message: str) -> str:
    """Messages name a fix as params.yaml spells it. Here `header_row: 3` is `--header-row 3`."""
    return _PARAM.sub(lambda name: "`--" + name[1].replace("_", "-"), message)


@contextmanager
def params_as_options() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(as_options(str(error))) from None


def by_column(pairs: list[str] | None, option: str) -> dict[str, list[str]]:
    """The values of an option that is written COL=VALUE."""
    found: dict[str, list[str]] = {}
    for pair in pairs or []:
        column, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"{option} {pair}: name the column too, as in {option} COLUMN={pair}")
        found.setdefault(column, []).append(value)
    return found


def cutoffs_by_column(pairs: list[str] | None) -> dict[str, list[float]]:
    """A column that is named several times is cut into bands."""
    given = by_column(pairs, "--cutoff")
    try:
        return {column: sorted({*map(float, cuts)}) for column, cuts in given.items()}
    except ValueError:
        raise InputError(
            "--cutoff takes one number. For bands repeat it, as in --cutoff age=40 --cutoff age=60"
        ) from None


def shares_by_group(pairs: list[str] | None) -> dict[str, float]:
    """A group's name may hold an equals sign, as <=50 does."""
    try:
        return {name: float(share) for name, share in (p.rsplit("=", 1) for p in pairs or [])}
    except ValueError:
        raise InputError("--prevalence takes a group and a share, as in female=0.1") from None


def one_per_column(pairs: list[str] | None, option: str) -> dict[str, str]:
    found = by_column(pairs, option)
    for column, values in found.items():
        if len(values) > 1:
            raise InputError(f"{option} takes one value per column, and has several for {column}")
    return {column: value for column, (value,) in found.items()}
