"""The parts of a study's page that say what its results rest on."""

from collections import defaultdict
from typing import Any

from renata.evaluation.aggregates import CONSTANT
from renata.reporting.blocks import Block, Bullets, Row, Table, cells
from renata.reporting.captions import pictures
from renata.reporting.study import StudyResults
from renata.reporting.study_tables import cells_table, runs_table
from renata.reporting.words import listed


def data_section(study: StudyResults) -> list[Block]:
    context = study.context
    facts = [f"Source: {context.credit}"] if context.credit else []
    facts += [
        f"{cutoff.column} is cut at {cutoff.value:.5g}: below it is {cutoff.names[0]}, and the "
        f"rest is {cutoff.names[1]}."
        for cutoff in context.cutoffs
    ]
    facts += [f"Warning: {warning}" for warning in context.warnings]
    return [Bullets(facts), cells_table(study)] if facts else [cells_table(study)]


def ita_section(study: StudyResults) -> list[Block]:
    ita = study.context.ita
    if not ita:
        return []
    facts = [_ita_facts(ita, scale, found) for scale, found in ita["scales"].items()]
    return [
        *pictures(study, "figures/ita.svg"),
        Bullets(facts),
        *pictures(study, "context/masks.jpg"),
    ]


def _ita_facts(ita: dict[str, Any], scale: str, found: dict[str, Any]) -> str:
    text = f"In {scale}, {found['undefined_share']:.1%} of {ita['rows']:,} images have no ITA"
    reasons = "; ".join(f"{count:,}: {reason}" for reason, count in found["reasons"].items())
    text += f" ({reasons})." if reasons else "."
    if found["auc"] is not None:
        against = "{column} {light} from {dark}".format(**ita["compare"])
        text += f" ITA tells {against} with an AUC of {found['auc']:.3f}."
    return text


def limits_section(study: StudyResults) -> list[Block]:
    runs, context = study.aggregates.runs, study.context
    ceilings = [name for name, run in runs.items() if run["sees_excluded"]]
    aware = [name for name, run in runs.items() if run["needs_group_at_inference"]]
    limits = [
        context.synthetic
        and "The data is synthetic, so the results say nothing about real people.",
        context.development
        and "This is a development study: its test results were looked at while the methods were "
        "built, so they may flatter the methods.",
        study.is_augmented
        and "Results on augmented data are conditional on one GAN and one set of edits. Their "
        "intervals do not cover training another.",
        ceilings and f"Trained on the excluded cell, and so only a bound: {listed(ceilings)}.",
        aware and f"The protected attribute is needed at inference by {listed(aware)}.",
        "Settings are selected on validation data, but the finding names the run that leads on "
        "the test set. Each interval stands alone, with no correction for comparing many runs.",
        f"{CONSTANT} gives everyone the commoner label. It is a reference, and is never a winner.",
    ]
    return [Bullets([limit for limit in limits if isinstance(limit, str)])]


def provenance_section(study: StudyResults) -> list[Block]:
    trained = {name: run for name, run in study.aggregates.runs.items() if name != CONSTANT}
    machines: dict[str, list[str]] = defaultdict(list)
    for name, run in trained.items():
        machines[_machine(run["provenance"])].append(name)
    lines = [
        f"{'All runs' if len(machines) == 1 else listed(names)}: {machine}."
        for machine, names in machines.items()
    ]
    return [runs_table(study), Bullets(lines), _recipe_table(trained)]


def _machine(provenance: dict[str, Any]) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in provenance["versions"].items())
    return "{hardware}; threads: {threads}; {precision}; ".format(**provenance) + versions


def _recipe_table(runs: dict[str, dict[str, Any]]) -> Table:
    """The baseline's recipe, and where each other run departs from it."""
    recipes = {name: flattened(run["recipe"]) for name, run in runs.items()}
    rows = []
    for key, value in recipes["baseline"].items():
        others = [f"{n}: {r.get(key, '')}" for n, r in recipes.items() if r.get(key) != value]
        rows.append(Row(cells(key, value, "; ".join(others))))
    header = cells("Param", "Baseline", "Where another run differs")
    return Table("recipe", "The training recipe", header, rows, words=(0, 1, 2), folded=True)


def flattened(values: dict[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = "none" if value is None else str(value)
    return flat
