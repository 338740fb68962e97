"""Run stale stages side by side, each as soon as its parents are done."""

import time
from collections.abc import Callable, Sequence
from graphlib import TopologicalSorter
from pathlib import Path

from renata.pipeline.board import Board
from renata.pipeline.dag import Dag
from renata.pipeline.job import Job, stop
from renata.pipeline.placement import Placement

POLL_SECONDS = 0.1


def run_stages(
    dag: Dag, targets: Sequence[str], placement: Placement, on_current: Callable[[str], None]
) -> dict[str, Path]:
    """The failed stages and their logs. Only their descendants are left undone."""
    stages = dag.upstream(targets)
    order = TopologicalSorter({stage: dag.parents(stage) for stage in stages})
    order.prepare()
    chain = _chain_lengths(dag, stages)
    waiting: list[str] = []
    running: list[Job] = []
    current: list[str] = []
    failed: dict[str, Path] = {}

    def mark_current(stage: str) -> None:
        order.done(stage)
        current.append(stage)
        on_current(stage)

    try:
        with Board() as board:
            while True:
                while ready := order.get_ready():
                    for stage in ready:
                        (waiting.append if dag.is_stale(stage) else mark_current)(stage)
                if not (waiting or running):
                    return failed

                for stage in sorted(waiting, key=lambda s: (-chain[s], stages.index(s))):
                    log = dag.folder(stage) / "data/logs" / f"{stage.rpartition(':')[2]}.log"
                    others = [job.variables for job in running]
                    variables = placement.variables(dag.uses_gpu(stage), log, others, len(waiting))
                    if variables:
                        running.append(Job(stage, dag.root, log, variables))
                        waiting.remove(stage)
                        board.started(running[-1])

                board.show(running, len(current), len(stages))
                time.sleep(POLL_SECONDS)
                for job in [job for job in running if job.process.poll() is not None]:
                    stop([job])  # if DVC alone was killed, its stage would run on
                    running.remove(job)
                    board.ended(job)
                    if job.process.returncode:
                        failed[job.stage] = job.log
                    else:
                        mark_current(job.stage)
    finally:
        stop(running)


def _chain_lengths(dag: Dag, stages: list[str]) -> dict[str, int]:
    """How many stages must follow each, one after another. A GAN's chain is long: it goes first."""
    lengths = dict.fromkeys(stages, 0)
    for stage in reversed(stages):
        for parent in dag.parents(stage):
            lengths[parent] = max(lengths[parent], lengths[stage] + 1)
    return lengths
