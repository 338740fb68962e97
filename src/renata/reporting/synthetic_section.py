"""The part of a study's page that shows its GAN, its edits, and where they landed."""

from typing import Any

from renata.reporting.blocks import Block, Bullets, Row, Table, cells
from renata.reporting.captions import pictures
from renata.reporting.study import StudyResults
from renata.reporting.words import UNDEFINED, listed


def synthetic_section(study: StudyResults) -> list[Block]:
    context = study.context
    if not context.edits:
        return []
    return [
        *pictures(study, "context/pairs.jpg"),
        Bullets([*_edit_rules(context.edits), *map(_tally, context.edits["cells"])]),
        _verdict_table(context.judged["verdicts"]),
        *pictures(study, "context/samples.jpg"),
        _gan_facts(context.gan),
        *pictures(study, "figures/gan_curve.svg"),
    ]


def _edit_rules(edits: dict[str, Any]) -> list[str]:
    settings = edits["settings"]
    other = "group" if settings["change"] == "label" else "label"
    rules = [
        f"Each edit changes the {settings['change']}. It moves the styles at "
        f"{listed(map(str, edits['scales']))} px until C2 reaches {settings['softmax']:g}."
    ]
    if settings["truncation"] < 1:
        rules.append(f"The images to edit are drawn with truncation {settings['truncation']:g}.")
    if settings["hold"]:
        rules.append(f"Unlike the paper's edit, it holds the {other} still.")
    if settings["check"]:
        rules.append("Unlike in the paper, an edit is kept only if C1 puts its image in the cell.")
    return rules


def _tally(cell: dict[str, Any]) -> str:
    return (
        "{label} / {group}: of {tried:,} edits, {reached:,} reached C2's value and C1 put "
        "{in_cell:,} in the cell. {kept:,} were kept, of {wanted:,} wanted."
    ).format(**cell)


def _verdict_table(verdicts: list[dict[str, Any]]) -> Table:
    rows = [
        Row(
            cells(
                "{label} / {group}".format(**verdict),
                verdict["images"],
                f"{verdict['count']:,}",
                *(f"{100 * verdict[share]:.0f}" for share in ("in_label", "in_group", "in_cell")),
                *(UNDEFINED if v is None else f"{v:.1f}" for v in verdict["measures"].values()),
            )
        )
        for verdict in verdicts
    ]
    shares = ("Right label (%)", "Right group (%)", "Both (%)")
    header = cells("Cell", "Images", "Count", *shares, *verdicts[0]["measures"])
    note = (
        "The shares are model-labelled, by a classifier that was trained on real images of every "
        "cell and steered no edit. Its shares for the real test images show how far it can be "
        "trusted. Any further columns come from fixed rules."
    )
    return Table("judged", "Where the edits landed", header, rows, [note], words=(0, 1))


def _gan_facts(gan: dict[str, Any]) -> str:
    return (
        "The GAN has {parameters:,} weights and saw {seen:,.0f} images of {size} px, drawn "
        "from {train_rows:,} training rows. The Fréchet distance between {distance_images:,} real "
        "and as many generated images is {distance:.3g}. Its features are {features}, so it is "
        "not FID."
    ).format(seen=1000 * gan["kimg"], **gan)
