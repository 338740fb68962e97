"""Debiasing methods for subpopulations that are missing from the training data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from renata.errors import InputError

if TYPE_CHECKING:
    from renata.api.audit import audit_file
    from renata.api.ita import ita_of_files, ita_of_picture
    from renata.evaluation.audit import audit
    from renata.methods.groupmixnorm import GroupMixNorm

__all__ = ["GroupMixNorm", "InputError", "audit", "audit_file", "ita_of_files", "ita_of_picture"]

# Imported on first use, so that `import renata` costs nothing and only GroupMixNorm loads torch.
_MODULES = {
    "GroupMixNorm": "renata.methods.groupmixnorm",
    "audit": "renata.evaluation.audit",
    "audit_file": "renata.api.audit",
    "ita_of_files": "renata.api.ita",
    "ita_of_picture": "renata.api.ita",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'renata' has no attribute '{name}'")
    return getattr(import_module(_MODULES[name]), name)
