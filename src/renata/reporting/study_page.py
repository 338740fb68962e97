"""A study's page: the finding, then the results, then what they rest on."""

from renata.reporting.blocks import Block, Bullets, Page, Section
from renata.reporting.captions import pictures, transfer_picture
from renata.reporting.claims import claim, claimants, evidence, halving_table
from renata.reporting.context_sections import (
    data_section,
    ita_section,
    limits_section,
    provenance_section,
)
from renata.reporting.finding import finding
from renata.reporting.paper_layout import beside_paper, beside_published_mlp
from renata.reporting.papers.sizes import sizes_beside_paper
from renata.reporting.score_tables import headline_table
from renata.reporting.slider import slider
from renata.reporting.study import StudyResults
from renata.reporting.study_tables import lookup_tables, transfer_tables
from renata.reporting.synthetic_section import synthetic_section
from renata.reporting.words import counted


def study_page(study: StudyResults) -> Page:
    sections: dict[str, list[Block]] = {
        "Results": [headline_table(study.main), *pictures(study, "figures/accuracy_gap.svg")],
        "Trade-offs": _tradeoffs(study),
        "Weighing the gap": [*slider(study.main), *pictures(study, "figures/cai_alpha.svg")],
        "Beside the paper": [
            *sizes_beside_paper(study),
            *beside_paper(study),
            *beside_published_mlp(study),
        ],
        "Transfer": _transfers(study),
        "In detail": [*pictures(study, "figures/cells.svg"), *lookup_tables(study)],
        "Synthetic images": synthetic_section(study),
        "Data": [*data_section(study), *ita_section(study)],
        "Limits": limits_section(study),
        "Provenance": provenance_section(study),
    }
    return Page(
        title=study.name,
        subtitle=study.question,
        finding=[*finding(study.main), *(claim(study, entry) for entry in claimants(study))],
        sections=[Section(title, blocks) for title, blocks in sections.items() if blocks],
        tags=study.tags,
        links=["results.csv", "metrics.json"],
        exported=frozenset(path.stem for path in study.folder.glob("tables/*.tex")),
        has_overview=True,
    )


def _tradeoffs(study: StudyResults) -> list[Block]:
    claims: list[Block] = []
    for entry in claimants(study):
        claims += [claim(study, entry), Bullets(evidence(study, entry))]
    panels = pictures(study, "figures/tradeoff.svg", "figures/tradeoff_soft.svg")
    return [*claims, *panels, *halving_table(study)]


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
