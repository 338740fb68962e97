"""An audit of any models' predictions, for a terminal and as a page."""

from dataclasses import replace

from renata.evaluation.audit import Audit, overall_metrics
from renata.evaluation.differences import difference
from renata.evaluation.disparities import SMALL_GROUP, Disparity
from renata.evaluation.group_rates import ADDED_OVERALL
from renata.phrases import listed
from renata.reporting.audit_tables import (
    GAPS_TITLE,
    confusion_table,
    disparities_table,
    error_tables,
    gaps_table,
    rate_name,
    ratios_table,
)
from renata.reporting.blocks import Block, Bullets, Cell, Page, Picture, Row, Section, Table
from renata.reporting.contest import Contest, Entry
from renata.reporting.finding import finding
from renata.reporting.render import html_page
from renata.reporting.slider import slider
from renata.reporting.tables import (
    differences_table,
    groups_table,
    headline_table,
    metrics_table,
)
from renata.reporting.text import paragraph, text_table
from renata.reporting.words import counted, heading, interval, level, metric_name, number, scale

MOST_NAMED = 5
SPELT_OUT = {
    "fpr": "false positive rate (FPR)",
    "fnr": "false negative rate (FNR)",
    "ppv": "positive predictive value (PPV)",
    "npv": "negative predictive value (NPV)",
    "ece": "calibration error (ECE)",
}


def audit_text(result: Audit) -> str:
    parts = ["\n".join(map(paragraph, all_remarks(result)))]
    for each in result.by_attribute:
        contest, models = _contest(each)
        tables = [metrics_table(contest), *_differences(contest), groups_table(contest, models)]
        tables += [gaps_table(each), confusion_table(each), *error_tables(each)]
        tables += [*ratios_table(each), *disparities_table(each)]
        verdicts = [
            paragraph(f"{entry.name} against {each.baseline}: {Cell(found.outcome, found.detail)}.")
            for entry, found in contest.verdicts.items()
            if not entry.is_reference
        ]
        title = paragraph(f"By {each.attribute}")
        parts += [f"{title}\n{'=' * len(title)}"] * bool(result.also_by)
        parts += [*map(text_table, tables), "\n".join(verdicts)]
        parts += [paragraph(" ".join(_finding(each, contest)))]
    largest, *others = _disparities(result)
    return "\n\n".join(filter(None, [*parts, paragraph(" ".join(others)), paragraph(largest)]))


def audit_page(result: Audit) -> str:
    """One HTML file that needs no others."""
    sections = [Section("Input", [Bullets(all_remarks(result))])]
    for each in result.by_attribute:
        own = _sections(each)
        if result.also_by:
            blocks = [block for section in own for block in section.blocks]
            said = " ".join(_finding(each, _contest(each)[0]))
            own = [Section(f"By {each.attribute}", [said, *blocks])]
        sections += own

    groups = f"by {listed(each.attribute for each in result.by_attribute)}"
    if not result.also_by:
        rows, count = sum(result.sizes.values()), len(result.sizes)
        groups = f"on {counted(rows, 'row')} in {counted(count, 'group')}"
    subtitle = f"{counted(len(result.models), 'model')} {groups}."
    subtitle += f" Comparisons with {result.baseline} are paired." * (len(result.models) > 1)
    said_first = [] if result.also_by else _finding(result, _contest(result)[0])
    return html_page(Page("Audit", subtitle, [*_disparities(result), *said_first], sections))


def all_remarks(result: Audit) -> list[str]:
    """Those that hold under every attribute, then each attribute's own."""
    audits = result.by_attribute
    shared = [text for text in result.remarks if all(text in each.remarks for each in audits)]
    own = ((each.attribute, text) for each in audits for text in each.remarks)
    return shared + [f"By {attribute}: {text}" for attribute, text in own if text not in shared]


def _sections(result: Audit) -> list[Section]:
    contest, models = _contest(result)
    errors = [*disparities_table(result), *error_tables(result), *ratios_table(result)]
    look_up = [groups_table(contest, models), gaps_table(result), metrics_table(contest, "Overall")]
    look_up = [replace(table, folded=True) for table in look_up]
    blocks: dict[str, list[Block]] = {
        "Errors": [*errors, confusion_table(result)],
        "Calibration": [*_calibration(result)],
        "Models": [headline_table(contest), *slider(contest)] if len(models) > 1 else [],
        "Every metric": [*look_up, *_differences(contest)],
    }
    return [Section(title, its_blocks) for title, its_blocks in blocks.items() if its_blocks]


def _calibration(result: Audit) -> list[Picture]:
    # Only a page needs matplotlib, which takes a second to import.
    from renata.reporting.figures.calibration import MOST_PANELS, calibration_picture

    pictures = []
    for name, curves in result.calibration.items():
        if not curves:
            continue
        card = result.models[name]
        caption = "Each point is one of ten bins of scores, with its 95% interval. " + (
            "On the dashed line, a score means what it says."
            if card.figure("ece").defined
            else "The scores are no probabilities, so compare the groups at one score."
        )
        caption += f" These are the {MOST_PANELS} largest groups." * (len(curves) > MOST_PANELS)
        pictures += [Picture(calibration_picture(card, curves), f"Calibration of {name}", caption)]
    return pictures


def _contest(result: Audit) -> tuple[Contest, list[Entry]]:
    models = [Entry(name, card) for name, card in result.models.items()]
    constant = Entry(
        "constant", result.constant, caveats=("reference",), is_reference=True, ranks_people=False
    )
    return Contest([*models, constant], result.alphas), models


def _differences(contest: Contest) -> list[Table]:
    baseline = contest.baseline.card
    added = [
        Row(
            [Cell(heading(m))]
            + [Cell.of(difference(entry.card, baseline, m), m, True) for entry in contest.ranked]
        )
        for m in overall_metrics(baseline)
        if m in ADDED_OVERALL
    ]
    return [replace(table, rows=[*table.rows, *added]) for table in differences_table(contest)]


def _finding(result: Audit, contest: Contest) -> list[str]:
    card = contest.baseline.card
    levels = (f"{metric_name(m)} {level(card.figure(m), m)}" for m in ("acc", "auc"))
    said = finding(contest) if contest.ranked else [f"{result.baseline} has {listed(levels)}."]
    if not result.larger_groups:
        return said
    small = [f"{g} ({counted(n, 'row')})" for g, n in result.sizes.items() if n < SMALL_GROUP]
    named = listed(small) if len(small) <= 5 else f"{len(small)} groups"
    caveat = (
        f"The gaps count {named}, too few rows for a steady rate. “{GAPS_TITLE}” also gives every "
        "gap among the larger groups."
    )
    return [*said, caveat]


def _disparities(result: Audit) -> list[str]:
    """The first sentence stands alone. The others qualify it."""
    if not result.comparisons:
        return ["There is only one group, and so no disparity."]
    references = [each.reference for each in result.by_attribute if each.reference is not None]
    against = f" from {listed(references)}" if len(references) > len(result.also_by) else ""
    allowance = f"“Clear” allows for all {counted(result.comparisons, 'comparison')} of two groups."
    allowance += "".join(
        f" By {each.attribute}, groups are compared only with {each.reference}."
        for each in result.by_attribute
        if each.reference is not None
    )
    if not (found := result.all_disparities):
        return [
            f"No disparity{against} is clear, which does not show that the groups fare alike: the "
            "intervals say how far they may differ.",
            allowance,
        ]
    largest, steady = found[0], next((each for each in found if each.is_steady), None)
    sentence = f"The largest clear disparity{against} is {_described(result, largest)}"
    if not largest.is_steady:
        few = min(largest.highest, largest.lowest, key=lambda side: side.people)
        sentence += f", though it rests on only {few.people} of {few.group}"
        sentence += f"; among larger groups it is {_described(result, steady)}" if steady else ""
    alike = (e for e in found if (e.attribute, e.model) == (largest.attribute, largest.model))
    main = next((each for each in alike if each.in_largest_groups), None)
    if main and main not in (largest, steady):
        sentence += f"; between the two largest groups it is {_described(result, main)}"
    named = {(each.attribute, each.model, each.metric) for each in (largest, steady) if each}
    others: dict[tuple[str, str, str], Disparity] = {}
    for each in sorted(found, key=lambda each: not each.is_steady):
        if (key := (each.attribute, each.model, each.metric)) not in named:
            others.setdefault(key, each)
    rest = [
        f"{_subject(result, each)}, {_amount(each)} higher for {each.highest.group} than for "
        f"{each.lowest.group}"
        for each in others.values()
        if each is not main
    ]
    rest[MOST_NAMED:] = [f"{len(rest) - MOST_NAMED} more"] * (len(rest) > MOST_NAMED)
    also = [f"Also clear: {'; '.join(rest)}."] if rest else []
    return [f"{sentence}.", *also, allowance]


def _described(result: Audit, found: Disparity) -> str:
    unit = "%" * (scale(found.metric) == 100)
    higher, lower = (
        f"{number(side.value, found.metric)}{unit} for {side.group}"
        for side in (found.highest, found.lowest)
    )
    amount = f"{_amount(found)}, 95% interval {interval(found.difference, found.metric)}"
    name = metric_name(found.metric)
    subject = _subject(result, found).replace(name, SPELT_OUT.get(found.metric, name), 1)
    return f"in the {subject}: {higher} against {lower} ({amount})"


def _subject(result: Audit, found: Disparity) -> str:
    model = f" of {found.model}" * (len(result.models) > 1)
    attribute = f" by {found.attribute}" * bool(result.also_by)
    return rate_name(found.metric, found.label) + model + attribute


def _amount(found: Disparity) -> str:
    return number(found.difference.value, found.metric) + " points" * (scale(found.metric) == 100)
