"""A study beside the papers: their tables with our figures above theirs, and their sizes."""

import math

from renata.evaluation.aggregates import CONSTANT
from renata.phrases import listed
from renata.reporting.blocks import Block, Bullets, Cell, Row, Table, cells
from renata.reporting.contest import Contest
from renata.reporting.papers.claims import OURS, PaperFigure, paper_figures
from renata.reporting.papers.published import ADULT_PLAIN_MLP, PaperTable, paper_tables
from renata.reporting.study import MAIN, StudyResults
from renata.reporting.tables import metric_rows, paper_metrics, remarks, sample_note
from renata.reporting.words import cell_name, counted, heading, is_gain, metric_name, number


def beside_paper(study: StudyResults) -> list[Table]:
    """A table whose test set the study lacks, such as Table 4 with no race labels, is left out."""
    papers = [paper_tables()[number] for number in study.context.paper_tables]
    return [
        _beside(study.contests[paper.test_set], paper)
        for paper in papers
        if paper.test_set in study.contests
    ]


def beside_published_mlp(study: StudyResults) -> list[Table]:
    context = study.context
    if (context.dataset, context.protected) != ("adult", ["sex"]) or study.main.on_cells:
        return []
    rows = []
    for metric, theirs in ADULT_PLAIN_MLP.items():
        ours = study.main.baseline.card.figure(metric)
        against = cells(number(theirs, metric), number(ours.value - theirs, metric, signed=True))
        rows.append(Row([Cell(heading(metric)), Cell.of(ours, metric), *against]))
    header = [Cell("Metric"), study.main.baseline.cell, *cells("Published", "Difference")]
    notes = [sample_note(study.main), "The published figures are the FFB benchmark's."]
    return [Table("published_mlp", "The plain MLP, beside the published one", header, rows, notes)]


def _beside(contest: Contest, paper: PaperTable) -> Table:
    """The paper's columns, in its order, and then the constant predictor."""
    ours = {entry.name: entry for entry in contest.entries}
    entries = [ours[run] for run in [*paper.printed, CONSTANT] if run in ours]
    metrics, rows = paper_metrics(contest.alphas), []
    for metric, our_rows in metric_rows(contest, entries, metrics).items():
        printed = [_printed(paper, entry.name, metric) for entry in entries]
        rows += our_rows
        if any(printed):
            rows.append(Row(cells("paper", *printed), quiet=True, continues=True))
    missing = [run for run in paper.printed if run not in ours]
    notes = [
        sample_note(contest),
        f"The paper's figures ({paper.subject}) are from one training, on {paper.n_test:,} rows.",
        *([f"It also has {listed(missing)}, which this study does not run."] if missing else []),
        *_misprints(paper, [entry.name for entry in entries]),
        *remarks(contest, entries, metrics),
    ]
    header = [Cell("Metric"), *(entry.cell for entry in entries)]
    title = f"Our version of RENATA's Table {paper.number}"
    return Table(f"table_{paper.number}", title, header, rows, notes)


def _printed(paper: PaperTable, run: str, metric: str) -> str:
    value = paper.value(run, metric)
    if math.isnan(value):
        return ""
    mark = "†" if metric in paper.corrected.get(run, {}) else ""
    return mark + number(value, metric, is_gain(metric), extra_digits=1)


def _misprints(paper: PaperTable, runs: list[str]) -> list[str]:
    return [
        f"† For {run}'s {metric_name(metric)} the paper prints "
        f"{number(paper.printed[run][metric], metric, extra_digits=1)}; its other figures give "
        f"{number(value, metric, extra_digits=1)}."
        for run in runs
        for metric, value in paper.corrected.get(run, {}).items()
    ]


# Data that stands in for RENATA's. Its results test no claim of the paper, but its size compares.
NEAREST_TABLE: dict[tuple[str, ...], int] = {
    ("aptos", "ITA"): 3,
    ("fairface", "gender"): 5,
    ("fairface", "ITA"): 6,
}


def sizes_beside_paper(study: StudyResults) -> list[Block]:
    context = study.context
    theirs = [_table_line(number) for number in context.paper_tables[:1]]
    theirs += [
        f"GroupMixNorm's Figure {paper.number} ({paper.subject}): {paper.size}."
        for paper in paper_figures()
        if repeats(study, paper)
    ]
    if not theirs and (nearest := NEAREST_TABLE.get((context.dataset, *context.protected))):
        theirs = [f"The nearest experiment, on other data, is {_table_line(nearest)}"]
    return [Bullets([our_size(study, study.main), *theirs, *departures(study)])] if theirs else []


def departures(study: StudyResults) -> list[str]:
    """Where the committed results test something other than the paper's experiment."""
    context, mixer = study.context, study.aggregates.runs.get(OURS)
    change = context.edits.get("settings", {}).get("change")
    applies = {
        "Its edits change age, and the paper's change skin tone.": (
            6 in context.paper_tables and change == "label"
        ),
        "Its GroupMixNorm also follows each convolutional stage, which the paper's does not.": (
            mixer
            and study.is_tradeoff
            and study.kind == "images"
            and not any("placement=dense" in setting for setting in mixer.settings)
        ),
    }
    return [said for said, is_so in applies.items() if is_so] + _stray_edits(study)


def _stray_edits(study: StudyResults) -> list[str]:
    """The judge errs on real images too, so the edits are held against its share of those."""
    shares: dict[tuple[str, str], dict[str, float]] = {}
    for found in study.context.judged.get("verdicts", []):
        shares.setdefault((found["label"], found["group"]), {})[found["images"]] = found["in_cell"]
    return [
        f"Its edits mostly miss {cell_name(cell)}: the judge puts {kept:.0%} of them there, and "
        f"{real:.0%} of real images. So it says little about edits that land."
        for cell, share in shares.items()
        if (kept := share["kept for training"]) < (real := share.get("real test images", 0)) / 2
    ]


def stands_in(study: StudyResults, paper: PaperTable) -> bool:
    """Whether it makes the table's experiment on other data."""
    if paper.test_set != MAIN:
        return paper.test_set in study.contests
    return NEAREST_TABLE.get((study.context.dataset, *study.context.protected)) == paper.number


def repeats(study: StudyResults, paper: PaperFigure) -> bool:
    return study.is_tradeoff and study.context.dataset.startswith(paper.dataset)


def our_size(study: StudyResults, contest: Contest) -> str:
    card, run = contest.baseline.card, study.aggregates.runs[contest.baseline.name]
    gan = study.context.gan
    packed = None if gan.get("settings", {}).get("size") else gan.get("size")
    pixels = run.recipe.get("image_size") or packed
    network = run.recipe["network"] + (f" at {pixels} px" if pixels else "")
    return (
        f"Ours: {counted(card.seeds, 'seed')}, {card.n_test:,} test rows, {run.train_rows:,} "
        f"training rows, {network}."
    )


def table_size(paper: PaperTable) -> str:
    return ", ".join(filter(None, ["one training", f"{paper.n_test:,} test rows", paper.training]))


def _table_line(number: int) -> str:
    paper = paper_tables()[number]
    return f"RENATA's Table {number} ({paper.subject}): {table_size(paper)}."
