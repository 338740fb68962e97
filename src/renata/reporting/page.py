"""A study's page: the finding, then the results, then what they rest on."""

from dataclasses import replace

from renata.evaluation.aggregates import CONSTANT
from renata.reporting.augmentation import against_the_control, synthetic_section
from renata.reporting.background import (
    data_section,
    ita_section,
    limits_section,
    provenance_section,
)
from renata.reporting.blocks import Block, Explorer, Page, Row, Section, Table, cells
from renata.reporting.captions import cells_picture, pictures, transfer_picture
from renata.reporting.finding import answer, finding
from renata.reporting.folds import fold_section
from renata.reporting.glossary import terms_of
from renata.reporting.grid import cell_grid
from renata.reporting.slider import slider
from renata.reporting.study import MAIN, StudyResults, Supplement
from renata.reporting.tables import (
    cell_accuracy_table,
    headline_table,
    lookup_tables,
    metric_cells,
    sample_note,
    transfer_tables,
)
from renata.reporting.words import THREE_GAPS, counted, heading, metric_name

OPEN = ("Every run", "Accuracy under a gap", "Folds and forecasts", "Weighing the gap", "Limits")


def study_page(study: StudyResults, supplement: Supplement) -> Page:
    """It shows the figures and offers the tables that have been written beside it."""
    main = study.main
    has_ranking = len(main.ranked) > 1
    weighed = pictures(study, "figures/accuracy_gap.svg", "figures/cai_alpha.svg")
    sections: dict[str, list[Block]] = {
        "Accuracy under a gap": [*_explorer(study), *pictures(study, "figures/tradeoff.svg")],
        "Every run": [headline_table(main)],
        "Folds and forecasts": fold_section(study),
        "Weighing the gap": [*slider(main)] if has_ranking else [],
        "Limits": limits_section(study),
        "Each cell, under every run": [*cells_picture(study), cell_accuracy_table(study)],
        **supplement.sections(study),
        "Other groups": _transfers(study),
        "Every metric and setting": [
            *lookup_tables(study),
            *pictures(study, "figures/tradeoff_soft.svg"),
            *weighed,
        ],
        "Synthetic images": synthetic_section(study),
        "Data": [*data_section(study), *ita_section(study)],
        "Provenance": provenance_section(study),
    }
    files = [study.folder / "results.csv", study.folder / "metrics.json"]
    files += sorted(study.folder.glob("tables/*.*"))
    return Page(
        title=study.title,
        subtitle=study.question,
        finding=[
            *study.staleness,
            *finding(main),
            *against_the_control(study),
            *supplement.finding(study),
        ],
        sections=[
            Section(title, blocks, folded=title not in OPEN)
            for title, blocks in sections.items()
            if blocks
        ],
        tags=study.tags,
        answer=answer(main),
        glance=[cell_grid(study)],
        terms=terms_of(main),
        methods={entry.name: entry.description for entry in main.entries},
        name=study.name,
        files={
            path.relative_to(study.folder).as_posix(): path.read_text("utf-8")
            for path in files
            if path.is_file()
        },
        has_overview=True,
    )


def _explorer(study: StudyResults) -> list[Explorer]:
    """Every setting of a trade-off study, from the most accurate."""
    if not study.is_tradeoff:
        return []
    main = study.main
    gaps = [*dict.fromkeys([main.gap, *THREE_GAPS])]
    metrics = ["acc", *gaps, "ap", "cell_min"]
    tried = [
        replace(entry, card=each.tests[MAIN], setting=each.setting)
        for entry in main.entries
        for each in study.settings(entry.name)
        if entry.name != CONSTANT
    ]
    rows = [
        Row([e.cell, *metric_cells(main, e, metrics)], quiet=e.is_reference or e.has_collapsed)
        for e in sorted(tried, key=lambda entry: -entry.card.figure("acc").value)
    ]
    notes = [
        sample_note(main),
        "The limit applies to the mean. A setting that you pick on these test figures will tend to "
        "do a little worse on new rows.",
    ]
    table = Table("explorer", "Every setting", cells("Run", *map(heading, metrics)), rows, notes)
    return [Explorer(table, {metric_name(gap): 1 + metrics.index(gap) for gap in gaps})]


def _transfers(study: StudyResults) -> list[Block]:
    blocks: list[Block] = []
    for test, table in transfer_tables(study).items():
        contest = study.contests[test]
        sizes = [f"{group}: {sum(n):,}" for group, n in contest.baseline.card.cells.items()]
        blocks += [
            f"The same models, on {counted(contest.baseline.card.n_test, 'other row')} grouped by "
            f"{test} ({', '.join(sizes)}).",
            " ".join(finding(contest)),
            transfer_picture(test),
            table,
        ]
    return blocks
