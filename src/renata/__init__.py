"""Debiasing methods for subpopulations that are missing from the training data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from renata.errors import InputError

if TYPE_CHECKING:
    from renata.api.audit import audit_file
    from renata.api.classifier import FairClassifier, load
    from renata.api.embed import embed
    from renata.api.ita import ita_of_files, ita_of_picture
    from renata.datasets.example import example_table
    from renata.evaluation.audit import audit
    from renata.methods.groupmixnorm import GroupMixNorm

__all__ = [
    "FairClassifier",
    "GroupMixNorm",
    "InputError",
    "audit",
    "audit_file",
    "embed",
    "example_table",
    "ita_of_files",
    "ita_of_picture",
    "load",
]

# Imported on first use, so that `import renata` costs nothing and an audit loads no torch.
_MODULES = {
    "FairClassifier": "renata.api.classifier",
    "GroupMixNorm": "renata.methods.groupmixnorm",
    "audit": "renata.evaluation.audit",
    "audit_file": "renata.api.audit",
    "embed": "renata.api.embed",
    "example_table": "renata.datasets.example",
    "load": "renata.api.classifier",
    "ita_of_files": "renata.api.ita",
    "ita_of_picture": "renata.api.ita",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'renata' has no attribute '{name}'")
    return getattr(import_module(_MODULES[name]), name)
