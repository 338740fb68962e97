"""`renata fit`: from a data set to a folder with a model and its report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from renata.errors import InputError
from renata.experiment.fitting import Choice, fit_for_use
from renata.experiment.models import MODEL_FILE
from renata.files import replacing
from renata.partition.attributes import Attribute, key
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
        raise InputError(f"{out} is in use, and nothing is overwritten. Name a new folder.")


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
    fitted = fit_for_use(study, choice, compare=True)
    context = context_of(study, choice.dataset.facts(), fitted.partition.facts.cells, fitted.counts)
    with replacing(out.resolve()) as folder:
        fitted.model.save(folder / MODEL_FILE)
        results = StudyResults(folder, fitted.aggregates, context, Report().alphas)
        write_tables(results, Supplement())
        write_figures(results)
        write_pages(replace(study_page(results, Supplement()), has_overview=False), folder)
        refuse_used_folder(out)  # as it may have become meanwhile
    return f"{fitted.counts}\n\n{headline_of(results)}"
