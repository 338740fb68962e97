"""Keeps each stage's deps in dvc.yaml equal to the modules that the stage imports.

With all of src/ as a dep, a new caption would retrain a GAN. With the script alone, results would
go stale unnoticed.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from renata.datasets.reader import reader_names

PACKAGE = Path("src/renata")
# A stage's script in `deps`, and the lines after it that name something under src/.
_CODE_DEPS = re.compile(r"^( +- \$\{root\}/)stages/(\w+)\.py\n((?:\1src/.*\n)*)", re.MULTILINE)
# The files that a module reads from beside it.
_READS = {
    PACKAGE / "reporting/published.py": PACKAGE / "reporting/published.toml",
    PACKAGE / "reporting/render.py": PACKAGE / "reporting/templates",
}


def imported_names(node: ast.AST) -> Iterator[str]:
    """Every dotted name imported at run time, inside functions too."""
    match node:
        case ast.Import(names=names):
            yield from (alias.name for alias in names)
        case ast.ImportFrom(module=str(module), names=names):
            yield module
            yield from (f"{module}.{alias.name}" for alias in names)
        case ast.If(test=ast.Name(id="TYPE_CHECKING"), orelse=otherwise):
            for child in otherwise:
                yield from imported_names(child)
        case _:
            for inner in ast.iter_child_nodes(node):
                yield from imported_names(inner)


def imported_modules(files: Iterable[Path], root: Path) -> set[Path]:
    """The package's modules that these files import, directly or not, relative to the root.

    No `__init__.py` is among them: those hold a docstring, or names that no stage uses.
    """
    found: set[Path] = set()
    unread = list(files)
    while unread:
        for name in imported_names(ast.parse((root / unread.pop()).read_bytes())):
            module = Path("src", *name.split(".")).with_suffix(".py")
            if module not in found and (root / module).is_file():
                found.add(module)
                unread.append(module)
    return found


def stage_modules(stage: str, root: Path) -> set[Path]:
    """What a stage imports, and what the readers or methods that it looks up by name import."""
    readers = [PACKAGE / "datasets" / f"{name}.py" for name in reader_names()]
    methods = [path.relative_to(root) for path in (root / PACKAGE / "methods").glob("*.py")]
    by_name = {
        "validate": readers + methods,
        "download": readers,
        "prepare": readers,
        "train": methods,
    }
    modules = imported_modules([Path(f"stages/{stage}.py"), *by_name.get(stage, [])], root)
    return modules | set(readers) if stage == "validate" else modules


def with_current_deps(dvc_yaml: str, root: Path) -> str:
    """Whole sub-packages and paths made from `${item}` are written by hand, and stay."""

    def is_by_hand(path: str) -> bool:
        return "${item" in path or (root / path / "__init__.py").exists()

    def rewrite(match: re.Match[str]) -> str:
        prefix, stage, lines = match.groups()
        kept = list(filter(is_by_hand, (line.removeprefix(prefix) for line in lines.splitlines())))
        modules = stage_modules(stage, root)
        files = modules | {_READS[module] for module in modules & _READS.keys()}
        paths = sorted(file.as_posix() for file in files if file.parent.as_posix() not in kept)
        return "".join(f"{prefix}{path}\n" for path in [f"stages/{stage}.py", *kept, *paths])

    return _CODE_DEPS.sub(rewrite, dvc_yaml)


def main() -> None:
    text = with_current_deps(Path("dvc.yaml").read_text("utf-8"), Path())
    for path in [Path("dvc.yaml"), *Path("stages").glob("*/dvc.yaml")]:
        path.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
