"""Run a command beside a Ray cluster of two nodes, each declaring one GPU, on loopback.

Start it with `ISOLATED`: Ray then has no other network to look at, and it ends with the command.
"""

import os
import secrets
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

NAMESPACES = ("unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child")
ISOLATED = (*NAMESPACES, sys.executable, __file__)
HOST = "127.0.0.2"  # Ray would swap 127.0.0.1 for an outside address
ADDRESS = f"{HOST}:6379"
NODE = f"--node-ip-address={HOST} --num-cpus=1 --num-gpus=1 --object-store-memory=80000000"


def main():
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    start = [Path(sys.executable).with_name("ray"), "start", *NODE.split()]
    with TemporaryDirectory() as folder:  # short, since it holds sockets
        os.environ["RAY_TMPDIR"] = folder
        subprocess.run([*start, "--head", "--include-dashboard=false"], check=True)
        subprocess.run([*start, f"--address={ADDRESS}"], check=True)
        sys.exit(subprocess.call(sys.argv[1:]))


if __name__ == "__main__":
    main()
