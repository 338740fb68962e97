"""renata init, upgrade, run, check, stage, report and compare: the commands for a whole project."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from renata.cli.options import Alphas
from renata.errors import InputError

OnCpu = Annotated[bool, Option("--cpu", help="Allow the CPU for a study that needs a GPU.")]


def init(folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Write a git and DVC project for studies on your own data."""
    from shlex import quote

    from renata.study.init import create_project

    create_project(folder)
    print(f"Wrote a project to {folder}. To run its example:\n")
    print(f"  cd {quote(str(folder))}\n  dvc repro\n")
    print("Then open reports/index.html, and describe your own data in params.yaml.")


def upgrade() -> None:
    """Move the project in this folder to the installed release."""
    from renata.study.upgrade import upgrade_project

    for change in upgrade_project(Path()):
        print(change)
    print("The project is on the installed release. Review it with `git status`, then `dvc repro`.")


def run(
    studies: Annotated[
        list[str] | None, Argument(help="Or `all`. By default, those under runner.quick.")
    ] = None,
    jobs: Annotated[
        int | None, Option("--jobs", "-j", min=1, help="Divide the cores among this many stages.")
    ] = None,
    ray: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Send GPU stages to this Ray cluster.")
    ] = None,
    cpu: OnCpu = False,
) -> None:
    """Build studies: run the stages that DVC finds stale."""
    from renata.study import runner
    from renata.study.scheduler import Placement

    _allow_cpu(cpu)
    placement = Placement.here(jobs, ray)
    for number in (signal.SIGTERM, signal.SIGHUP):  # these would not reach the jobs' own groups
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        sys.exit(0 if runner.run(studies or [], placement=placement) else 1)
    except KeyboardInterrupt:
        sys.exit("\nStopped. Run it again to go on from the last checkpoints.")


def check(
    studies: Annotated[list[str] | None, Argument(help="By default, all of them.")] = None,
    cpu: OnCpu = False,
) -> None:
    """Check studies' params, data, cell counts and device, and train nothing."""
    from renata.study import preflight

    _allow_cpu(cpu)
    preflight.check(studies or [])


def _allow_cpu(is_asked: bool) -> None:
    if is_asked:
        from renata.study.hardware import ALLOW_CPU

        os.environ[ALLOW_CPU] = "1"  # the stages inherit it


def stage(
    name: Annotated[str, Argument(help="As in dvc.yaml, such as `train`.")],
    key: Annotated[str | None, Argument(help="Its data set, study or run.")] = None,
) -> None:
    """Run one stage of the pipeline. This is the command that DVC calls."""
    from renata.study.stage import run_script

    run_script(name, key)


def report(
    alphas: Alphas = None,
    only_check: Annotated[
        bool, Option("--check", help="Write nothing, and fail if a number would change.")
    ] = False,
) -> None:
    """Rebuild tables, figures and pages from saved results, with no data."""
    from renata.reporting.build import differences, rebuild
    from renata.reporting.papers.hook import Papers
    from renata.reporting.spec import Report
    from renata.study.params import described_studies
    from renata.study.reading import read_params

    params = read_params()
    root = Path(params.get("root", "."))
    reports, studies = root / "reports", described_studies(root)
    section = params.get("report") or {}
    spec = Report.parse(section | {"alphas": alphas} if alphas else section, "report")
    if not only_check:
        rebuilt = rebuild(reports, spec.alphas, Papers(), studies)
        print(f"Rebuilt {', '.join(rebuilt)}: see {reports / 'index.html'}")
    elif changed := differences(reports, spec.alphas, Papers(), studies):
        listed = "".join(f"\n  {name}" for name in changed)
        raise InputError(f"`renata report` would change these files:{listed}")
    else:
        print(f"Every number in {reports} follows from the saved results.")


def compare(
    names: Annotated[
        list[str] | None,
        Argument(
            help="Experiments, git revisions or `workspace`. One is compared with the workspace. "
            "By default HEAD, its experiments and the workspace."
        ),
    ] = None,
    studies: Annotated[
        list[str] | None,
        Option("--study", help="By default, each study whose results differ. Repeatable."),
    ] = None,
) -> None:
    """Compare experiments: the params that differ, and each run's main figures and verdict."""
    from renata.study import experiments

    print(experiments.compare(names or [], studies or []))
