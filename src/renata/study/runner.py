"""./run: build studies, and show each one's table as soon as it is there."""

import os
from collections.abc import Sequence
from pathlib import Path

from renata.datasets.fetch import obtain
from renata.errors import InputError
from renata.reporting.exports import headline
from renata.study.preflight import check_device, check_study, files_to_fetch
from renata.study.project import Dag, Pipeline, address, find_studies
from renata.study.scheduler import Placement, run_stages


def run(
    arguments: Sequence[str], project: Path = Path(), placement: Placement | None = None
) -> bool:
    """Whether all went well. A study that lacks its data fails only if it was asked for by name."""
    is_named = list(arguments) not in ([], ["all"])
    studies = find_studies(arguments, project) if is_named else _root_studies(project, arguments)
    print(plan(studies), flush=True)
    build = _Build(studies, project.resolve())
    placement = placement or Placement.here()
    if not placement.ray:  # there, each stage checks its own worker
        build.check_devices()
    build.fetch()
    if build.studies:
        build.check()
    if build.studies:
        build.run(placement)
    print(_summary(build.studies, build.skipped, build.failed))
    return not build.failed and not (is_named and build.skipped)


class _Build:
    """A study leaves `studies` when it is skipped or fails."""

    dag: Dag

    def __init__(self, studies: dict[str, Pipeline], root: Path) -> None:
        self.studies, self.root = dict(studies), root
        self.skipped: dict[str, str] = {}
        self.failed: dict[str, str] = {}

    @property
    def pipelines(self) -> list[Pipeline]:
        return list(dict.fromkeys(self.studies.values()))

    def check_devices(self) -> None:
        """Ahead of a download that may take hours."""
        for study, pipeline in list(self.studies.items()):
            try:
                check_device(pipeline, study)
            except InputError as error:
                self.failed[study] = str(error)
                del self.studies[study]

    def fetch(self) -> None:
        """Ahead of DVC, whose exit code wouldn't tell a missing file from any other failure."""
        for study, pipeline in list(self.studies.items()):
            try:
                if lacking := files_to_fetch(pipeline, study):
                    reader = pipeline.params.datasets[pipeline.params.source_name(study)]
                    obtain(reader, lacking.files.folder)
            except InputError as error:
                print(f"Skipping {study}, for want of its data.", flush=True)
                self.skipped[study] = str(error)
                del self.studies[study]

    def check(self) -> None:
        """The params, and before a long run its data, its cells and the room for it."""
        for pipeline in self.pipelines:
            pipeline.validate()
        self._read_dag()
        slow = [
            study
            for study, pipeline in self.studies.items()
            if study not in pipeline.params.runner.quick
            and any(map(self.dag.is_stale, self.dag.upstream([self._stage("evaluate", study)])))
        ]
        for study in slow:
            print(f"\n== {study}", flush=True)
            try:
                check_study(self.studies[study], study)
            except InputError as error:
                print(error)
                self.failed[study] = str(error)
                del self.studies[study]
        if slow:
            self._read_dag()  # checking a study runs its first stages

    def run(self, placement: Placement) -> None:
        reports = {self._stage("report", study): study for study in self.studies}
        tables = {self._stage("tables", study): study for study in self.studies}

        def show_if_a_table(stage: str) -> None:
            if study := tables.get(stage):
                pipeline = self.studies[study]
                report = pipeline.params.report
                shown = headline(pipeline.reports / study, report.alphas, report.about(study))
                print(f"\n{shown}\n", flush=True)

        logs = run_stages(self.dag, list(reports), placement, show_if_a_table)
        for report, study in reports.items():
            if failed := [stage for stage in self.dag.upstream([report]) if stage in logs]:
                reasons = (f"{stage}, see {os.path.relpath(logs[stage])}" for stage in failed)
                self.failed[study] = "; ".join(reasons)
                del self.studies[study]
        for pipeline in self.pipelines:
            if self.dag.is_stale(address(pipeline.folder, "overview", self.root)):
                pipeline.repro("--quiet", "--single-item", "overview")  # all studies lie upstream

    def _read_dag(self) -> None:
        self.dag = Dag(self.root, [pipeline.folder for pipeline in self.pipelines])

    def _stage(self, name: str, study: str) -> str:
        return address(self.studies[study].folder, f"{name}@{study}", self.root)


def plan(studies: dict[str, Pipeline]) -> str:
    width = max(map(len, studies), default=0)
    lines = [
        f"  {study:{width}}  {len(pipeline.params.runs_of(study)):2} runs × "
        f"{pipeline.params.studies[study].seeds:2} seeds"
        for study, pipeline in studies.items()
    ]
    return "\n".join(["Building these studies. Stages that are up to date are skipped.", *lines])


def _root_studies(project: Path, arguments: Sequence[str]) -> dict[str, Pipeline]:
    pipeline = Pipeline.at(project)
    quick, every = pipeline.params.runner.quick, list(pipeline.params.studies)
    return dict.fromkeys([*quick, *every] if arguments else quick or every, pipeline)


def _summary(built: dict[str, Pipeline], skipped: dict[str, str], failed: dict[str, str]) -> str:
    lines = [f"\nSkipped {study}: {reason}" for study, reason in skipped.items()]
    lines += [f"\nFailed {study}: {reason}" for study, reason in failed.items()]
    if built:
        reports = next(iter(built.values())).reports
        lines += [f"\nThe reports are in {reports}. Open index.html there, or:"]
        lines += [f"  {reports / study / 'index.html'}" for study in built]
    return "\n".join(lines)
