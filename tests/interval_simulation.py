"""Simulated studies whose true metrics are known, to measure how often the intervals cover them.

`python tests/interval_simulation.py [STUDIES]` prints the tables in docs/statistics.md.

A row's margin is its cell's skill plus standard normal noise, and it is decided rightly when the
margin is positive. So a cell's accuracy is Φ(skill). Part of the noise belongs to the person, part
to the person and the model, and the rest to the seed. Each seed also moves the skills.
"""

import sys
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtr

from renata.evaluation.metrics import Predictions, Sample
from renata.evaluation.scoring import scorecards
from renata.evaluation.verdicts import Rule, improvement, verdicts

PERSON, MODEL, SEED = np.sqrt([0.7, 0.1, 0.2])
METRICS = ("acc", "auc", "ap", "acc_gap", "acc_min", "auc_gap", "dpd", "eod_sum", "eod_max")
METRICS += ("cell_min", "cell_mean")
LAST_CELL = [("positive", "1")]
CHANGES = ("Δ cell_min", "Δ cell_mean", "Δ cell_acc")
COLUMNS = (*METRICS, "cell_acc", "cai_0.5", *CHANGES, "better")
RULES = {
    "cells": Rule.on_cells(LAST_CELL),
    "gap": Rule.on_gap(),
    "trade-off": Rule.on_gap("ap", "dpd"),
}
FAIR = (0.7, 0.7)  # the skills in a group's negative and positive cell
BIASED = (1.0, -0.2)


@dataclass(frozen=True)
class Scenario:
    cell_sizes: tuple[int, ...]  # per group
    model: tuple[tuple[float, float], ...]  # skills, by group and label
    baseline: tuple[tuple[float, float], ...]
    seeds: int = 1
    skill_spread: float = 0.0  # between seeds, for all cells together
    cell_spread: float = 0.0  # between seeds, for each cell apart
    balanced: bool = True
    own_rows: bool = False  # whether each seed tests on its own half of the people

    @property
    def shares(self) -> np.ndarray:
        """Each cell's share of the population, by group and label."""
        return np.repeat(self.cell_sizes, 2).reshape(-1, 2) / (2 * sum(self.cell_sizes))


SCENARIOS = {
    "Zero gap, equal models, 1 seed": Scenario((50, 50), (FAIR, FAIR), (FAIR, FAIR)),
    "Zero gap, equal models, 3 seeds": Scenario((50, 50), (FAIR, FAIR), (FAIR, FAIR), 3, 0.15),
    "Zero gap against a biased baseline, 10 seeds": Scenario(
        (50, 50), (FAIR, FAIR), (FAIR, BIASED), 10, 0.1
    ),
    "Gap of one standard error, equal models, 10 seeds": Scenario(
        (50, 50), (FAIR, (0.5, 0.5)), (FAIR, (0.5, 0.5)), 10
    ),
    "Wide gap, 3 seeds that differ a lot": Scenario(
        (90, 90), (FAIR, BIASED), (FAIR, (1.0, -0.6)), 3, 0.3, 0.2
    ),
    "Small gap, each seed its own rows, 3 seeds": Scenario(
        (60, 120), (FAIR, (0.7, 0.5)), (FAIR, BIASED), 3, 0.1, 0.05, balanced=False, own_rows=True
    ),
    "Zero gap, 5 groups of 30 to 400, 1 seed": Scenario(
        (15, 30, 60, 100, 200), (FAIR,) * 5, (BIASED, *(FAIR,) * 4), balanced=False
    ),
    "Cells of 10, 95% accurate, 1 seed": Scenario(
        (10, 10), ((1.65, 1.65),) * 2, ((1.65, 1.65), BIASED)
    ),
}


# Twelve runs and the baseline are all the same method.
EQUALS = {
    "One weak cell, 1 seed": Scenario((90, 90), (FAIR, BIASED), (FAIR, BIASED)),
    "One weak cell, 3 seeds that differ a lot": Scenario(
        (300, 300), (FAIR, BIASED), (FAIR, BIASED), 3, 0.1, 0.2
    ),
    "Equal cells, 1 seed": Scenario((50, 50), (FAIR, FAIR), (FAIR, FAIR)),
}


def skills(scenario: Scenario, mean: tuple, seeds: int, random: np.random.Generator) -> np.ndarray:
    """Indexed by seed, group and label."""
    together = scenario.skill_spread * random.normal(size=(seeds, 1, 1))
    apart = scenario.cell_spread * random.normal(size=(seeds, len(mean), 2))
    return np.array(mean) + together + apart


@cache
def true_metrics(scenario: Scenario, mean: tuple) -> dict[str, float]:
    """Each metric on the whole population, averaged over very many seeds."""
    skill, shares = skills(scenario, mean, 40_000, np.random.default_rng(0)), scenario.shares
    right, groups = ndtr(skill), shares.sum(axis=1)
    tpr_gap, tnr_gap = np.ptp(right[..., 1], axis=1), np.ptp(right[..., 0], axis=1)
    pair_aucs = ndtr((skill[:, :, None, 0] + skill[:, None, :, 1]) / np.sqrt(2))
    cuts = np.linspace(5, -6, 400)[:, None, None]
    recall = ndtr(skill[:10_000, :, 1] - cuts) @ groups
    fallout = ndtr(-skill[:10_000, :, 0] - cuts) @ groups
    per_seed = {
        "acc": (right * shares).sum(axis=(1, 2)),
        "auc": pair_aucs @ groups @ groups,
        "ap": np.trapezoid(recall / (recall + fallout), recall, axis=0),
        "acc_gap": np.ptp(right.mean(axis=2), axis=1),
        "acc_min": right.mean(axis=2).min(axis=1),
        "auc_gap": np.ptp(ndtr(skill.sum(axis=2) / np.sqrt(2)), axis=1),
        "dpd": np.ptp(right[..., 1] - right[..., 0], axis=1) / 2,
        "eod_sum": tpr_gap + tnr_gap,
        "eod_max": np.maximum(tpr_gap, tnr_gap),
        "cell_min": right.min(axis=(1, 2)),
        "cell_mean": right.mean(axis=(1, 2)),
        "cell_acc": right[:, 1, 1],
    }
    return {metric: float(values.mean()) for metric, values in per_seed.items()}


def simulate(scenario: Scenario, random: np.random.Generator, rivals: int = 1) -> list:
    """One study's scorecards: those of `rivals` copies of the model, then the baseline's."""
    sizes, rows = np.repeat(scenario.cell_sizes, 2), 2 * sum(scenario.cell_sizes)
    people = 2 * rows if scenario.own_rows else rows
    if scenario.balanced:
        cells = np.repeat(np.arange(len(sizes)), sizes)
    else:
        cells = random.choice(len(sizes), people, p=scenario.shares.ravel())
    groups, labels = np.divmod(cells, 2)
    tested = [random.permutation(people)[:rows] for _ in range(scenario.seeds)]
    names = [str(group) for group in range(len(scenario.cell_sizes))]
    samples = [Sample(labels[t], groups[t], t, names, scenario.balanced) for t in tested]

    person = PERSON * random.normal(size=people)
    models = []
    for mean in (*[scenario.model] * rivals, scenario.baseline):
        noise = person + MODEL * random.normal(size=people)
        noise = noise + SEED * random.normal(size=(scenario.seeds, people))
        margins = skills(scenario, mean, scenario.seeds, random)[:, groups, labels] + noise
        scores = [ndtr((2 * labels - 1) * m)[t] for m, t in zip(margins, tested, strict=True)]
        models.append([Predictions(seed, seed >= 0.5) for seed in scores])
    return scorecards(samples, models)


def coverage(scenario: Scenario, studies: int) -> dict[str, float]:
    """The share of studies whose interval holds the truth, and the share that say "better"."""
    truth, base = ({**true_metrics(scenario, mean)} for mean in (scenario.model, scenario.baseline))
    truth["cai_0.5"] = (base["acc_gap"] - truth["acc_gap"] + truth["acc"] - base["acc"]) / 2
    truth |= {name: truth[name[2:]] - base[name[2:]] for name in CHANGES}
    random, outcomes = np.random.default_rng(1), []
    for _ in range(studies):
        model, baseline = simulate(scenario, random)
        figures = {metric: model.figure(metric) for metric in METRICS}
        figures["cell_acc"] = model.cell(*LAST_CELL)
        figures["cai_0.5"] = improvement(model, baseline, 0.5)
        for name, what in zip(CHANGES, ("cell_min", "cell_mean", LAST_CELL), strict=True):
            figures[name] = model.less(baseline, what).figure()
        covered = [figures[m].low - 1e-9 <= truth[m] <= figures[m].high + 1e-9 for m in truth]
        outcomes.append([*covered, has_winner([model, baseline], RULES["cells"])])
    return dict(zip([*truth, "better"], np.mean(outcomes, axis=0), strict=True))


def has_winner(cards: list, rule: Rule) -> bool:
    return any(found.outcome == "better" for found in verdicts(cards[:-1], cards[-1], rule))


def false_winners(scenario: Scenario, studies: int) -> dict[str, float]:
    """By rule, the share of studies of twelve runs that name a winner."""
    random = np.random.default_rng(1)
    simulated = (simulate(scenario, random, rivals=12) for _ in range(studies))
    named = [[has_winner(cards, rule) for rule in RULES.values()] for cards in simulated]
    return dict(zip(RULES, np.mean(named, axis=0), strict=True))


def print_table(scenarios: dict[str, Scenario], measure, columns, studies: int) -> None:
    print("\n| Scenario |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for name, scenario in scenarios.items():
        shares = measure(scenario, studies)
        print(f"| {name} |", " | ".join(f"{100 * shares[c]:.3g}" for c in columns), "|", flush=True)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    print_table(SCENARIOS, coverage, COLUMNS, count)
    print_table(EQUALS, false_winners, RULES, 2 * count)
