"""What all the studies together say to someone whose data lacks a cell."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

from renata.evaluation.verdicts import CellMove, clear_sign, difference
from renata.phrases import listed
from renata.reporting.finding import (
    NOTABLE_FALL,
    NOTHING_NEEDED,
    SMALL_COST,
    cell_moves,
    needs_nothing,
)
from renata.reporting.leaderboard import CEILING_PLUS, Entry
from renata.reporting.words import counted, joined
from renata.study.reports.forecasts import Forecasts
from renata.study.reports.study import StudyResults

Trials = list[tuple[StudyResults, Entry]]  # studies, each with its recommended run

KINDS = {"table": "On tables", "features": "On frozen features", "images": "On fine-tuned images"}
_NO_LOSS = "No cell loses over a point"
_OUTCOMES = {
    "better": "clearly better",
    "trade": "a trade between cells",
    "not distinguishable": "not distinguishable from it",
    "worse": "worse",
}


def advice(studies: Sequence[StudyResults]) -> tuple[str, list[str]] | None:
    """The answer in a few words, and its sentences. None if no recommended run was measured."""
    tried = ((study, study.main.recommended) for study in studies)
    if not (trials := [(s, e) for s, e in tried if e and e.card.figure("cell_min").defined]):
        return None
    real = _of_people(trials)
    falls = [move.before - move.after for move, _ in _losses(real)]
    price = f"Other cells pay up to {100 * max(falls):.0f} points" if falls else _NO_LOSS
    standing = f"Against plain training, it is {_tally(real)}. {price}."
    said = [joined(_gain(real, _names(real)), standing, _shortfall(real), by=" ")]
    for kind, opening in KINDS.items():
        if alike := _of_people([(study, run) for study, run in trials if study.kind == kind]):
            details = (tell(alike) for tell in (_spread, _rival, _shortfall, _dearest, _ahead))
            said += [joined(f"{opening}, {_choice(alike)}.", _gain(alike, "it"), *details, by=" ")]
    said += [_when_nothing_is_needed(real)]
    if (found := Forecasts((study, run.name) for study, run in trials)).made:
        said += [f"A cell with no rows at all gets a forecast. Under {_names(trials)}, {found}."]
    return f"For a missing cell, {_choice(real)}", said


def _of_people(trials: Trials) -> Trials:
    """Made-up data would flatter a mean, so it counts only where there is no other."""
    return [(study, run) for study, run in trials if not study.context.synthetic] or trials


def _outcomes(trials: Trials) -> Counter[str]:
    return Counter(study.main.verdicts[run].outcome for study, run in trials)


def _tally(trials: Trials) -> str:
    outcomes = _outcomes(trials)
    return listed(f"{said} in {outcomes[key]}" for key, said in _OUTCOMES.items() if outcomes[key])


def _names(trials: Trials) -> str:
    return " or ".join(dict.fromkeys(run.name for _, run in trials))


def _choice(trials: Trials) -> str:
    if all(needs_nothing(study.main) for study, _ in trials):
        return f"{NOTHING_NEEDED.lower()} here"
    outcomes, names = _outcomes(trials), _names(trials)
    if outcomes["better"] + outcomes["trade"] > outcomes["worse"]:
        return f"use {names}"
    return f"{names} does harm here" if outcomes["worse"] else f"{names} shows no clear gain here"


def _mean_worst(runs: Iterable[Entry]) -> float:
    return fmean(run.card.figure("cell_min").value for run in runs)


def _gain(trials: Trials, subject: str) -> str:
    standings = Counter(study.standing for study, _ in trials)
    studies = listed(counted(count, standing) for standing, count in standings.items())
    # Studies of one data set, as on two backbones, are not independent evidence.
    sources = {study.context.credit or study.context.dataset for study, _ in trials}
    many = f"On average over {studies}, from {counted(len(sources), 'data set')}"
    before = _mean_worst(study.main.baseline for study, _ in trials)
    after = _mean_worst(run for _, run in trials)
    moved = f"{subject} takes the worst cell from {before:.0%} to {after:.0%} correct."
    return f"{many if trials[1:] else f'In {studies}'}, {moved}"


def _spread(trials: Trials) -> str:
    """What the mean of several studies hides."""
    if not trials[1:]:
        return ""
    study, run = min(trials, key=lambda trial: _mean_worst([trial[1]]))
    lowest = f"At its lowest, in “{study.subject}”, the worst cell is {_mean_worst([run]):.0%}."
    return f"Against plain training, it is {_tally(trials)}. {lowest}"


def _rival(trials: Trials) -> str:
    """Each study's own best, since the few rivals that all of them ran may be the weak ones."""
    rivals = [[e for e in study.main.methods if e is not run] for study, run in trials]
    if not all(rivals):
        return ""
    mean = _mean_worst(max(each, key=lambda e: _mean_worst([e])) for each in rivals)
    return f"Each study's best rival, picked with hindsight, reaches {mean:.0%}."


def _shortfall(trials: Trials) -> str:
    """Against `ceiling_plus` alone: plain training with the missing rows is too easily met."""
    if not (bounded := [(s, run) for s, run in trials if CEILING_PLUS in s.main.runs]):
        return ""
    ours = _mean_worst(run for _, run in bounded)
    bound = _mean_worst(study.main.runs[CEILING_PLUS] for study, _ in bounded)
    return (
        f"In the {counted(len(bounded), 'study')} with {CEILING_PLUS}, it reaches {ours:.1%}, "
        f"where the missing rows would give {bound:.1%}."
    )


def _losses(trials: Trials) -> list[tuple[CellMove, StudyResults]]:
    moves = ((move, study) for study, run in trials for move in study.main.verdicts[run].moves)
    return [(move, study) for move, study in moves if move.after < move.before - NOTABLE_FALL]


def _dearest(trials: Trials) -> str:
    if not (losses := _losses(trials)):
        return f"{_NO_LOSS}."
    move, study = min(losses, key=lambda loss: loss[0].after - loss[0].before)
    sureness = "a clear loss" if clear_sign(move.change) else "not a clear loss"
    where = "{} ({} / {})".format(*study.words)
    return f"Who pays most: {cell_moves([move])}, in {where}. That is {sureness}."


def _ahead(trials: Trials) -> str:
    leads = []
    for study, run in trials:
        gains = {e.name: difference(e.card, run.card, "cell_min") for e in study.main.methods}
        if names := [name for name, gain in gains.items() if clear_sign(gain) > 0]:
            leads += [f"{listed(names)} in “{study.subject}”"]
    return f"Clearly ahead of it: {joined(*leads)}." if leads else ""


def _when_nothing_is_needed(trials: Trials) -> str:
    folds = [f for s, _ in trials for f in (s.folds.values() if s.main.rotates else [s])]
    places = Counter(fold.subject for fold in folds if needs_nothing(fold.main))
    where = f": {listed(f'{n} in “{name}”' for name, n in places.items())}" if places else ""
    return (
        f"{NOTHING_NEEDED} where neither that method nor the missing rows themselves would lift "
        f"the worst cell by {100 * SMALL_COST:.0f} points. That is surely so for "
        f"{places.total() or 'none'} of the {counted(len(folds), 'exclusion')} tried{where}."
    )
