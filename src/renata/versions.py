"""The versions of the libraries that compute a result, for its record."""

import platform
from importlib.metadata import version

LIBRARIES = (
    *("renata", "torch", "torchvision", "timm", "numpy", "scipy", "pandas"),
    *("scikit-learn", "scikit-image", "pillow", "fairlearn"),
)


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
