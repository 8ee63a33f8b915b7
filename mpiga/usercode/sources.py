"""Find a module's source and that of the user's modules that it imports, running none of it."""

import ast
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path

from mpiga.errors import BadInput, user_traceback

Sources = dict[str, tuple[Path, bytes]]  # by module name


def find_module(name: str, roots: list[str]) -> Path | None:
    """The file of a dotted module name, under one of `roots`."""
    origin = None
    for part in name.split("."):
        spec = PathFinder.find_spec(part, roots)
        if spec is None:
            return None
        origin, roots = spec.origin, list(spec.submodule_search_locations or ())
    return Path(origin) if origin else None


def collect(name: str, file: Path, root: Path) -> Sources:
    """The source of module `name`, and of all that it imports from under `root`."""
    installed = root.name in ("site-packages", "dist-packages") or root.is_relative_to(
        sys.base_prefix + "/lib"
    )
    sources: Sources = {}
    waiting = [(name, file)]
    while waiting:
        module, path = waiting.pop()
        if module in sources or path.suffix != ".py":
            continue
        sources[module] = path, path.read_bytes()
        try:
            tree = ast.parse(sources[module][1], path)
        except SyntaxError as error:
            if module != name:
                continue  # it may never be imported
            raise BadInput(f"{path.name} is not valid Python:\n{user_traceback(error)}") from None
        package = module if path.name == "__init__.py" else module.rpartition(".")[0]
        for imported in {package, *_imports(tree, package)} - sources.keys():
            top = imported.partition(".")[0]
            foreign = top == "mpiga" or (installed and top != name.partition(".")[0])
            if top and not foreign and (found := find_module(imported, [str(root)])):
                waiting.append((imported, found))
    return sources


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    """Every name that may be a module which the code imports."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            module = ".".join(filter(None, (above, node.module)))
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)
