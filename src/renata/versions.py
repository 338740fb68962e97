"""The versions of the libraries that compute a result, for its record."""

import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import distributions

from renata.errors import InputError

LIBRARIES = (
    *("renata", "torch", "torchvision", "timm", "numpy", "scipy", "pandas"),
    *("scikit-learn", "scikit-image", "pillow", "fairlearn", "lightgbm"),
)
OF_ESTIMATORS = ("skops", "xgboost", "xgboost-cpu")


def library_versions(names: Iterable[str] = LIBRARIES) -> dict[str, str]:
    """Of those that are installed."""
    found = {name: next(iter(distributions(name=name)), None) for name in names}
    installed = {name: each.version for name, each in found.items() if each}
    return {"python": platform.python_version()} | installed


def model_versions() -> dict[str, str]:
    """With those that a saved estimator may need."""
    return library_versions(LIBRARIES + OF_ESTIMATORS)


class UnfitModel(InputError):
    """A stored model that is damaged, or that another version of these libraries wrote."""

    def __init__(self, fault: str, libraries: tuple[str, ...] = ()) -> None:
        super().__init__(fault)
        self.libraries = libraries

    def explained(self, saved: Mapping[str, str]) -> str:
        """`saved` are the versions that its file records."""
        here = model_versions()
        if not saved:
            now = ", ".join(f"{name} {here[name]}" for name in self.libraries if name in here)
            return f"{self}\nIts file records no versions. Here are {now}."
        differing = [
            f"{name} {saved[name]} (here {here.get(name, 'none')})"
            for name in self.libraries
            if name in saved and saved[name] != here.get(name)
        ]
        if not differing:
            return str(self)
        return (
            f"{self}\nIt was saved with {', '.join(differing)}. Install what it was saved with, "
            "or fit it again."
        )
