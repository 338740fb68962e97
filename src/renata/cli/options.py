"""Options that several commands share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

from typer import Option

from renata.errors import InputError

Decimal = Annotated[Literal[".", ","], Option(help="The decimal mark in the file.")]
HeaderRow = Annotated[
    int | None, Option(min=1, metavar="N", help="The header's row, if a title stands above it.")
]
Encoding = Annotated[str, Option(metavar="NAME", help="A CSV file's encoding, such as cp1252.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet, if not the first.")]
Alphas = Annotated[
    list[float] | None,
    Option("--alpha", min=0, max=1, metavar="A", help="CAI's weight on the gap. Repeatable."),
]

_PARAM = re.compile(r"`(decimal|header_row|encoding|sheet|positive|cutoff|values):?")


@contextmanager
def params_as_options() -> Iterator[None]:
    """Errors name a fix as params.yaml spells it. Here `header_row: 3` is `--header-row 3`."""
    try:
        yield
    except InputError as error:
        message = _PARAM.sub(lambda name: "`--" + name[1].replace("_", "-"), str(error))
        raise InputError(message) from None
