"""Which studies repeat the papers' experiments, and the page with a verdict on each."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from renata.phrases import listed
from renata.reporting.blocks import Block, Bullets, Cell, Page, Record, Section, Table
from renata.reporting.words import (
    capitalised,
    cell_name,
    counted,
    grouped,
    joined,
    meaning,
    metric_name,
    number,
)
from renata.study.reports.papers.claims import ALPHA, CAI, MIXER, Claim, claims_of
from renata.study.reports.papers.published import SOURCE, Experiment, experiments
from renata.study.reports.study import MAIN, StudyResults

CITATIONS = {
    "RENATA": "William Paul, Armin Hadzic, Neil Joshi and Phil Burlina, “RENATA: REpreseNtation "
    "And Training Alteration for Bias Mitigation”, preprint, 2020",
    "GroupMixNorm": "Anubha Pandey, Aditi Rai, Maneet Singh, Deepak Bhatt and Tanmoy Bhowmik, "
    "“GroupMixNorm Layer for Learning Fair Models”, 2022",
}
UNTESTED, OURS = "not tested", "Our verdict"
VERDICTS = ("reproduced", "partly reproduced", "not reproduced", "inconclusive", UNTESTED)
RULES = [
    "Reproduced: our 95% interval shows the effect. A remark says if it is clearly smaller or "
    "larger than the paper's.",
    "Not reproduced: the interval does not show the effect, and rules out either the paper's "
    "figure or any effect in that direction.",
    "Inconclusive: the interval allows both the claim and no effect, or one of the runs has "
    "collapsed, and so has no gap to compare.",
    "A table or figure is reproduced if all its tested comparisons are, and partly reproduced if "
    "some are. If none is, it takes their commonest verdict, with a tie as not reproduced. The "
    "baseline's own gap is a premise, and is not counted.",
    "A claim is judged by the paper's own measure. A study's page judges each run by its cells.",
    "Each verdict holds at the size given under its table. A smaller study cannot refute a larger "
    "one, and the intervals are not corrected for the number of claims.",
]


def repeats(study: StudyResults, theirs: Experiment) -> bool:
    """The data is known by its credit line, since a user's data set may have any name."""
    is_alike = theirs.number in study.context.paper_tables if theirs.printed else study.is_tradeoff
    return is_alike and theirs.credit in study.context.credit


def stands_in(study: StudyResults, theirs: Experiment) -> bool:
    """Whether it makes the experiment on other data."""
    if theirs.test_set != MAIN:
        return study.tests_ita_by_a_label
    return theirs.nearest == [study.context.dataset, *study.context.protected]


def our_training(study: StudyResults) -> str:
    """900 training rows, resnet18 at 64 px"""
    run, gan = study.aggregates.runs[study.main.baseline.name], study.context.gan
    packed = None if gan.get("settings", {}).get("size") else gan.get("size")
    at = f" at {pixels} px" if (pixels := run.recipe.get("image_size") or packed) else ""
    return f"{run.train_rows:,} training rows, {run.recipe['network']}{at}"


def our_size(study: StudyResults, test: str = MAIN) -> str:
    """A sentence to stand beside a paper's size."""
    card = study.boards[test].baseline.card
    return f"Ours: {counted(card.seeds, 'seed')}, {card.n_test:,} test rows, {our_training(study)}."


def departures(study: StudyResults) -> Iterator[str]:
    """Where the committed results test something other than the paper's experiment."""
    context, mixer = study.context, study.aggregates.runs.get(MIXER)
    if 6 in context.paper_tables and context.edits.get("settings", {}).get("change") == "label":
        yield "Its edits change age, and the paper's change skin tone."
    is_convolutional = study.is_tradeoff and study.kind == "images"
    if mixer and is_convolutional and "placement=dense" not in " ".join(mixer.settings):
        yield "Its GroupMixNorm also follows each convolutional stage, which the paper's does not."
    # The judge errs on real images too, so the edits are held against its share of those.
    verdicts = context.judged.get("verdicts", [])
    shares = {(cell_name((v["label"], v["group"])), v["images"]): v["in_cell"] for v in verdicts}
    for cell in dict.fromkeys(cell for cell, _ in shares):
        kept, real = shares[cell, "kept for training"], shares.get((cell, "real test images"), 0)
        if kept < real / 2:
            yield (
                f"Its edits mostly miss {cell}: the judge puts {kept:.0%} of them there, and "
                f"{real:.0%} of real images. So it says little about edits that land."
            )


@dataclass(frozen=True)
class Repeat:
    """An experiment of a paper, and one of our studies of it, if there is any."""

    theirs: Experiment
    study: StudyResults | None

    @cached_property
    def judged(self) -> dict[Claim, Record]:
        return {claim: self._judge(claim) for claim in claims_of(self.theirs)}

    def _judge(self, claim: Claim) -> Record:
        runs = self.study.boards[self.theirs.test_set].runs if self.study else {}
        is_signed, ours = len(claim.runs) > 1, Cell("")
        if lacking := [run for run in claim.runs if run not in runs]:
            verdict, remark = UNTESTED, f"the study does not run {listed(lacking)}" * bool(runs)
        else:
            figure = claim.figure(*(runs[run].card for run in claim.runs))
            ours, (verdict, remark) = (
                Cell.of(figure, claim.metric, is_signed),
                claim.standing(figure),
            )
            if collapsed := [run for run in claim.runs if runs[run].card.collapse]:
                verdict, remark = "inconclusive", f"{listed(collapsed)} collapsed"
        theirs = number(claim.theirs, claim.metric, is_signed)
        return {
            "Claim": Cell(claim.text, claim.measure),
            "Paper": "drawn" if math.isnan(claim.theirs) else theirs,
            "Ours": ours,
            OURS: Cell(verdict, remark, outcome=verdict),
        }

    @property
    def comparisons(self) -> Counter[str]:
        """By verdict."""
        return Counter(row[OURS].text for claim, row in self.judged.items() if claim.runs[1:])

    @property
    def in_brief(self) -> str:
        """A part may be one comparison or nearly all, so it is counted."""
        found = self.comparisons
        held, tested = found["reproduced"], found.total() - found[UNTESTED]
        part = f": {held} of {tested} comparisons" * (0 < held < tested)
        return f"{self.theirs.name} ({self.theirs.subject}){part}"

    @property
    def verdict(self) -> Cell:
        if not self.study:
            needs = self.theirs.needs and f"It needs {self.theirs.needs}"
            return Cell(UNTESTED, needs or "No study here has its data and runs", outcome=UNTESTED)
        found = self.comparisons
        outcome = next(verdict for verdict in VERDICTS if found[verdict])
        if outcome == "reproduced" and found[outcome] + found[UNTESTED] < found.total():
            outcome = "partly reproduced"
        elif outcome == "not reproduced" and found[outcome] < found["inconclusive"]:
            outcome = "inconclusive"
        tally = f"Of {counted(found.total(), 'comparison')}: {_tally(found)}"
        return Cell(outcome, tally, outcome=outcome)

    def summary(self, studies: Sequence[StudyResults]) -> Record:
        theirs, remark = self.theirs, "The nearest, on other data"
        nearest = [each for each in studies if stands_in(each, theirs)]
        if study := self.study:
            remark = joined(our_size(study, theirs.test_set), *departures(study), by=" ")
        elif nearest:
            study = nearest[0]
            remark += "".join(f". See also “{each.subject}”" for each in nearest[1:])
        link = Cell(study.subject, remark, link=f"../{study.folder.name}") if study else ""
        name = Cell(f"{theirs.name}: {theirs.subject}", f"The paper: {theirs.size}")
        return {"Experiment": name, OURS: self.verdict, "Our study": link}

    def table(self) -> Table:
        theirs, notes = self.theirs, [f"The paper: {self.theirs.size}."]
        if study := self.study:
            named = {run for claim in self.judged for run in claim.runs}
            swept = (e for e in study.trained if e.name in named and study.settings(e.name)[1:])
            notes += [our_size(study, theirs.test_set)]
            if choices := [f"{entry.name} ({entry.setting})" for entry in swept]:
                notes += [f"Selected on validation data: {listed(choices)}."]
        title = f"{theirs.paper}'s {theirs.name}: {theirs.subject} ({self.verdict.text})"
        return Table.of(title, self.judged.values(), notes, words=(0, 3), folded=True, stacks=True)


def _repeats(studies: Sequence[StudyResults]) -> list[Repeat]:
    found: list[Repeat] = []
    for theirs in experiments():
        ours = [s for s in studies if repeats(s, theirs) and theirs.test_set in s.boards]
        found += [Repeat(theirs, study) for study in ours] or [Repeat(theirs, None)]
    return found


def verdicts_table(studies: Sequence[StudyResults]) -> Table:
    """The page in brief: each paper's experiments, under our verdicts on them."""
    found = sorted(_repeats(studies), key=lambda each: VERDICTS.index(each.verdict.text))

    def record(paper: str) -> Record:
        own = [each for each in found if each.theirs.paper == paper]
        named = grouped((capitalised(each.verdict.text), each.in_brief) for each in own)
        return {"Paper": paper} | {verdict: joined(*names) for verdict, names in named.items()}

    return Table.of("", map(record, CITATIONS))


def findings_page(studies: Sequence[StudyResults]) -> Page | None:
    """None if no study repeats an experiment of the papers."""
    found = _repeats(studies)
    verdicts = Counter(each.verdict.text for each in found)
    if not (tested := verdicts.total() - verdicts[UNTESTED]):
        return None
    lead, summaries = "", list[Block]()
    for paper in CITATIONS:
        own = [each for each in found if each.theirs.paper == paper]
        lead += f"Of {paper}'s {len(own)}: {_tally(Counter(each.verdict.text for each in own))}. "
        summaries += [Table.of(paper, (each.summary(studies) for each in own), stacks=True)]
    named = {run for each in found for claim in each.judged for run in claim.runs}
    entries = (entry for each in found if each.study for entry in each.study.trained)
    terms = {e.name: e.description for e in entries if e.name in named and e.description}
    terms |= {name: meaning(name) for name in ("CAI", "AP", "DPD", "EOP", "EOD")}
    key = Table.of("What the names mean", ({"Name": n, "Meaning": terms[n]} for n in terms))
    units = "Accuracy and CAI are in points, and all else is a fraction."
    return Page(
        title="The papers' claims",
        subtitle="Each table and figure of results in RENATA and GroupMixNorm, held against ours.",
        answer=f"Of {counted(tested, 'experiment')} repeated, {verdicts['reproduced'] or 'none'} "
        f"reproduced in full and {verdicts['partly reproduced'] or 'none'} in part",
        finding=[f"{lead}A study smaller than the paper's cannot refute it.", *_grafts(studies)],
        sections=[
            Section("Verdicts", summaries),
            Section("Each comparison", [units, *(each.table() for each in found), key]),
            Section("In the papers themselves", [_remarks()], folded=True),
            Section("How to read a verdict", [Bullets(RULES)], folded=True),
        ],
        terms=CITATIONS,
        has_overview=True,
    )


def _tally(found: Counter[str]) -> str:
    return listed(f"{found[verdict]} {verdict}" for verdict in VERDICTS if found[verdict])


def _grafts(studies: Sequence[StudyResults]) -> list[str]:
    """What they add in the studies that repeat a paper, or else in the others."""
    grafted, gains = [study for study in studies if {"ia", "graft"} <= study.main.runs.keys()], []
    for study in [s for s in grafted if any(repeats(s, e) for e in experiments())] or grafted:
        ia, graft = (study.main.gain(study.main.runs[name], ALPHA) for name in ("ia", "graft"))
        before, after = number(ia.value, CAI, True), Cell.of(graft, CAI, True)
        gains += [f"from {before} to {after} in “{study.subject}”"]
    said = (
        "The verdicts are on the methods as published: our own variant, which grafts part of each "
        f"edit onto a real picture, takes augmentation's CAI at α = {ALPHA}"
    )
    return [f"{said} {listed(gains)}."] if gains else []


def _remarks() -> Table:
    wrong = listed(
        f"{run}'s {metric_name(metric)} in {table.name} is printed as "
        f"{number(table.printed[run][metric], metric, extra_digits=1)} and should be "
        f"{number(value, metric, extra_digits=1)}"
        for table in experiments()
        for run, corrected in table.corrected.items()
        for metric, value in corrected.items()
    )
    found = {Cell(t, how): SOURCE[how][t] for how in ("inference", "checked") for t in SOURCE[how]}
    misprints = Cell("Misprints in CAI and CAUCI", "checked")
    found[misprints] = f"These do not follow from the figures beside them: {wrong}."
    note = (
        "Checked means that it follows from the printed figures. An inference is our best reading "
        "of them, which the authors have not confirmed."
    )
    records = ({"Topic": topic, "Finding": text} for topic, text in found.items())
    return Table.of("What the papers' own figures show", records, [note])
