"""Find a module's source and that of the user's modules that it imports, running none of it."""

import ast
import enum
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from pathlib import Path

from mpiga.errors import BadInput, user_traceback

Modules = dict[str, tuple[Path, bytes]]  # the file and source of each, by its name

# These use no MPI, and open files only in ways that Python's audit hooks show.
_PLAIN = {*sys.stdlib_module_names, "numpy", "scipy", "pandas", "matplotlib", "mpiga"} - {"ctypes"}
_WAYS_OUT = {  # names by which Python reads files unseen
    *("subprocess", "system", "popen", "posix_spawn", "multiprocessing", "ProcessPoolExecutor"),
    *("fork", "ctypeslib", "read_hdf", "HDFStore", "read_parquet", "read_feather"),
}
_LIBRARIES = {  # these open only the files that they are asked to load or save
    *("h5py", "netCDF4", "xarray", "torch", "jax", "numba", "sklearn", "sympy", "mpi4py"),
    *("tqdm", "yaml"),
}


class Reach(enum.IntEnum):
    """What some Python may do beyond the sight of audit hooks. Each includes those before it."""

    PYTHON = enum.auto()  # nothing
    PROGRAMS = enum.auto()  # read files unseen, as through a program that it starts
    LIBRARIES = enum.auto()  # use MPI
    SOLVERS = enum.auto()  # pass a file that it has written to compiled code


@dataclass
class Contents:
    """What some Python is made of, as far as its text shows."""

    modules: Modules = field(default_factory=dict)
    packages: set[str] = field(default_factory=set)  # the others that it imports
    names: set[str] = field(default_factory=set)
    texts: set[str] = field(default_factory=set)

    @property
    def reach(self) -> Reach:
        if not self.packages <= _PLAIN | _LIBRARIES:
            return Reach.SOLVERS
        if not self.packages <= _PLAIN:
            return Reach.LIBRARIES
        return Reach.PROGRAMS if (self.names | self.packages) & _WAYS_OUT else Reach.PYTHON


def find_module(name: str, roots: list[str]) -> Path | None:
    """The file of a dotted module name, under one of `roots`."""
    origin = None
    for part in name.split("."):
        spec = PathFinder.find_spec(part, roots)
        if spec is None:
            return None
        origin, roots = spec.origin, list(spec.submodule_search_locations or ())
    return Path(origin) if origin else None


def collect(name: str, file: Path, root: Path) -> Contents:
    """The source of module `name`, and of all that it imports from under `root`."""
    installed = root.name in ("site-packages", "dist-packages") or root.is_relative_to(
        sys.base_prefix + "/lib"
    )
    found, compiled = Contents(), set()
    waiting = [(name, file)]
    while waiting:
        module, path = waiting.pop()
        if path.suffix == ".so":
            compiled.add(module)
        if module in found.modules or path.suffix == ".so":
            continue
        found.modules[module] = path, path.read_bytes()
        try:
            tree = ast.parse(found.modules[module][1], path)
        except SyntaxError as error:
            if module != name:
                continue  # it may never be imported
            raise BadInput(f"{path.name} is not valid Python:\n{user_traceback(error)}") from None
        _note_words(tree, found)
        package = module if path.name == "__init__.py" else module.rpartition(".")[0]
        for imported in {package, *_imports(tree, package)} - found.modules.keys() - {""}:
            found.packages.add(top := imported.partition(".")[0])
            others = top == "mpiga" or (installed and top != name.partition(".")[0])
            if not others and (its_file := find_module(imported, [str(root)])):
                waiting.append((imported, its_file))
    found.packages -= {"", *(module.partition(".")[0] for module in found.modules)}
    found.packages |= compiled
    return found


def _note_words(tree: ast.AST, found: Contents) -> None:
    docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if id(node) in docstrings and isinstance(node, ast.Constant):
            continue
        if isinstance(node, ast.Attribute):
            found.names.add(node.attr)
        elif isinstance(node, ast.alias):
            found.names.add(node.name)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            found.texts.add(node.value)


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
