"""Rebuild every report from its committed aggregates and context, at any α and with no data."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from renata.errors import InputError
from renata.reporting.exports import write_tables
from renata.reporting.figures import write_figures
from renata.reporting.overview import study_folders, write_overview
from renata.reporting.render import write_pages
from renata.reporting.study import StudyResults
from renata.reporting.study_page import study_page

SOURCES = ("aggregates", "context")


def rebuild(reports: Path, alphas: Sequence[float]) -> list[str]:
    """Rewrite the tables, figures and pages in `reports`, and return the studies' names."""
    if not alphas or not all(0 <= alpha <= 1 for alpha in alphas):
        raise InputError(f"alphas are {list(alphas)}: give one or more weights between 0 and 1")
    studies = [StudyResults.load(folder, alphas) for folder in _folders(reports)]
    for study in tqdm(studies, desc="reports", unit="study", disable=None, leave=False):
        write_tables(study)
        write_figures(study)
        write_pages(study_page(study), study.folder)
    write_overview(reports, alphas)
    return [study.folder.name for study in studies]


def differences(reports: Path, alphas: Sequence[float]) -> list[str]:
    """The files in `reports` that a rebuild would add, remove or change. Nothing is written."""
    with TemporaryDirectory() as scratch:
        fresh = Path(scratch)
        for folder in _folders(reports):
            for source in SOURCES:
                shutil.copytree(folder / source, fresh / folder.name / source)
        rebuild(fresh, alphas)
        paths = {path.relative_to(fresh) for path in fresh.rglob("*") if path.is_file()}
        for pattern in ("*/tables/*", "*/figures/*"):
            paths |= {path.relative_to(reports) for path in reports.glob(pattern)}
        return sorted(path.as_posix() for path in paths if not _agree(reports / path, fresh / path))


def _folders(reports: Path) -> list[Path]:
    if folders := study_folders(reports):
        return folders
    raise InputError(f"{reports} holds no study's aggregates and context: build a study first")


def _agree(kept: Path, fresh: Path) -> bool:
    if not (kept.is_file() and fresh.is_file()):
        return False
    # A figure's layout moves with the version of matplotlib. Its numbers are all in the tables.
    return (
        kept.suffix == ".svg" or kept.read_bytes().splitlines() == fresh.read_bytes().splitlines()
    )
