"""DVC's own view of a project's stages: what each waits for, and which are stale."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr
from functools import lru_cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import networkx as nx
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.utils.serialize import LOADERS, parse_yaml

from renata.errors import InputError

REMOTE = "RENATA_REMOTE"  # in the command of each stage that uses a GPU


class Dag:
    """Stages are named as DVC names them from the project's root, such as `gan@phantom`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        with _quietly():
            self._repo = Repo(str(root), _wait_for_lock=True)
            with self._repo.lock:
                graph = self._repo.index.graph
        names = {stage: address(Path(stage.path).parent, stage.name, root) for stage in graph}
        self._stages = {name: stage for stage, name in names.items()}
        self._graph = nx.relabel_nodes(graph, names)  # an edge leads to a stage's input

    def parents(self, stage: str) -> set[str]:
        return set(self._graph.successors(stage))

    def upstream(self, targets: Iterable[str]) -> list[str]:
        """The targets and all that they need, each stage after its parents."""
        needed = (s for target in targets for s in nx.dfs_postorder_nodes(self._graph, target))
        return list(dict.fromkeys(needed))

    def is_stale(self, stage: str) -> bool:
        """As `dvc status` would say now, of a stage that has not run since the DAG was read."""
        with _quietly(), self._repo.lock, patch.dict(LOADERS, {".yaml": _load_params}):
            return bool(self._stages[stage].status())

    def uses_gpu(self, stage: str) -> bool:
        return f"${REMOTE}" in self._stages[stage].cmd

    def folder(self, stage: str) -> Path:
        return Path(self._stages[stage].wdir)


def address(folder: Path, stage: str, root: Path) -> str:
    inside = folder.resolve().relative_to(root)
    return f"{inside / 'dvc.yaml'}:{stage}" if inside.parts else stage


_parse_once = lru_cache(parse_yaml)


def _load_params(path: str, **_: Any) -> Any:
    """DVC would parse the same text again for each stage that reads a param."""
    return _parse_once(Path(path).read_text("utf-8"), path)


@contextmanager
def _quietly() -> Iterator[None]:
    """DVC's progress bars would break up the live status, and its errors need no traceback."""
    try:
        with redirect_stderr(io.StringIO()):
            yield
    except DvcException as error:
        raise InputError(f"DVC cannot read the pipeline: {error}") from None
