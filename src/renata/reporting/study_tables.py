"""The tables of a study's results, settings, cells and runs."""

from dataclasses import replace

from renata.evaluation.aggregates import CONSTANT
from renata.reporting.blocks import Cell, Row, Table, cells
from renata.reporting.glossary import run_description
from renata.reporting.score_tables import (
    differences_table,
    groups_table,
    leading_metrics,
    metric_cells,
    metric_rows,
    metrics_table,
    paper_metrics,
    remarks,
    sample_note,
)
from renata.reporting.study import MAIN, StudyResults
from renata.reporting.words import counted, heading, metric_name, number


def transfer_tables(study: StudyResults) -> dict[str, Table]:
    """As the paper's Table 4: trained on one protected attribute, and tested on another."""
    tables = {}
    for test, contest in study.transfers.items():
        entries = contest.entries
        metrics = paper_metrics(study.alphas) if contest.is_cai else leading_metrics(contest)
        rows = [row for rows in metric_rows(contest, entries, metrics).values() for row in rows]
        header = [Cell("Metric"), *(entry.cell for entry in entries)]
        notes = [sample_note(contest), *remarks(contest, entries, metrics)]
        tables[test] = Table(f"transfer_{test}", f"Tested by {test}", header, rows, notes)
    return tables


def lookup_tables(study: StudyResults) -> list[Table]:
    main = study.main
    trained = [entry for entry in main.entries if entry.name != CONSTANT]
    return [
        metrics_table(main, folded=True),
        *differences_table(main),
        groups_table(main, trained, folded=True),
        settings_table(study),
    ]


def settings_table(study: StudyResults) -> Table:
    main, runs = study.main, study.aggregates.runs
    metrics = leading_metrics(main)
    rows = []
    reasons: dict[str, list[str]] = {}
    for entry in main.entries[:-1]:
        aim = runs[entry.name]["aims_at"] if study.is_tradeoff else None
        gap = aim or main.gap
        for candidate in study.settings(entry.name):
            tried = replace(entry, card=candidate.tests[MAIN])
            is_yardstick = entry is main.baseline and candidate.selected
            validation = candidate.validation
            line = [
                Cell(entry.name, run=entry.name),
                Cell(candidate.setting, "selected" if candidate.selection_note else ""),
                Cell(number(validation[main.quality], main.quality)),
                Cell(number(validation[gap], gap), metric_name(gap) if aim else ""),
                *metric_cells(main, entry if is_yardstick else tried, metrics),
            ]
            rows.append(Row(line, quiet=not candidate.selected))
            if candidate.selection_note:
                reasons.setdefault(candidate.selection_note, []).append(entry.name)
    checked = [Cell(heading(main.quality), "validation"), Cell(heading(main.gap), "validation")]
    header = [*cells("Run", "Setting"), *checked, *(Cell(heading(m), "test") for m in metrics)]
    notes = [f"Selected by {why}: {', '.join(names)}." for why, names in reasons.items()]
    title = "Every setting tried"
    return Table("settings", title, header, rows, [sample_note(main), *notes], (0, 1), folded=True)


def cells_table(study: StudyResults) -> Table:
    """The main test's groups. A transfer test's counts are given with its own table."""
    parts = {"available": "Available", "train": "Training", "validation": "Validation"}
    parts[MAIN] = "Test"
    if any(run["sees_excluded"] for run in study.aggregates.runs.values()):
        parts["ceiling_train"] = "Ceiling's training"
    counts = {(cell.label, cell.group, cell.part): cell.rows for cell in study.context.cells}
    rows = [
        Row(
            [Cell(label), Cell(group, study.context.exclusion(label, group))]
            + [Cell(f"{counts.get((label, group, part), 0):,}") for part in parts]
        )
        for label in study.aggregates.labels
        for group in study.aggregates.test_sets[MAIN]
    ]
    notes = ["Counts are those of the first seed's split."]
    notes += [
        f"Left out: {counted(n, 'row')} {reason}." for reason, n in study.context.left_out.items()
    ]
    header = cells("Label", "Group", *parts.values())
    return Table("cells", "Rows in each cell", header, rows, notes, words=(0, 1))


def runs_table(study: StudyResults) -> Table:
    rows = [
        Row(
            [
                Cell(name, run=name),
                Cell(run_description(name, run)),
                *cells(f"{run['train_rows']:,}", f"{run['synthetic_rows']:,}"),
                *cells(run["preset"], str(run["provenance"].get("commit") or "unknown")),
            ]
        )
        for name, run in study.aggregates.runs.items()
        if name != CONSTANT
    ]
    header = cells("Run", "What it is", "Training rows", "Synthetic rows", "Preset", "Commit")
    return Table("runs", "The runs", header, rows, words=(0, 1, 4, 5))
