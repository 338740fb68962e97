"""The finding in plain sentences: which method, how much, how sure, and at what cost."""

from renata.evaluation.verdicts import difference, improvement
from renata.reporting.contest import Contest, Entry
from renata.reporting.words import change, level, listed, metric_name


def finding(contest: Contest) -> list[str]:
    """The first sentence stands alone. The others qualify it."""
    if not contest.ranked:
        return [f"Nothing is compared with {contest.baseline.name}, which has {_levels(contest)}."]
    leader = contest.ranked[0]
    found = contest.verdicts[leader]
    if found.outcome == "undefined":
        return [f"The models cannot be ranked, as the gap is undefined: {found.detail}."]

    effect = f"{_move(contest, leader, contest.gap)} and {_move(contest, leader, contest.quality)}"
    measure = contest.measure(contest.alpha)
    gain = f"Its {metric_name(measure)} is {change(found.improvement, measure)}."
    rest = [gain, *_hidden_cost(contest, leader)]
    if found.outcome == "better":
        opening = f"{leader} is better than {contest.baseline.name}: {effect}."
        return [opening, *rest, *_other_winners(contest, leader)]

    opening = f"Nothing is clearly better than {contest.baseline.name}."
    standing = {
        "trade": f"offers a trade, {found.detail}",
        "worse": "is worse",
        "not distinguishable": "is not distinguishable from it",
    }[found.outcome]
    subject = f"The nearest, {leader}," if len(contest.ranked) > 1 else str(leader)
    return [f"{opening} {subject} {standing}: {effect}.", *rest]


def _levels(contest: Contest) -> str:
    figure = contest.baseline.card.figure
    metrics = (contest.quality, contest.gap)
    return listed(f"{metric_name(metric)} {level(figure(metric), metric)}" for metric in metrics)


def _move(contest: Contest, entry: Entry, metric: str) -> str:
    before, after = (level(each.card.figure(metric), metric) for each in (contest.baseline, entry))
    amount = change(difference(entry.card, contest.baseline.card, metric), metric)
    return f"{metric_name(metric)} goes from {before} to {after} ({amount})"


def _hidden_cost(contest: Contest, entry: Entry) -> list[str]:
    """AP sees only the order of the scores, so a method can keep it and still decide worse."""
    if contest.quality == "acc" or difference(entry.card, contest.baseline.card, "acc").high >= 0:
        return []
    return [f"It has a cost in decisions: {_move(contest, entry, 'acc')}."]


def _other_winners(contest: Contest, leader: Entry) -> list[str]:
    others = [e for e in contest.ranked[1:] if contest.verdicts[e].outcome == "better"]
    if not others:
        return ["Nothing else is clearly better."] if len(contest.ranked) > 1 else []
    terms = (contest.alpha, contest.quality, contest.gap)
    close = [e.name for e in others if improvement(leader.card, e.card, *terms).low <= 0]
    behind = [entry.name for entry in others if entry.name not in close]
    return [
        f"Also better than {contest.baseline.name}, {relation} {leader.name}: {listed(names)}."
        for names, relation in [(close, "and not distinguishable from"), (behind, "but behind")]
        if names
    ]
