"""renata audit"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from renata.cli.options import Alphas, Decimal, Encoding, HeaderRow, Sheet, params_as_options
from renata.errors import InputError
from renata.files import write_whole


def audit(
    file: Annotated[Path, Argument(help="A CSV, Parquet or Excel file with a row per case.")],
    label: Annotated[str, Option(metavar="COL", help="The true labels.")],
    score: Annotated[
        list[str],
        Option(metavar="COL", help="A model's scores. Repeat it; the first is the baseline."),
    ],
    group: Annotated[
        list[str], Option(metavar="COL", help="The protected attribute. Repeat it to intersect.")
    ],
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of the table.")] = False,
    html: Annotated[Path | None, Option(metavar="PAGE", help="Also write a page.")] = None,
    person: Annotated[
        str | None, Option(metavar="COL", help="Rows of one person are resampled together.")
    ] = None,
    positive: Annotated[
        list[str] | None, Option(metavar="VALUE", help="A label that is positive. Repeatable.")
    ] = None,
    cutoff: Annotated[
        list[str] | None,
        Option(metavar="COL=X", help="Split a numeric label or group column at X. Repeatable."),
    ] = None,
    values: Annotated[
        list[str] | None,
        Option(metavar="COL=VALUE", help="Keep only these groups of a column. Repeatable."),
    ] = None,
    threshold: Annotated[float, Option(help="The lowest score that is a positive decision.")] = 0.5,
    alphas: Alphas = None,
    decimal: Decimal = ".",
    header_row: HeaderRow = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
) -> None:
    """Compare models' predictions: metrics, intervals and a verdict."""
    from renata.api.audit import audit_file
    from renata.cli.output import remark
    from renata.reporting.audit import audit_page, audit_text

    if html and html.resolve() == file.resolve():
        raise InputError(f"--html would overwrite {file}. Give the page another name.")
    with params_as_options():
        result = audit_file(
            file,
            label,
            score,
            group,
            person=person,
            positive=positive or (),
            cutoffs=_cutoffs(cutoff or []),
            values=_by_column(values or [], "--values"),
            threshold=threshold,
            alphas=alphas or (0.5, 0.75),
            decimal=decimal,
            header_row=header_row,
            encoding=encoding,
            sheet=sheet,
        )
    remarks = [f"Rows left out {reason}: {rows:,}." for reason, rows in result.left_out.items()]
    if html:
        write_whole(html, audit_page(result, remarks))
    if as_json:
        for text in remarks:
            remark(text)
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        print(audit_text(result, remarks))


def _by_column(pairs: list[str], option: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for pair in pairs:
        column, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"{option} {pair}: name the column too, as in {option} COLUMN={pair}")
        found.setdefault(column, []).append(value)
    return found


def _cutoffs(pairs: list[str]) -> dict[str, float]:
    by_column = _by_column(pairs, "--cutoff")
    try:
        return {column: float(value) for column, (value,) in by_column.items()}
    except ValueError:
        raise InputError("--cutoff takes one number per column, as in --cutoff age=40") from None
