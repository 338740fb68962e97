"""How the time and memory of an audit grow with its rows: python benchmarks/audit_growth.py"""

import resource
from time import process_time

import numpy as np

from renata import audit


def seconds_for(rows: int) -> float:
    random = np.random.default_rng(0)
    labels, groups = random.random(rows) < 0.3, random.integers(4, size=rows)
    start = process_time()
    audit(labels, {"model": 0.3 * labels + 0.7 * random.random(rows)}, groups)
    return process_time() - start


if __name__ == "__main__":
    small, large = seconds_for(100_000), seconds_for(1_000_000)
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts in kB
    print(f"Ten times the rows take {large / small:.1f} times as long.")
    print(f"A million rows take {large:.0f} s of CPU time and {peak_gb:.2f} GB.")
