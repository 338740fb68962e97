"""renata fit and predict: the commands that make and use a model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from renata.cli.options import (
    Blank,
    Decimal,
    Encoding,
    HeaderRow,
    Missing,
    Sheet,
    by_column,
    one_per_column,
    params_as_options,
)
from renata.errors import InputError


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
