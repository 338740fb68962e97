"""Live status: a line as each stage starts and ends, and on a terminal what each is doing now."""

import os
from collections.abc import Collection
from datetime import timedelta

from rich.console import Group
from rich.live import Live
from rich.text import Text

from renata.pipeline.job import Job

LINES_OF_A_FAILURE = 12


class Board(Live):
    def __init__(self) -> None:
        super().__init__(auto_refresh=False, transient=True)

    def show(self, running: Collection[Job], settled: int, total: int) -> None:
        if not self.console.is_terminal:
            return
        width = max((len(job.stage) for job in running), default=0)
        lines = [f"{settled} of {total} stages"] + [
            f"  {job.stage:{width}}  {_elapsed(job)}  {''.join(job.last_lines(1))}"
            for job in running
        ]
        self.update(Group(*(Text(line, no_wrap=True) for line in lines)), refresh=True)

    def started(self, job: Job) -> None:
        print(f"started  {job.stage}, log in {os.path.relpath(job.log)}", flush=True)

    def ended(self, job: Job) -> None:
        if job.process.returncode == 0:
            print(f"done     {job.stage} in {_elapsed(job)}", flush=True)
        else:
            lines = job.last_lines(LINES_OF_A_FAILURE)
            print(f"FAILED   {job.stage}", *lines, sep="\n    ", flush=True)


def _elapsed(job: Job) -> timedelta:
    return timedelta(seconds=round(job.seconds))
