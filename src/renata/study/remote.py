"""Run a stage script on a GPU worker of a Ray cluster that shares this file system.

`python -m renata.study.remote ARGUMENTS` stands in for `python ARGUMENTS`. Ray places the task,
starts it again if its worker dies, and ends it if this process ends.
"""

import logging
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import ray

from renata.processes import die_with_parent

RETRIES = 3
# Ours, and those that a worker needs to fetch a network's weights as the head would.
PASSED_ON = re.compile(
    r"(RENATA_|PYTHON|HF_|HUGGING_?FACE_).*|DVC_(STAGE|ROOT)|(?i:(https?|all|no)_proxy)"
    r"|(REQUESTS|CURL)_CA_BUNDLE|SSL_CERT_(FILE|DIR)"
)


class StageKilled(Exception):
    """By a signal, as when memory runs out. An error of the stage's own would only recur."""


@ray.remote(num_gpus=1)
def run_stage(command: list[str], folder: Path, variables: dict[str, str]) -> int:
    with Path(variables["RENATA_LOG"]).open("ab") as log:
        log.write(f"On {socket.gethostname()}, GPU {ray.get_gpu_ids()[0]}\n".encode())
        log.flush()
        code = subprocess.call(
            command,
            cwd=folder,
            env=os.environ | variables,
            stdout=log,
            stderr=subprocess.STDOUT,
            preexec_fn=die_with_parent,
        )
    if code < 0:
        raise StageKilled(f"signal {-code} ended the stage")
    return code


def main() -> None:
    ray.init(os.environ["RAY_ADDRESS"], log_to_driver=False, logging_level=logging.WARNING)
    print(f"Waiting for a GPU. The cluster has {ray.cluster_resources().get('GPU', 0):g}.")
    variables = {name: value for name, value in os.environ.items() if PASSED_ON.fullmatch(name)}
    retried = run_stage.options(max_retries=RETRIES, retry_exceptions=[StageKilled])
    task = retried.remote([sys.executable, "-P", *sys.argv[1:]], Path.cwd(), variables)
    try:
        sys.exit(ray.get(task))
    except ray.exceptions.RayError as error:
        sys.exit(f"error: the stage failed on the cluster: {error}")
    except KeyboardInterrupt:
        ray.cancel(task, force=True)
        sys.exit("Stopped.")


if __name__ == "__main__":
    main()
