"""A study's headline, for a terminal."""

from collections.abc import Sequence
from pathlib import Path

from renata.reporting.finding import finding
from renata.reporting.score_tables import headline_table
from renata.reporting.study import StudyResults
from renata.reporting.text import paragraph, text_table


def headline(folder: Path, alphas: Sequence[float]) -> str:
    """The headline table and the finding of the study whose report is in `folder`."""
    return headline_of(StudyResults.load(folder, alphas))


def headline_of(study: StudyResults) -> str:
    about = paragraph(" ".join([f"{study.name}: {study.question}", *(f"{t}." for t in study.tags)]))
    table = text_table(headline_table(study.main, explained=False))
    return "\n\n".join([about, table, paragraph(" ".join(finding(study.main)))])
