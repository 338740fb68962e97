"""The CRM paper's figures on Waterbirds, beside those of a study that drops each cell in turn."""

from collections.abc import Sequence

from renata.evaluation.metrics import CELL
from renata.reporting.blocks import Cell, Record, Table
from renata.reporting.leaderboard import CEILING_PLUS, Entry
from renata.reporting.words import counted, joined
from renata.study.reports.study import StudyResults

CREDIT = "Waterbirds, Sagawa"
UNDROPPED = "CRM, with no cell dropped"
# By the paper's method: our run of it, and its worst cell and accuracy in per cent, as printed.
PRINTED = {
    "Plain training": ("baseline", "43.0", "77.9"),
    "Group DRO": ("group_dro", "42.3", "77.9"),
    "Logit correction": ("", "75.5", "88.3"),
    "Logit adjustment": ("logit_adjust", "77.3", "89.3"),
    "CRM": ("crm", "78.7", "87.1"),
    UNDROPPED: ("", "86.0", ""),
}
IN_BRIEF = ("baseline", "group_dro", "dfr", "logit_adjust", "crm")  # and the best of the others
SOURCE = "Published: Mahajan and others, “Compositional Risk Minimization”, 2025"
BACKBONE = "The paper's code takes a ResNet-50 from ImageNet, which it can fine-tune or freeze."
CAUTION = "So a difference may come from the backbone, and not from the method."


def beside_crm(study: StudyResults) -> list[Table]:
    """Nothing for any other study. Our recommended method and its ceiling come last."""
    main = study.main
    if not _is_comparable(study):
        return []

    def record(method: str, run: str, worst: str = "", accuracy: str = "") -> Record:
        def ours(metric: str) -> Cell | str:
            return Cell.of(main.runs[run].card.figure(metric), metric) if run in main.runs else ""

        return {
            "Method": Cell(method, run=run * (run in main.runs)),
            Cell("Worst cell", "published"): worst,
            Cell("Worst cell", "ours"): ours("cell_min"),
            Cell("Accuracy", "published"): accuracy,
            Cell("Accuracy", "ours"): ours("acc"),
        }

    records = [record(method, *printed) for method, printed in PRINTED.items()]
    records += [record(e.name, e.name) for e in (main.recommended, main.ceiling) if e]
    card = main.baseline.card
    notes = [
        f"{SOURCE}, on the official split with its 5,794 test rows, and three seeds.",
        f"Ours: {counted(card.n_test, 'test row')} and {counted(card.seeds, 'seed')}.",
        _backbones(study),
    ]
    return [Table.of("Means over the dropped cell (%)", records, notes)]


def waterbirds_table(studies: Sequence[StudyResults], to_reports: str) -> Table:
    """The main runs' worst cells, with a column for each study and one for the paper."""
    rows: dict[str, Record] = {name: {} for name in IN_BRIEF}
    for study in filter(_is_comparable, studies):
        main, head = study.main, Cell(study.words[0], link=to_reports + study.folder.name)
        shown = {name: _worst(study, main.runs[name]) for name in IN_BRIEF if name in main.runs}
        if rest := [e for e in main.methods if e.name not in shown and e is not main.recommended]:
            best = max(rest, key=lambda entry: main.worst(entry).value)
            shown["Best other rival"] = _worst(study, best, f"{best.name}, of {len(rest)}")
        shown |= {e.name: _worst(study, e) for e in (main.recommended, main.ceiling) if e}
        for name, cell in shown.items():
            rows.setdefault(name, {})[head] = cell
    printed = {run: Cell(worst) for run, worst, _ in PRINTED.values()}
    printed[CEILING_PLUS] = Cell(PRINTED[UNDROPPED][1], UNDROPPED)
    records = ({"Run": n, "Published": printed.get(n, "")} | rows[n] for n in rows if rows[n])
    note = (
        "Worst cell (%), as a mean over the dropped cell, with 95% intervals. A verdict is noted "
        f"unless it is “better”. {SOURCE}. {BACKBONE} Our backbones are named in the headings. "
        f"{CAUTION}"
    )
    return Table.of("", records, [note])


def _is_comparable(study: StudyResults) -> bool:
    return CREDIT in study.context.credit and study.main.rotates


def _worst(study: StudyResults, entry: Entry, remark: str = "") -> Cell:
    shown = Cell.of(study.main.worst(entry), CELL)
    outcome = study.main.verdicts[entry].outcome if entry in study.main.ranked else ""
    return Cell(shown.text, joined(shown.detail, remark, outcome * (outcome != "better")))


def _backbones(study: StudyResults) -> str:
    run = study.aggregates.runs[study.main.baseline.name]
    ours = str(run.provenance.get("weights", run.recipe["network"])).partition("@")[0]
    how = "frozen" if study.kind == "features" else "trained"
    return f"{BACKBONE} Ours is {ours}, {how}. {CAUTION}"
