"""What a study's results rest on: its data, its synthetic images, its runs and its limits."""

from collections import defaultdict
from typing import Any

from renata.evaluation.aggregates import BASELINE, CONSTANT
from renata.evaluation.record import RunRecord
from renata.partition.counts import Cutoff, by_attribute
from renata.phrases import listed
from renata.reporting.blocks import Block, Bullets, Row, Table, cells
from renata.reporting.captions import pictures
from renata.reporting.study import StudyResults
from renata.reporting.tables import cells_table, runs_table
from renata.reporting.words import UNDEFINED, capitalised

EASILY_TOLD = 0.8  # an AUC of generated against real images
_OTHER_ROWS = (
    " It was trained on other rows, which may hold the excluded cell or the test's people."
)


def limits_section(study: StudyResults) -> list[Block]:
    runs, context = study.aggregates.runs, study.context
    ceilings = [name for name, run in runs.items() if run.sees_excluded]
    aware = [name for name, run in runs.items() if run.needs_group_at_inference]
    has_rivals = len(study.main.ranked) > 1
    limits = [
        study.changed is None
        and "These results don't record their params, so they may be those of earlier ones.",
        context.synthetic
        and "The data is synthetic, so the results say nothing about real people.",
        context.development
        and "This is a development study: its test results were looked at while the methods were "
        "built, so they may flatter the methods.",
        study.about.caveat and f"{capitalised(study.about.caveat)}.",
        study.earlier_release
        and f"These runs were trained with {study.earlier_release}. Today's method of the same "
        "name may differ: each run's description says what was trained.",
        study.is_augmented
        and "Results on augmented data are conditional on one GAN and one set of edits. Their "
        "intervals do not cover training another.",
        _is_pretrained(study)
        and bool(context.excluded or study.folds)
        and "The pretrained backbone has probably seen people of the missing cell, though without "
        "these labels.",
        ceilings and f"Trained on the excluded cell, and so only a yardstick: {listed(ceilings)}.",
        aware and f"The protected attribute is needed at inference by {listed(aware)}.",
        has_rivals
        and not study.main.recommended
        and "Settings are selected on validation data, but the finding names the run that leads on "
        "the test set.",
        has_rivals and "“Better” allows for the number of runs. Each interval stands alone.",
        not study.aggregates.cells_are_paired
        and "These results were saved without draws for single cells. A change in a cell, or in "
        "the worst cell, is therefore paired by seed and not by person, and its interval errs on "
        "the wide side.",
        runs[BASELINE].equal_priors
        and f"The {'test' if study.aggregates.balanced_test else 'verdict'} weighs the labels "
        "equally, so every run decides under equal label priors, and validation accuracy weighs "
        "them equally too.",
    ]
    said = [limit for limit in limits if limit and isinstance(limit, str)]
    return [Bullets(said)] if said else []


def _is_pretrained(study: StudyResults) -> bool:
    recipe = study.aggregates.runs[BASELINE].recipe
    is_timm = study.context.kind == "images" and recipe["network"] != "small_cnn"
    return study.context.kind == "features" or (is_timm and recipe["pretrained"])


def data_section(study: StudyResults) -> list[Block]:
    context = study.context
    facts = [f"Source: {context.credit}"] if context.credit else []
    facts += map(_cut_sentence, by_attribute(context.cutoffs))
    facts += [f"Warning: {warning}" for warning in context.warnings]
    return [Bullets(facts), cells_table(study)] if facts else [cells_table(study)]


def _cut_sentence(cuts: list[Cutoff]) -> str:
    column, lowest, highest = cuts[0].column, cuts[0].names[0], cuts[-1].names[1]
    values = [f"{cut.value:.5g}" for cut in cuts]
    if len(cuts) == 1:
        return f"{column} is cut at {values[0]}: below it is {lowest}, and the rest is {highest}."
    bands = "; ".join([lowest, *(cut.names[1] for cut in cuts)])
    at = f"{', '.join(values[:-1])} and {values[-1]}"
    return f"{column} is cut at {at}, each of which starts a band. From the lowest: {bands}."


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


def provenance_section(study: StudyResults) -> list[Block]:
    trained = {name: run for name, run in study.aggregates.runs.items() if name != CONSTANT}
    machines: dict[str, list[str]] = defaultdict(list)
    for name, run in trained.items():
        machines[_machine(run.provenance)].append(name)
    lines = [
        f"{'All runs' if len(machines) == 1 else listed(names)}: {machine}."
        for machine, names in machines.items()
    ]
    if versions := study.context.gan.get("versions"):
        lines += [f"The GAN: {_versions(versions)}."]
    return [runs_table(study), Bullets(lines), _recipe_table(trained)]


def _versions(versions: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def _machine(provenance: dict[str, Any]) -> str:
    versions = _versions(provenance["versions"])
    if weights := provenance.get("weights"):
        versions += f"; pretrained weights: {weights}"
    return "{hardware}; threads: {threads}; {precision}; ".format(**provenance) + versions


def _recipe_table(runs: dict[str, RunRecord]) -> Table:
    """The baseline's recipe, and where each other run departs from it."""
    recipes = {name: flattened(run.recipe) for name, run in runs.items()}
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


def synthetic_section(study: StudyResults) -> list[Block]:
    context = study.context
    if not context.edits:
        return []
    return [
        *pictures(study, "context/pairs.jpg"),
        Bullets([*_edit_rules(context.edits), *map(_tally, context.edits["cells"])]),
        _verdict_table(context.judged["verdicts"]),
        *_realism(context.judged.get("generated_auc", {}), context.gan.get("auc")),
        *pictures(study, "context/samples.jpg"),
        _gan_facts(context.gan),
        *pictures(study, "figures/gan_curve.svg"),
    ]


def _edit_rules(edits: dict[str, Any]) -> list[str]:
    settings = edits["settings"]
    other = "group" if settings["change"] == "label" else "label"
    rules = [
        f"Each edit changes the {settings['change']}. It moves the styles at "
        f"{listed(map(str, edits['scales']))} px until C2 reaches {settings['softmax']:g}."
    ]
    if settings["truncation"] < 1:
        rules.append(f"The images to edit are drawn with truncation {settings['truncation']:g}.")
    if settings["hold"]:
        rules.append(f"Unlike the paper's edit, it holds the {other} still.")
    if settings["check"]:
        rules.append("Unlike in the paper, an edit is kept only if C1 puts its image in the cell.")
    return rules


def _tally(cell: dict[str, Any]) -> str:
    return (
        "{label} / {group}: of {tried:,} edits, {reached:,} reached C2's value and C1 put "
        "{in_cell:,} in the cell. {kept:,} were kept, of {wanted:,} wanted."
    ).format(**cell)


def _verdict_table(verdicts: list[dict[str, Any]]) -> Table:
    rows = [
        Row(
            cells(
                "{label} / {group}".format(**verdict),
                verdict["images"],
                f"{verdict['count']:,}",
                *(f"{100 * verdict[share]:.0f}" for share in ("in_label", "in_group", "in_cell")),
                *(UNDEFINED if v is None else f"{v:.1f}" for v in verdict["measures"].values()),
            )
        )
        for verdict in verdicts
    ]
    shares = ("Right label (%)", "Right group (%)", "Both (%)")
    header = cells("Cell", "Images", "Count", *shares, *verdicts[0]["measures"])
    note = (
        "The shares are model-labelled, by a classifier that was trained on real images of every "
        "cell and steered no edit. Its shares for the real test images show how far it can be "
        "trusted. Any further columns come from fixed rules."
    )
    return Table("judged", "Where the edits landed", header, rows, [note], words=(0, 1))


def _realism(by_cell: dict[str, float | None], unedited: float | None) -> list[str]:
    if not (aucs := {cell: auc for cell, auc in by_cell.items() if auc is not None}):
        return []
    found = listed(f"{auc:.2f} in {cell}" for cell, auc in aucs.items())
    before = f" Unedited samples against training images give {unedited:.2f}." if unedited else ""
    meaning = (
        "So a model could learn “looks generated” in place of the label, which would limit its "
        "gain on real images of the cell. The augmented runs show what this generator is worth, "
        "and not what a better one would be."
        if max(aucs.values()) >= EASILY_TOLD
        else "So in these features the edits are not easily told from real images."
    )
    return [
        "On frozen features, a linear classifier tells the kept edits from their cell's real test "
        f"images with an AUC of {found}, where 0.5 is guessing.{before} {meaning}"
    ]


def _gan_facts(gan: dict[str, Any]) -> str:
    rounded = float(f"{gan['distance']:.3g}")
    facts = (
        "The GAN has {parameters:,} weights and saw {seen:,.0f} images of {size} px, drawn "
        "from {train_rows:,} training rows. The Fréchet distance between {distance_images:,} real "
        "and as many generated images is {rounded:,g}. Its features are {features}, so it is "
        "not FID."
    ).format(seen=1000 * gan["kimg"], rounded=rounded, **gan)
    return facts + _OTHER_ROWS * gan.get("other_rows", False)
