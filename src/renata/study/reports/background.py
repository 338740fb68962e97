"""What a study's results rest on: its limits, its data, its synthetic images and its runs."""

from collections.abc import Iterator
from typing import Any

from renata.evaluation.scoring import CellName
from renata.phrases import listed
from renata.reporting.blocks import Block, Bullets, Cell, Table
from renata.reporting.leaderboard import Entry
from renata.reporting.words import (
    UNDEFINED,
    cell_name,
    counted,
    grouped,
    joined,
    level,
)
from renata.study.partition.counts import Cutoff, by_attribute
from renata.study.reports.context import Context
from renata.study.reports.figures import pictures
from renata.study.reports.study import MAIN, StudyResults
from renata.study.results.aggregates import BASELINE

EASILY_TOLD = 0.8  # an AUC of generated against real images


def limits(study: StudyResults) -> Bullets:
    """What a reader should know before trusting the figures."""
    runs, context, has_rivals = study.aggregates.runs, study.context, len(study.main.ranked) > 1
    ceilings = [name for name, run in runs.items() if run.sees_excluded]
    aware = [name for name, run in runs.items() if run.needs_group_at_inference]
    recipe = runs[BASELINE].recipe
    is_timm = context.kind == "images" and recipe["network"] != "small_cnn"
    is_pretrained = context.kind == "features" or (is_timm and recipe["pretrained"])
    said = [
        study.changed is None
        and "These results don't record their params, so they may be those of earlier ones.",
        *study.caveats.values(),
        study.is_augmented
        and "Results on augmented data are conditional on one GAN and one set of edits. Their "
        "intervals do not cover training another.",
        (is_pretrained and (context.excluded or study.folds))
        and "The pretrained backbone has probably seen people of the missing cell, though without "
        "these labels.",
        ceilings and f"Trained on the excluded cell, and so only a yardstick: {listed(ceilings)}.",
        aware and f"The protected attribute is needed at inference by {listed(aware)}.",
        (has_rivals and not study.main.recommended)
        and "Settings are selected on validation data, but the finding names the run that leads on "
        "the test set.",
        study.main.ranked and _choices(study),
        has_rivals and "“Better” allows for the number of runs. Each interval stands alone.",
        runs[BASELINE].equal_priors
        and f"The {'test' if study.aggregates.balanced_test else 'verdict'} weighs the labels "
        "equally, so every run decides under equal label priors, and validation accuracy weighs "
        "them equally too.",
    ]
    return Bullets([str(limit) for limit in said if limit])


def _choices(study: StudyResults) -> str:
    """A run with more settings has more chances to suit the data."""
    runs = grouped(
        (str(len(study.aggregates.runs[e.name].settings)), e.name) for e in study.trained
    )
    counts = (
        f"{n} for {listed(names) if len(runs) > 1 else 'every run'}" for n, names in runs.items()
    )
    where = " in each fold" * study.aggregates.rotates
    return (
        f"The number of settings to choose from{where} was {joined(*counts)}. At one setting, a "
        "run may still choose its own epoch, penalty or threshold on held-out rows."
    )


def data(study: StudyResults) -> list[Block]:
    """Its source, its cutoffs, the rows in each cell, and how ITA was measured."""
    context = study.context
    facts = [f"Source: {context.credit}"] if context.credit else []
    facts += map(_cut_sentence, by_attribute(context.cutoffs))
    facts += [f"Warning: {warning}" for warning in context.warnings]
    ita: list[Block] = [*pictures(study, "ita"), Bullets([*_ita_facts(context.ita)])]
    return [Bullets(facts), _rows_by_cell(study), *ita, *pictures(study, "masks")]


def _cut_sentence(cuts: list[Cutoff]) -> str:
    at = f"{cuts[0].column} is cut at {listed(f'{cut.value:.5g}' for cut in cuts)}"
    bands = [cuts[0].names[0], *(cut.names[1] for cut in cuts)]
    if len(cuts) == 1:
        return f"{at}: below it is {bands[0]}, and the rest is {bands[1]}."
    return f"{at}, each of which starts a band. From the lowest: {joined(*bands)}."


def _rows_by_cell(study: StudyResults) -> Table:
    """The main test's groups. A transfer test's counts are given with its own table."""
    parts = {
        "Available": "available",
        "Training": "train",
        "Validation": "validation",
        "Test": MAIN,
    }
    if study.main.ceiling:
        parts["Ceiling's training"] = "ceiling_train"
    counts = {(cell.label, cell.group, cell.part): cell.rows for cell in study.context.cells}
    records = (
        {"Label": label, "Group": Cell(group, study.context.exclusion(label, group))}
        | {head: f"{counts.get((label, group, part), 0):,}" for head, part in parts.items()}
        for label, group in study.main.baseline.card.cell_names
    )
    notes = [
        "Counts are those of the first seed's split.",
        "Each fold trains and validates without one cell." * study.aggregates.rotates,
        *(f"Left out: {counted(n, 'row')} {why}." for why, n in study.context.left_out.items()),
    ]
    return Table.of("Rows in each cell", records, notes, words=(0, 1))


def _ita_facts(ita: dict[str, Any]) -> Iterator[str]:
    for scale, found in ita.get("scales", {}).items():
        text = f"In {scale}, {found['undefined_share']:.1%} of {ita['rows']:,} images have no ITA"
        reasons = "; ".join(f"{count:,}: {reason}" for reason, count in found["reasons"].items())
        text += f" ({reasons})." if reasons else "."
        if found["auc"] is not None:
            against = "{column} {light} from {dark}".format(**ita["compare"])
            text += f" ITA tells {against} with an AUC of {found['auc']:.3f}."
        yield text


def against_the_control(study: StudyResults) -> list[str]:
    """Any copy lifts the missing cell. Only a true edit keeps the ranking within its group."""
    runs, main = study.aggregates.runs, study.main
    added = [entry for entry in main.entries if runs[entry.name].data != "real"]
    added = [entry for entry in added if runs[entry.name].method == "baseline"] or added
    controls = [entry for entry in main.entries if runs[entry.name].method == "relabel"]
    cells = [cell for cell in main.missing if cell not in main.absent]
    if not (added and controls and cells):
        return []

    def figures(entry: Entry, cell: CellName) -> str:
        auc = level(entry.card.figure("auc", cell[1]), "auc")
        return f"{entry.name} {level(entry.card.cell(cell), 'acc')} and {auc}"

    said = " ".join(
        f"Accuracy in {cell_name(cell)}, and the AUC within {cell[1]}: "
        f"{joined(*(figures(entry, cell) for entry in [main.baseline, *added, *controls]))}."
        for cell in cells
    )
    meaning = "so an edit has taught something where its AUC is above that"
    if study.context.edits.get("settings", {}).get("change") == "group":
        meaning = f"but these edits keep their true labels, so hold their AUC against {BASELINE}'s"
    return [f"{said} {controls[0].name} adds only relabelled copies, {meaning}."]


def synthetic_images(study: StudyResults) -> list[Block]:
    """How the edits and grafts were made, where they landed, and how they look."""
    if not (context := study.context).edits:
        return []
    return [
        *pictures(study, "pairs"),
        Bullets([*_edit_facts(context.edits)]),
        *pictures(study, "grafts"),
        Bullets([*_graft_facts(context)] if context.grafts else []),
        _where_edits_landed(context.judged["verdicts"]),
        _realism(context),
        *pictures(study, "samples"),
        _gan_facts(context.gan),
        *pictures(study, "gan_curve"),
    ]


def _edit_facts(edits: dict[str, Any]) -> Iterator[str]:
    settings, scales = edits["settings"], listed(map(str, edits["scales"]))
    yield (
        f"Each edit changes the {settings['change']}. It moves the styles at {scales} px until C2 "
        f"reaches {settings['softmax']:g}."
    )
    if settings["truncation"] < 1:
        yield f"The images to edit are drawn with truncation {settings['truncation']:g}."
    if settings["hold"]:
        other = "group" if settings["change"] == "label" else "label"
        yield f"Unlike the paper's edit, it holds the {other} still."
    if settings["check"]:
        yield "Unlike in the paper, an edit is kept only if C1 puts its image in the cell."
    tally = (
        "{label} / {group}: of {tried:,} edits, {reached:,} reached C2's value and C1 put "
        "{in_cell:,} in the cell. {kept:,} were kept, of {wanted:,} wanted."
    )
    yield from map(tally.format_map, edits["cells"])


def _graft_facts(context: Context) -> Iterator[str]:
    is_given = context.grafts["settings"]["graft"]["strength"]
    how = "as params set it" if is_given else "chosen on training rows"
    yield (
        "A graft is a real training image with a share of an edit's change added. That edit starts "
        "from the image's own styles, moves every scale, and holds the other factor still."
    )
    for cell in context.grafts["cells"]:
        name = cell_name((cell["label"], cell["group"]))
        auc = context.judged.get("grafted_auc", {}).get(name)
        yield (
            f"{name}: {cell['count']:,} grafts of strength {cell['strength']:g}, {how}. Their "
            f"shift in features misses the real one by {cell['miss']:.2f}, where copies miss by 1."
        ) + (f" They are told from its real test images with an AUC of {auc:.2f}." if auc else "")


def _where_edits_landed(verdicts: list[dict[str, Any]]) -> Table:
    shares = {"Right label": "in_label", "Right group": "in_group", "Both": "in_cell"}
    records = (
        {
            "Cell": cell_name((v["label"], v["group"])),
            "Images": v["images"],
            "Count": f"{v['count']:,}",
        }
        | {f"{head} (%)": f"{100 * v[share]:.0f}" for head, share in shares.items()}
        | {head: UNDEFINED if x is None else f"{x:.1f}" for head, x in v["measures"].items()}
        for v in verdicts
    )
    note = (
        "The shares are model-labelled, by a classifier that was trained on real images of every "
        "cell and steered no edit. Its shares for the real test images show how far it can be "
        "trusted. Any further columns come from fixed rules."
    )
    return Table.of("Where the edits landed", records, [note], words=(0, 1))


def _realism(context: Context) -> str:
    by_cell, unedited = context.judged.get("generated_auc", {}), context.gan.get("auc")
    if not (aucs := {cell: auc for cell, auc in by_cell.items() if auc is not None}):
        return ""
    found = listed(f"{auc:.2f} in {cell}" for cell, auc in aucs.items())
    before = f" Unedited samples against training images give {unedited:.2f}." if unedited else ""
    meaning = (
        "So a model could learn “looks generated” in place of the label, which would limit its "
        "gain on real images of the cell. The augmented runs show what this generator is worth, "
        "and not what a better one would be."
        if max(aucs.values()) >= EASILY_TOLD
        else "So in these features the edits are not easily told from real images."
    )
    return (
        "On frozen features, a linear classifier tells the kept edits from their cell's real test "
        f"images with an AUC of {found}, where 0.5 is guessing.{before} {meaning}"
    )


def _gan_facts(gan: dict[str, Any]) -> str:
    facts = (
        "The GAN has {parameters:,} weights and saw {seen:,.0f} images of {size} px, drawn "
        "from {train_rows:,} training rows. The Fréchet distance between {distance_images:,} real "
        "and as many generated images is {rounded:,g}. Its features are {features}, so it is "
        "not FID."
    ).format(seen=1000 * gan["kimg"], rounded=float(f"{gan['distance']:.3g}"), **gan)
    other = " It was trained on other rows, which may hold the excluded cell or the test's people."
    return facts + other * gan.get("other_rows", False)


def provenance(study: StudyResults) -> list[Block]:
    """What each run is, where it was trained, and where its recipe departs from the baseline's."""
    runs = {entry.name: study.aggregates.runs[entry.name] for entry in study.trained}
    about = (
        {
            "Run": Cell(name, run=name),
            "What it is": run.description or f"{run.method} on {run.data} data",
            "Training rows": f"{run.train_rows:,}",
            "Synthetic rows": f"{run.synthetic_rows:,}",
            "Preset": run.preset,
            "Commit": str(run.provenance.get("commit") or "unknown"),
        }
        for name, run in runs.items()
    )
    machines = grouped((_machine(run.provenance), name) for name, run in runs.items())
    lines = [
        f"{'All runs' if len(machines) == 1 else listed(n)}: {m}." for m, n in machines.items()
    ]
    if "versions" in study.context.gan:
        lines += [f"The GAN: {_versions(study.context.gan)}."]
    recipes = {name: dict(_flattened(run.recipe)) for name, run in runs.items()}
    params = []
    for key, value in recipes[BASELINE].items():
        others = (f"{n}: {r.get(key, '')}" for n, r in recipes.items() if r.get(key) != value)
        params += [{"Param": key, "Baseline": value, "Where another run differs": joined(*others)}]
    recipe = Table.of("The training recipe", params, words=(0, 1, 2), folded=True)
    return [Table.of("The runs", about, words=(0, 1, 4, 5)), Bullets(lines), recipe]


def _versions(record: dict[str, Any]) -> str:
    return ", ".join(f"{name} {version}" for name, version in record["versions"].items())


def _machine(record: dict[str, Any]) -> str:
    machine, weights = (
        "{hardware}; threads: {threads}; {precision}".format(**record),
        record.get("weights"),
    )
    return joined(machine, _versions(record), f"pretrained weights: {weights}" if weights else "")


def _flattened(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, "none" if value is None else str(value)
