"""./run: build studies, and show each one's table as soon as it is there."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from renata.datasets.fetch import obtain
from renata.errors import InputError
from renata.pipeline.dag import Dag, address
from renata.pipeline.placement import Placement
from renata.pipeline.preflight import check_study, files_to_fetch
from renata.pipeline.project import Pipeline, find_studies
from renata.pipeline.scheduler import run_stages
from renata.reporting.terminal import headline


def run(
    arguments: Sequence[str], project: Path = Path(), placement: Placement | None = None
) -> bool:
    """Whether all went well. A study that lacks its data fails only if it was asked for by name."""
    is_named = list(arguments) not in ([], ["all"])
    studies = find_studies(arguments, project) if is_named else _root_studies(project, arguments)
    print(plan(studies))
    build = _Build(studies, project.resolve())
    if placement:
        build.side_by_side(placement)
    else:
        build.one_by_one()
    built = {s: p for s, p in studies.items() if s not in build.skipped | build.failed}
    for pipeline in dict.fromkeys(built.values()):
        if build.is_stale(pipeline, "overview", alone=True):
            pipeline.repro("--single-item", "overview")  # every study lies upstream of it
    print(_summary(built, build.skipped, build.failed))
    return not build.failed and not (is_named and build.skipped)


class _Build:
    def __init__(self, studies: dict[str, Pipeline], root: Path) -> None:
        self.studies, self.root = studies, root
        self.skipped: dict[str, str] = {}
        self.failed: dict[str, str] = {}

    @cached_property
    def dag(self) -> Dag:
        return Dag(self.root)

    def is_stale(self, pipeline: Pipeline, stage: str, alone: bool = False) -> bool:
        if not (pipeline.folder / "dvc.lock").exists():
            return True
        target = address(pipeline.folder, stage, self.root)
        return any(map(self.dag.is_stale, [target] if alone else self.dag.upstream([target])))

    def one_by_one(self) -> None:
        for study, pipeline in self._stale_studies():
            try:
                pipeline.repro(f"report@{study}")
            except InputError as error:
                self._fail(study, str(error))
            else:
                self._show(study)

    def side_by_side(self, placement: Placement) -> None:
        studies = {
            address(pipeline.folder, f"report@{study}", self.root): study
            for study, pipeline in self._stale_studies()
        }

        def show_if_a_report(stage: str) -> None:
            if stage in studies:
                self._show(studies[stage])

        dag = Dag(self.root)  # read anew, since checking a study runs its first stages
        logs = run_stages(dag, list(studies), placement, show_if_a_report)
        for target, study in studies.items():
            if failed := [stage for stage in dag.upstream([target]) if stage in logs]:
                reasons = (f"{stage}, see {os.path.relpath(logs[stage])}" for stage in failed)
                self.failed[study] = "; ".join(reasons)

    def _stale_studies(self) -> Iterator[tuple[str, Pipeline]]:
        """Those that have work to do, and the data and the room for it."""
        for study, pipeline in self.studies.items():
            print(f"\n== {study}", flush=True)
            if not self.is_stale(pipeline, f"report@{study}"):
                self._show(study)
                continue
            try:
                _fetch(pipeline, study)
            except InputError as error:
                print("Skipped, for want of its data.")
                self.skipped[study] = str(error)
                continue
            try:
                if study not in pipeline.params.runner.quick:
                    check_study(pipeline, study)
            except InputError as error:
                self._fail(study, str(error))
                continue
            yield study, pipeline

    def _show(self, study: str) -> None:
        pipeline = self.studies[study]
        print(
            f"\n{headline(pipeline.reports / study, pipeline.params.report.alphas)}\n", flush=True
        )

    def _fail(self, study: str, reason: str) -> None:
        print(reason)
        self.failed[study] = reason


def plan(studies: dict[str, Pipeline]) -> str:
    minutes = {study: p.params.runner.minutes.get(study) for study, p in studies.items()}
    width = max(map(len, studies), default=0)
    lines = [
        f"  {study:{width}}  {len(pipeline.params.runs_of(study)):2} runs × "
        f"{pipeline.params.studies[study].seeds:2} seeds  {_duration(minutes[study])}"
        for study, pipeline in studies.items()
    ]
    timed = [value for value in minutes.values() if value]
    total = f", in {_duration(sum(timed))} on 2 cores" if len(timed) == len(studies) else ""
    return "\n".join([f"Building{total}. Stages that are up to date are skipped.", *lines])


def _root_studies(project: Path, arguments: Sequence[str]) -> dict[str, Pipeline]:
    pipeline = Pipeline.at(project)
    quick, every = pipeline.params.runner.quick, list(pipeline.params.studies)
    return dict.fromkeys([*quick, *every] if arguments else quick or every, pipeline)


def _duration(minutes: float | None) -> str:
    if minutes is None:
        return "not timed"
    return f"about {minutes:.0f} min" if minutes < 120 else f"about {minutes / 60:.1f} hours"


def _fetch(pipeline: Pipeline, study: str) -> None:
    """Ahead of DVC, whose exit code wouldn't tell a missing file from any other failure."""
    if lacking := files_to_fetch(pipeline, study):
        params = pipeline.params
        obtain(params.datasets[params.studies[study].dataset], lacking.files.folder)


def _summary(built: dict[str, Pipeline], skipped: dict[str, str], failed: dict[str, str]) -> str:
    lines = [f"\nSkipped {study}: {reason}" for study, reason in skipped.items()]
    lines += [f"\nFailed {study}: {reason}" for study, reason in failed.items()]
    if built:
        reports = next(iter(built.values())).reports
        lines += [f"\nThe reports are in {reports}. Open index.html there, or:"]
        lines += [f"  {reports / study / 'index.html'}" for study in built]
    return "\n".join(lines)
