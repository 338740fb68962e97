"""How large a study is, beside the experiment of the papers that it follows."""

from renata.reporting.blocks import Block, Bullets
from renata.reporting.contest import Contest
from renata.reporting.papers.groupmixnorm_claims import PaperFigure, paper_figures
from renata.reporting.published import PaperTable, paper_tables
from renata.reporting.study import StudyResults
from renata.reporting.words import counted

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
    return [Bullets([our_size(study, study.main), *theirs])] if theirs else []


def repeats(study: StudyResults, paper: PaperFigure) -> bool:
    return study.is_tradeoff and study.context.dataset.startswith(paper.dataset)


def our_size(study: StudyResults, contest: Contest) -> str:
    card, run = contest.baseline.card, study.aggregates.runs[contest.baseline.name]
    pixels = run["recipe"].get("image_size") or study.context.gan.get("size")
    network = run["recipe"]["network"] + (f" at {pixels} px" if pixels else "")
    return (
        f"Ours: {counted(card.seeds, 'seed')}, {card.n_test:,} test rows, {run['train_rows']:,} "
        f"training rows, {network}."
    )


def table_size(paper: PaperTable) -> str:
    return ", ".join(filter(None, ["one training", f"{paper.n_test:,} test rows", paper.training]))


def _table_line(number: int) -> str:
    paper = paper_tables()[number]
    return f"RENATA's Table {number} ({paper.subject}): {table_size(paper)}."
