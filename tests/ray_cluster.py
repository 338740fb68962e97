"""Run a command beside a Ray cluster of two nodes, each declaring one GPU, on loopback.

Start it with `ISOLATED`: Ray then has no other network to look at, and it ends with the command.
"""

import os
import secrets
import subprocess
import sys
from tempfile import TemporaryDirectory

import pytest

NAMESPACES = ("unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child")
ISOLATED = (*NAMESPACES, sys.executable, __file__)
PORT = 6379
ADDRESS = f"127.0.0.1:{PORT}"
NO_SUCH_GPU = "99"  # Ray hands it out, and the stages stay on the CPU
NODE = {"num_cpus": 1, "num_gpus": 1, "object_store_memory": 80_000_000}
needs_namespaces = pytest.mark.skipif(
    subprocess.call([*NAMESPACES, "true"]) != 0, reason="this machine allows no network namespace"
)


def main():
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with TemporaryDirectory() as folder:  # short, since it holds sockets
        os.environ |= {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or Ray looks for a routable address
            "CUDA_VISIBLE_DEVICES": NO_SUCH_GPU,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_TMPDIR": folder,
            "RAY_worker_niceness": "0",  # or other tests starve the workers
        }
        from ray.cluster_utils import Cluster  # reads those variables as it is imported

        cluster = Cluster()
        cluster.add_node(**NODE, gcs_server_port=PORT, include_dashboard=False)
        cluster.add_node(**NODE)
        sys.exit(subprocess.call(sys.argv[1:]))


if __name__ == "__main__":
    main()
