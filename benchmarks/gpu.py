"""`./run gpu`: the GPU's tests, and then the paper-size studies' hours. It installs nothing."""

import subprocess
import sys
from importlib.util import find_spec

# By the name that Python imports, with the name that pip knows.
NEEDED = {"yaml": "pyyaml", "sklearn": "scikit-learn", "skimage": "scikit-image", "PIL": "pillow"}
NEEDED |= {name: name for name in ("pydantic", "pandas", "pyarrow", "safetensors", "timm", "tqdm")}
NEEDED |= {name: name for name in ("pytest", "rich", "lightgbm")}


def main() -> None:
    if lacking := [package for module, package in NEEDED.items() if not find_spec(module)]:
        sys.exit(
            f"error: {sys.executable} lacks {', '.join(lacking)}. Install what it lacks, or put "
            "it on PYTHONPATH. With a network, `./run install` makes an environment of its own."
        )
    from renata.study.hardware import why_no_gpu
    from renata.training.device import best_device

    if best_device().type == "cpu":
        sys.exit(f"error: there is no GPU to try. {why_no_gpu()}")
    failed = subprocess.call([sys.executable, "-m", "pytest", "--gpu", "tests/test_gpu.py"])

    from benchmarks.paper_size import projected_hours

    for line in projected_hours():
        print(line, flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
