"""Writing reports from their aggregates and context, at any α and with no data."""

import shutil
from collections.abc import Collection, Mapping, Sequence
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from renata.errors import InputError
from renata.files import write_whole
from renata.reporting.evidence import Evidence
from renata.reporting.excerpts import outdated_pages
from renata.reporting.exports import write_tables
from renata.reporting.figures.results import write_figures
from renata.reporting.overview import load_studies, study_folders, write_overview
from renata.reporting.page import study_page
from renata.reporting.render import unpacked, write_pages
from renata.reporting.spec import About
from renata.reporting.study import Supplement

SOURCES = ("aggregates", "context")


def rebuild(
    reports: Path,
    alphas: Sequence[float],
    supplement: Supplement,
    studies: Mapping[str, About] | None = None,
) -> list[str]:
    """Rewrite the tables, figures and pages in `reports` and the manual, and name the studies."""
    evidence = _write(reports, alphas, supplement, studies)
    for page, text in outdated_pages(reports, evidence).items():
        write_whole(page, text)
    return [folder.name for folder in _folders(reports, studies)]


def differences(
    reports: Path,
    alphas: Sequence[float],
    supplement: Supplement,
    studies: Mapping[str, About] | None = None,
) -> list[str]:
    """The files that a rebuild would add, remove or change, as seen from `reports`."""
    with TemporaryDirectory() as scratch:
        fresh = Path(scratch)
        for folder in _folders(reports, studies):
            for source in SOURCES:
                shutil.copytree(folder / source, fresh / folder.name / source)
        pages = outdated_pages(reports, _write(fresh, alphas, supplement, studies))
        paths = {path.relative_to(fresh) for path in fresh.rglob("*") if path.is_file()}
        for folder, part in product(_folders(reports, studies), ("tables", "figures")):
            paths |= {path.relative_to(reports) for path in folder.glob(f"{part}/*")}
        changed = [path for path in paths if not _agree(reports / path, fresh / path)]
    changed += [".." / page.relative_to(reports.parent) for page in pages]
    return sorted(path.as_posix() for path in changed)


def _write(
    reports: Path,
    alphas: Sequence[float],
    supplement: Supplement,
    studies: Mapping[str, About] | None,
) -> list[Evidence]:
    if not alphas or not all(0 <= alpha <= 1 for alpha in alphas):
        raise InputError(f"alphas are {list(alphas)}: give one or more weights between 0 and 1")
    results = load_studies(_folders(reports, studies), alphas, studies)
    for study in tqdm(results, desc="reports", unit="study", disable=None, leave=False):
        write_tables(study, supplement)
        write_figures(study)
        write_pages(study_page(study, supplement), study.folder)
    return write_overview(reports, alphas, supplement, studies)


def _folders(reports: Path, studies: Collection[str] | None) -> list[Path]:
    if folders := study_folders(reports, studies):
        return folders
    raise InputError(f"{reports} holds no study's aggregates and context: build a study first")


def _agree(kept: Path, fresh: Path) -> bool:
    if not (kept.is_file() and fresh.is_file()):
        return False
    # A figure's layout moves with the version of matplotlib. Its numbers are all in the tables.
    if kept.suffix == ".svg":
        return True
    return unpacked(kept.read_bytes()).splitlines() == unpacked(fresh.read_bytes()).splitlines()
