"""./run: build studies one after another, and show each one's table as soon as it is there."""

import sys
from collections.abc import Sequence
from pathlib import Path

from renata.datasets.download import obtain
from renata.errors import InputError
from renata.pipeline.preflight import check_study, files_to_fetch
from renata.pipeline.project import Pipeline, find_studies
from renata.reporting.terminal import headline


def run(arguments: Sequence[str], project: Path = Path()) -> bool:
    """Whether all went well. A study that lacks its data fails only if it was asked for by name."""
    is_named = list(arguments) not in ([], ["all"])
    studies = find_studies(arguments, project) if is_named else _root_studies(project, arguments)
    print(plan(studies))
    skipped: dict[str, str] = {}
    failed: dict[str, str] = {}
    for study, pipeline in studies.items():
        print(f"\n== {study}", flush=True)
        try:
            _fetch(pipeline, study)
        except InputError as error:
            print("Skipped, for want of its data.")
            skipped[study] = str(error)
            continue
        try:
            _build(pipeline, study)
        except InputError as error:
            print(error)
            failed[study] = str(error)
    built = {s: pipeline for s, pipeline in studies.items() if s not in skipped | failed}
    for pipeline in dict.fromkeys(built.values()):
        pipeline.repro("--single-item", "overview")  # alone, since every study lies upstream of it
    print(_summary(built, skipped, failed))
    return not failed and not (is_named and skipped)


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


def _build(pipeline: Pipeline, study: str) -> None:
    if study not in pipeline.params.runner.quick:
        check_study(pipeline, study)
    pipeline.repro(f"report@{study}")
    print(f"\n{headline(pipeline.reports / study, pipeline.params.report.alphas)}", flush=True)


def _summary(built: dict[str, Pipeline], skipped: dict[str, str], failed: dict[str, str]) -> str:
    lines = [f"\nSkipped {study}: {reason}" for study, reason in skipped.items()]
    lines += [f"\nFailed {study}: {reason}" for study, reason in failed.items()]
    if built:
        reports = next(iter(built.values())).reports
        lines += [f"\nThe reports are in {reports}. Open index.html there, or:"]
        lines += [f"  {reports / study / 'index.html'}" for study in built]
    return "\n".join(lines)


def main() -> None:
    try:
        sys.exit(0 if run(sys.argv[1:]) else 1)
    except InputError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("\nStopped. The stages that finished are kept: run it again to go on.")


if __name__ == "__main__":
    main()
