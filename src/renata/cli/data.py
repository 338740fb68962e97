"""renata audit, ita and predict: the commands that read a user's files."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from renata.cli.options import (
    Alphas,
    Blank,
    Decimal,
    Encoding,
    HeaderRow,
    Missing,
    Sheet,
    as_options,
    by_column,
    one_per_column,
    params_as_options,
)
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
    missing: Missing = None,
    blank: Blank = None,
    threshold: Annotated[
        float | None, Option(help="The lowest positive score. For probabilities it is 0.5.")
    ] = None,
    alphas: Alphas = None,
    decimal: Decimal = None,
    header_row: HeaderRow = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
) -> None:
    """Compare models' predictions: metrics, intervals and a verdict."""
    from renata.api.audit import audit_file
    from renata.cli.output import remark
    from renata.reporting.audit import audit_page, audit_text

    if html and not _is_free_or_a_page(html):
        raise InputError(f"--html would overwrite {html}, which is no page. Give another name.")
    with params_as_options():
        result = audit_file(
            file,
            label,
            score,
            group,
            person=person,
            positive=positive or (),
            cutoffs=_cutoffs(cutoff),
            values=by_column(values, "--values"),
            missing=by_column(missing, "--missing"),
            blank=one_per_column(blank, "--blank"),
            threshold=threshold,
            alphas=alphas or (0.5, 0.75),
            decimal=decimal,
            header_row=header_row,
            encoding=encoding,
            sheet=sheet,
        )
    result = replace(result, remarks=[*map(as_options, result.remarks)])
    if html:
        write_whole(html, audit_page(result))
    if as_json:
        for text in result.remarks:
            remark(text)
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        print(audit_text(result))


def _is_free_or_a_page(path: Path) -> bool:
    try:
        if not path.is_file():
            return not path.exists()
        with path.open("rb") as file:
            start = file.read(1024)
    except OSError:
        return False
    return not start or bool(re.match(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype )?html", start))


def _cutoffs(pairs: list[str] | None) -> dict[str, float]:
    given = one_per_column(pairs, "--cutoff")
    try:
        return {column: float(value) for column, value in given.items()}
    except ValueError:
        raise InputError("--cutoff takes a number, as in --cutoff age=40") from None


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


def predict(
    model: Annotated[str, Argument(help="A run's key in params.yaml, or a .safetensors file.")],
    inputs: Annotated[
        list[Path], Argument(help="One table or .npy file, or pictures and folders.")
    ],
    seed: Annotated[int, Option(min=0, help="Which of a run's seeds to use.")] = 0,
    keep: Annotated[
        list[str] | None, Option(metavar="COL", help="A column to copy to the output. Repeatable.")
    ] = None,
    group: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="For thresholds per group: the column of group names, or all inputs' group.",
        ),
    ] = None,
    missing: Missing = None,
    blank: Blank = None,
    decimal: Decimal = None,
    header_row: HeaderRow = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
) -> None:
    """Score new rows or images with a trained model, and print CSV."""
    from renata.api.files import picture_files
    from renata.api.predict import predict_pictures, predict_table, predict_vectors
    from renata.cli.output import print_csv, remark, report_skipped
    from renata.datasets.embeddings import ARRAY, read_array
    from renata.datasets.tables import TableOptions, read_table
    from renata.pipeline.trained import open_model

    loaded = open_model(model, seed, remark)
    if loaded.card.needs_group and not group:
        groups = ", ".join(loaded.card.groups)
        raise InputError(f"this model has a rule for each of {groups}: give `--group`")

    is_array = loaded.card.kind == "features" and inputs[0].suffix.lower() == ARRAY
    if keep and (is_array or loaded.card.packed_size):
        given = f"a {ARRAY} file has none" if is_array else "this model reads pictures"
        raise InputError(f"--keep copies a table's columns, and {given}")
    if loaded.card.packed_size and not is_array:
        scored = predict_pictures(loaded, picture_files(inputs), group, remark)
        report_skipped(scored)
    elif len(inputs) > 1:
        raise InputError(f"this model reads one table, and was given {len(inputs)} files")
    elif is_array:
        scored = predict_vectors(loaded, read_array(inputs[0]), group, remark)
    else:
        codes = by_column(missing, "--missing")
        for column, known in loaded.card.missing.items():
            codes[column] = known + codes.get(column, [])
        options = TableOptions(
            decimal=decimal,
            header_row=header_row,
            encoding=encoding,
            sheet=sheet,
            missing=codes,
            blank=loaded.card.blank | one_per_column(blank, "--blank"),
        )
        with params_as_options():
            table = read_table(inputs[0], options)
            for note in table.notes:
                remark(note)
            scored = predict_table(loaded, table, group, keep or [], remark)
    print_csv(scored)
