"""Find a module's source and that of the user's modules that it imports, running none of it."""

import ast
import enum
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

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


class Contents(NamedTuple):
    """What some Python is made of, as far as its text shows."""

    modules: Modules
    packages: set[str]  # the others that it imports
    names: set[str]  # of the attributes that it uses, and of what it imports
    texts: set[str]  # its strings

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
        origin = spec.origin
        roots = list(spec.submodule_search_locations or ())
    return Path(origin) if origin else None


def collect(name: str, file: Path, root: Path) -> Contents:
    """The source of module `name`, and of all that it imports from under `root`."""
    in_python = root.is_relative_to(f"{sys.base_prefix}/lib")
    installed = in_python or root.name in ("site-packages", "dist-packages")
    modules: Modules = {}
    packages, compiled, names, texts = set[str](), set[str](), set[str](), set[str]()
    waiting = [(name, file)]
    while waiting:
        module, path = waiting.pop()
        if path.suffix == ".so":
            compiled.add(module)
        if module in modules or module in compiled:
            continue
        modules[module] = path, path.read_bytes()
        try:
            nodes = list(ast.walk(ast.parse(modules[module][1], path)))
        except SyntaxError as error:
            if module != name:
                continue  # it may never be imported
            raise BadInput(f"{path.name} is not valid Python:\n{user_traceback(error)}") from None
        names.update(node.attr for node in nodes if isinstance(node, ast.Attribute))
        names.update(node.name for node in nodes if isinstance(node, ast.alias))
        texts.update(_strings(nodes))
        package = module if path.name == "__init__.py" else module.rpartition(".")[0]
        for imported in {package, *_imports(nodes, package)} - modules.keys() - {""}:
            top = imported.partition(".")[0]
            packages.add(top)
            is_library = top == "mpiga" or (installed and top != name.partition(".")[0])
            if not is_library and (imported_file := find_module(imported, [str(root)])):
                waiting.append((imported, imported_file))
    packages -= {"", *(module.partition(".")[0] for module in modules)}
    return Contents(modules, packages | compiled, names, texts)


def _strings(nodes: list[ast.AST]) -> Iterator[str]:
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in set(nodes) - docstrings:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def _imports(nodes: list[ast.AST], package: str) -> Iterator[str]:
    """Every name that may be a module which the code imports."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            module = ".".join(filter(None, (above, node.module)))
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)
