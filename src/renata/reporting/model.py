"""The page of a model that was fitted for use: whom it serves, beside plain training."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from renata.account import Account
from renata.forecast import ALLOWANCE, rows_to_measure
from renata.phrases import listed
from renata.reporting.blocks import Bullets, Cell, Page, Row, Section, Table, cells
from renata.reporting.finding import NO_SIGNAL, SMALL_COST

Line = dict[str, Any]
CELLS_NAMED = 3
AIMS = {
    "sensitivity": "a sensitivity of {:.0%} in every group",
    "specificity": "a specificity of {:.0%} in every group",
    "flag_top": "flagging {:.0%} of people",
}


def model_page(
    title: str,
    method: str,
    account: Account,
    labels: list[str],
    groups: list[str],
    notes: Sequence[str] = (),
) -> Page:
    """`method` says what was fitted, and `notes` how the data was read."""

    def named(lines: list[Line]) -> list[Line]:
        return [line | {"name": f"{labels[line['label']]} / {line['group']}"} for line in lines]

    lines, rare = named(account.cells(groups)), named(account.forecasts(groups))
    sections = [Section("Method", [Bullets([*_method(account)])])]
    if rare := [line for line in rare if line["name"] not in {e["name"] for e in _absent(lines)}]:
        table = _table("rare", "Rare cells, as forecast from the other cells", rare)
        sections.insert(0, Section("Rare cells", [table]))
    sections += [Section("The data", [Bullets([*notes])])] * bool(notes)
    return Page(
        title,
        f"{method}, fitted on {account.folds.rows.sum():,} rows",
        [*_finding(account, lines, labels)],
        sections,
        answer=_answer(account, lines),
        glance=[_table("cells", "Accuracy in each cell", lines)],
    )


def _absent(lines: list[Line]) -> list[Line]:
    return [line for line in lines if line["forecast"]]


def _answer(account: Account, lines: list[Line]) -> str:
    if not account.has_signal:
        return NO_SIGNAL
    for name, value in account.objective.items():
        return f"The rule is set for {AIMS[name].format(value)}"
    gain = min(line["accuracy"] for line in lines) - min(line["plain"] for line in lines)
    if abs(gain) < SMALL_COST:
        return "It serves the worst cell about as well as plain training"
    how = "better" if gain > 0 else "worse"
    return f"It serves the worst cell {how} than plain training" + ", by a forecast" * any(
        min(lines, key=lambda line: line[column])["forecast"] for column in ("accuracy", "plain")
    )


def _finding(account: Account, lines: list[Line], labels: list[str]) -> Iterator[str]:
    if not account.has_signal:
        yield "Within a group, no model clearly beats a guess. Don't use this one."
        return
    worst, plain = (min(lines, key=lambda line: line[column]) for column in ("accuracy", "plain"))
    falls = sorted(lines, key=lambda line: line["accuracy"] - line["plain"])[:CELLS_NAMED]
    payers = "; ".join(
        f"{line['name']}, from {line['plain']:.1%} to {line['accuracy']:.1%}"
        for line in falls
        if line["accuracy"] < line["plain"] - 0.01
    )
    yield (
        f"Its worst cell is {worst['name']}, {'forecast ' * worst['forecast']}at "
        f"{worst['accuracy']:.1%} ({worst['low']:.1%} to {worst['high']:.1%}). Under plain "
        f"training it is {plain['name']}, {'forecast ' * plain['forecast']}at "
        f"{plain['plain']:.1%}. "
        + (f"Who pays: {payers}." if payers else "No cell loses more than a point.")
    )
    if len(labels) == 2:
        right = np.reshape([line["accuracy"] for line in lines], (2, -1))
        flagged = account.shares[1] @ right[1] + account.shares[0] @ (1 - right[0])
        yield f"It answers '{labels[1]}' for {flagged:.1%} of rows like those that were fitted."
    if absent := _absent(lines):
        names = [line["name"] for line in absent[:CELLS_NAMED]]
        names += [f"{len(absent) - CELLS_NAMED} more"] * (len(absent) > CELLS_NAMED)
        need = max(rows_to_measure(line["low"], line["high"]) for line in absent)
        yield (
            f"The data has too few rows of {listed(names)} to measure. A forecast is no "
            "measurement: it assumes that label and group act additively. About "
            f"{need} labelled rows of such a cell would measure it to ±10 points."
        )
    if account.why_no_risks:
        yield f"It has no risks: {account.why_no_risks}."


def _table(name: str, title: str, lines: list[Line]) -> Table:
    def row(line: Line) -> Row:
        about = "≈" * line["forecast"]
        limits = f"{100 * line['low']:.1f} to {100 * line['high']:.1f}"
        own = Cell(f"{about}{100 * line['accuracy']:.1f}", limits)
        plain = Cell(f"{about}{100 * line['plain']:.1f}")
        return Row([*cells(line["name"], f"{line['rows']:,}"), own, plain])

    header = cells("Label / group", "Rows", "This model (%)", "Plain training (%)")
    notes = ["Intervals are 95%." + " A figure with ≈ is a forecast." * bool(_absent(lines))]
    return Table(name, title, header, [*map(row, lines)], notes)


def _method(account: Account) -> Iterator[str]:
    if account.test:
        yield "Each cell is measured on your test rows, or out of fold if it has under five."
    else:
        yield "Every row trains, and is measured by the models of the folds that never saw it."
    yield "A person's rows, and identical rows, share a fold and count once in an interval."
    yield (
        "Plain training blends a linear model with boosted trees on the same columns and folds. "
        "It is told nothing about the groups, and weighs the labels equally."
    )
    yield (
        "A forecast's interval comes from resampling people, plus a standard deviation of up to "
        f"{100 * ALLOWANCE:.0f} points for its assumption."
    )
