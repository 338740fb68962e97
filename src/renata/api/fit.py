"""`renata fit`: from a data set to a folder with a model and its report."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from renata.datasets.tables import whole_if_possible
from renata.errors import InputError
from renata.experiment.fitting import Choice, fit_for_use
from renata.experiment.models import MODEL_FILE
from renata.partition.attributes import Attribute, find_column, key, label_classes
from renata.partition.study import Study
from renata.reporting.exports import headline_of, write_tables
from renata.reporting.figures.results import write_figures
from renata.reporting.gather import context_of
from renata.reporting.page import study_page
from renata.reporting.render import write_pages
from renata.reporting.spec import Report
from renata.reporting.study import StudyResults, Supplement


def refuse_used_folder(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir()) or out.samefile(".")):
        raise _in_use(out)


def study_of(
    name: str,
    label: str,
    positive: Sequence[str] | None,
    groups: Sequence[str],
    rules: Mapping[str, Mapping[str, Sequence[str | float]]],
    has_ita: bool,
) -> Study:
    """`rules` holds each column's `cutoff` and `values`. ITA is cut at its median by default."""
    attributes: list[dict[str, Any]] = [{"column": column} for column in (label, *groups)]
    attributes[0]["positive"] = positive
    for rule, by_column in rules.items():
        for column, given in by_column.items():
            named = [each for each in attributes if key(each["column"]) == key(column)]
            if not named:
                raise InputError(f"`{rule}` names '{column}', which is not the label or a group")
            named[0][rule] = list(given)
    if key(label) in map(key, groups):
        raise InputError(f"'{label}' can't be both the label and a group")
    if has_ita:
        if not (tone := next((a for a in attributes[1:] if key(a["column"]) == "ita"), None)):
            raise InputError("`ita` measures skin tone for the groups: add `group: ita`")
        tone |= {"column": None, "ita": "cielab", "quantile": None if "cutoff" in tone else 0.5}
    first, *others = (Attribute.parse(each, each["column"] or "ita") for each in attributes)
    return Study(dataset=name, label=first, protected=others)


def fit_into(out: Path, study: Study, choice: Choice) -> str:
    """Writes the folder whole or not at all, and returns the cells' counts and the finding."""
    study, classes, notes = _in_own_labels(study, choice.dataset.rows())
    fitted = fit_for_use(study, choice, compare=True)
    fitted.counts.notes += notes
    card = fitted.model.card.model_copy(update={"classes": classes})
    context = context_of(study, choice.dataset.facts(), fitted.partition.facts.cells, fitted.counts)
    with _filling(out) as folder:
        replace(fitted.model, card=card).save(folder / MODEL_FILE)
        results = StudyResults(folder, fitted.aggregates, context, Report().alphas)
        write_tables(results, Supplement())
        write_figures(results)
        write_pages(replace(study_page(results, Supplement()), has_overview=False), folder)
    return f"{fitted.counts}\n\n{headline_of(results)}"


def _in_own_labels(study: Study, rows: pd.DataFrame) -> tuple[Study, list[Any], list[str]]:
    """Where each class is one value of the column, it keeps that name, and the type that pandas
    would read. Returns the study, those values, and how they were read.
    """
    found, column = label_classes(rows, study.label, True), find_column(rows, study.label.source)
    by_class = [column[found.codes == code].unique() for code in range(len(found.names))]
    if study.label.is_cut or any(len(values) != 1 for values in by_class):
        return study, [], []
    own = pd.Series([values[0] for values in by_class])
    if pd.api.types.is_numeric_dtype(own):
        own = whole_if_possible(own)
    label = Attribute(column=study.label.column, values=[*map(str, own)])
    is_boolean = {*map(key, own)} == {"true", "false"}
    classes = [key(value) == "true" for value in own] if is_boolean else own.tolist()
    return study.model_copy(update={"label": label}), classes, [*found.notes]


@contextmanager
def _filling(out: Path) -> Iterator[Path]:
    """A draft inside `out`, whose files then move up. The folder itself keeps its permissions."""
    is_new, draft = not out.exists(), out / ".partial"
    try:
        draft.mkdir(parents=True)  # only one of two fits can
    except FileExistsError:
        raise _in_use(out) from None
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None
    try:
        if [*out.iterdir()] != [draft]:
            raise _in_use(out)
        yield draft
        for path in sorted(draft.iterdir(), key=lambda path: path.name == MODEL_FILE):
            path.rename(out / path.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if is_new and not any(out.iterdir()):
            out.rmdir()


def _in_use(out: Path) -> InputError:
    return InputError(f"{out} is in use, and nothing is overwritten. Name a new folder.")
