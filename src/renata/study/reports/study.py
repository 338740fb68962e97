"""One study's committed results, as everything in a report sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from renata.phrases import listed
from renata.reporting.leaderboard import ONE_GAN, Entry, Leaderboard
from renata.reporting.palette import look
from renata.reporting.words import applying, capitalised, cell_name, counted, joined
from renata.study.reports.context import CAUSES, Context, Excluded
from renata.study.reports.spec import About
from renata.study.results.aggregates import BASELINE, CONSTANT, Aggregates, Candidate
from renata.training.recipe import TABLE_NETWORKS

MAIN = "main"
GROUPS_NAMED, CELLS_NAMED = 6, 2
EVALUATION, DEVELOPMENT, SYNTHETIC = "evaluation study", "development study", "synthetic study"
UNNAMED = About()
OTHER_ROWS = "Its GAN may have seen the excluded cell"


@dataclass(frozen=True)
class StudyResults:
    """A study's aggregates and context, and the words that every page uses for it."""

    folder: Path
    aggregates: Aggregates
    context: Context
    alphas: Sequence[float]
    about: About = UNNAMED
    # The params that have changed since the results were made. None if those were not recorded.
    changed: Sequence[str] | None = ()

    @classmethod
    def load(cls, folder: Path, alphas: Sequence[float], about: About = UNNAMED) -> Self:
        sources = Aggregates.load(folder / "aggregates"), Context.load(folder / "context")
        return cls(folder, *sources, [*dict.fromkeys(alphas)], about)

    @property
    def name(self) -> str:
        return self.aggregates.study

    @property
    def is_tradeoff(self) -> bool:
        return self.aggregates.selection["rule"] == "tradeoff"

    @property
    def is_augmented(self) -> bool:
        return any(run.data != "real" for run in self.aggregates.runs.values())

    @property
    def kind(self) -> str:
        """Of its data. Older results don't record it, and are never of features."""
        network = self.aggregates.runs[BASELINE].recipe["network"]
        return self.context.kind or ("table" if network in TABLE_NETWORKS else "images")

    @property
    def standing(self) -> str:
        """How far its test rows are from those that the methods were built on."""
        if self.context.synthetic:
            return SYNTHETIC
        return DEVELOPMENT if self.context.development else EVALUATION

    @cached_property
    def boards(self) -> dict[str, Leaderboard]:
        """Each test set's runs, at their selected settings."""
        runs = sorted(self.aggregates.runs, key=lambda run: run != BASELINE)
        quality = "ap" if self.is_tradeoff else "acc"
        gap = self.aggregates.selection["gap"] if self.is_tradeoff else "acc_gap"
        missing = tuple((cell.label, cell.group) for cell in self.context.excluded)
        return {
            test: Leaderboard(
                [self._entry(run, test) for run in runs],
                self.alphas,
                quality,
                gap,
                on_cells=bool(missing) or self.aggregates.rotates,
                missing=missing if test == MAIN else (),
                failures=self._failures,
            )
            for test in self.aggregates.test_sets
        }

    @cached_property
    def folds(self) -> dict[str, Self]:
        """Each as a study of its own, which lacks one more cell."""

        def lacking(label: str, group: str) -> Context:
            cells = [*self.context.excluded, Excluded(label=label, group=group, keep=0)]
            return self.context.model_copy(update={"excluded": cells})

        return {
            name: replace(self, aggregates=fold, context=lacking(*fold.hidden))
            for name, fold in self.aggregates.folds.items()
            if fold.hidden
        }

    @property
    def main(self) -> Leaderboard:
        return self.boards[MAIN]

    @property
    def transfers(self) -> dict[str, Leaderboard]:
        return {test: board for test, board in self.boards.items() if test != MAIN}

    @property
    def tests_ita_by_a_label(self) -> bool:
        return self.context.protected == ["ITA"] and bool(self.transfers)

    @property
    def trained(self) -> list[Entry]:
        """The main test's runs, less the constant predictor."""
        return [entry for entry in self.main.entries if entry.name != CONSTANT]

    def settings(self, run: str) -> list[Candidate]:
        return [candidate for candidate in self.aggregates.candidates if candidate.run == run]

    def name_of(self, run: str) -> str:
        """In the table and the figures for a paper."""
        return self.about.table.names.get(run) or look(run).name

    @property
    def words(self) -> tuple[str, str, str]:
        """For its data, its label and its groups."""
        about, context = self.about, self.context
        groups = about.groups or listed(context.protected)
        return about.data or context.dataset, about.label or context.label, groups

    @property
    def subject(self) -> str:
        return "{}: {}, by {}".format(*self.words)

    @property
    def lack(self) -> str:
        """Such as "without older / female". Empty if training has every cell."""
        cells = [cell_name((cell.label, cell.group)) for cell in self.context.excluded]
        cells = [counted(len(cells), "cell")] if len(cells) > CELLS_NAMED else cells
        cells += ["each cell in turn"] * self.aggregates.rotates
        return f"without {listed(cells)}" if cells else ""

    @property
    def title(self) -> str:
        return joined(self.subject, self.lack, by=", ")

    @property
    def question(self) -> str:
        """What is predicted, between whom, and what training lacks."""
        groups, labels = self.aggregates.test_sets[MAIN], self.aggregates.labels
        named = ", ".join(groups) if len(groups) <= GROUPS_NAMED else counted(len(groups), "group")
        classes = " or ".join(labels) if len(labels) <= GROUPS_NAMED else f"{len(labels)} classes"
        data, label, protected = self.words
        return (
            f"Predicting {label} ({classes}) in {data}, by {protected} ({named}). {self.exclusions}"
        )

    @property
    def exclusions(self) -> str:
        lacks = [
            (f"keeps {100 * cell.keep:g}% of the" if cell.keep else "has no")
            + f" rows labelled “{cell.label}” in the group “{cell.group}”{CAUSES[cell.cause][1]}"
            for cell in self.context.excluded
        ]
        if self.aggregates.rotates:
            lacks += [f"lacks each of {len(self.folds)} cells in turn"]
        return f"Training {listed(lacks)}." if lacks else "No cell is excluded from training."

    @property
    def caveats(self) -> dict[str, str]:
        """Those that go wherever its figures do: each as a tag, and as a sentence."""
        context, own = self.context, capitalised(self.about.caveat)
        caveats = {
            "Synthetic data": context.synthetic
            and "The data is synthetic, so the results say nothing about real people.",
            "Development study": context.development
            and "These test rows were looked at while the methods were built, so they may flatter "
            "the methods.",
            own: own and f"{own}.",
            "Trained with an earlier release": not self.aggregates.cells_are_paired
            and "An earlier release trained these runs, so today's method of the same name may "
            "differ. It paired a change in a cell by seed and not by person, so those intervals "
            "err on the wide side.",
            OTHER_ROWS: context.gan.get("other_rows") and f"{OTHER_ROWS}.",
        }
        return {tag: str(sentence) for tag, sentence in caveats.items() if sentence}

    @property
    def tags(self) -> list[str]:
        """Its caveats in a few words, with those that a table's own notes give."""
        tags = {
            "Out of date": self.changed,
            **self.caveats,
            f"Augmented runs are {ONE_GAN}": self.is_augmented,
            "One seed": self.main.baseline.card.seeds == 1,
        }
        return applying(tags)

    @property
    def staleness(self) -> list[str]:
        """A sentence for every page that shows its figures, if they are out of date."""
        since = f"since the results of {self.folder.name} were made, params.yaml has changed in"
        return [f"Out of date: {since} {listed(self.changed)}."] if self.changed else []

    @property
    def _failures(self) -> tuple[str, ...]:
        """Of the kinds of augmentation that a run trains on."""
        used, context = {run.data for run in self.aggregates.runs.values()}, self.context
        why = {
            "augmented": (context.edits, "C1 puts {in_cell:,} of {kept:,} edits in"),
            "grafted": (context.grafts, "the grafts come no nearer than copies to"),
        }
        return tuple(
            ("The augmentation failed: " + text + " {label} / {group}.").format(**cell)
            for data, (record, text) in why.items()
            for cell in record.get("cells", [])
            if data in used and cell.get("failed")
        )

    def _entry(self, name: str, test: str) -> Entry:
        run, chosen = self.aggregates.runs[name], self.aggregates.selected(name)
        caveats = {
            "reference": name == CONSTANT,
            "sees the excluded cell": run.sees_excluded,
            "needs the group at inference": run.needs_group_at_inference,
            ONE_GAN: run.data != "real",
        }
        is_reference = name == CONSTANT or run.sees_excluded
        kind = is_reference, run.ranks_people, run.ablation, run.is_recommended, run.assumption
        about = "gives everyone the commonest label" if name == CONSTANT else run.description
        return Entry(name, chosen.tests[test], chosen.setting, (*applying(caveats),), *kind, about)
