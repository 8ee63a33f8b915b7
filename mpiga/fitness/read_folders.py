"""Read the keys of `[fitness]` that describe each call's folder."""

import os
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mpiga import options
from mpiga.errors import BadInput
from mpiga.fitness.call_folders import CallFolders
from mpiga.genomes.genome import Genome
from mpiga.options import ChangesScores, Free
from mpiga.usercode.library import Library

if TYPE_CHECKING:
    from mpiga.fitness.templates import Template

KEPT, SCRATCH = "calls", "scratch"  # in the run's folder


@dataclass(kw_only=True)
class FolderTable:
    templates: ChangesScores[dict[str, str] | None] = None
    link: ChangesScores[str | list[str] | None] = None
    copy: ChangesScores[str | list[str] | None] = None
    keep: Free[str] = "best"
    scratch: Free[str | None] = None


def read_folders(
    table: FolderTable, genome: Genome, names: dict[str, Any], files: Path, library: Library
) -> CallFolders:
    """Plan calls' folders inside the run's `files`. Templates know the genes, and `names`."""
    links = _inputs(table.link, "fitness.link", files, library)
    copies = _inputs(table.copy, "fitness.copy", files, library)
    for target in links:
        for other in (links | copies).keys() - {target} | copies.keys() & {target}:
            if Path(other).is_relative_to(target) or Path(target).is_relative_to(other):
                raise BadInput(f"fitness.link names {target}, which overlaps {other}.")
    templates = {}
    for target, name in (table.templates or {}).items():
        check_inside(target, f"fitness.templates.{target}", links)
        templates[os.path.normpath(target)] = template = _template(target, name, names, library)
        template.check([*genome.parts, *names])
    keep = options.choose(table.keep, ("best", "all", "none"), "fitness.keep")
    scratch = f"{table.scratch}/mpiga-" if table.scratch else f"{files / SCRATCH}/"
    scratch += secrets.token_hex(4)  # a dead job's programs may still be writing
    return CallFolders(templates, links, copies, keep, names, scratch, files, files / KEPT)


def _template(target: str, name: str, names: dict[str, Any], library: Library) -> Template:
    from mpiga.fitness.templates import Template  # Jinja is slow to import

    source = library.read(name, "fitness.templates")
    library.mentions.in_deck(os.fsdecode(source), names)
    return Template(source, name, target)


def _inputs(names: Any, where: str, files: Path, library: Library) -> dict[str, Path]:
    """Each input by its place in a call's folder: the same path, or for an outside one its name."""
    inputs: dict[str, Path] = {}
    for name in options.listed(names):
        path = library.path(name, where)
        if files.is_relative_to(path):
            raise BadInput(f"{where} names {name}, which holds the run itself. Name what is in it.")
        beside = path.is_relative_to(library.folder)
        target = str(path.relative_to(library.folder)) if beside else path.name
        if inputs.setdefault(target, path) != path:
            raise BadInput(f"{where} names two inputs that are both called {target}.")
        library.declare(path, shared=where == "fitness.link")
    return inputs


def check_inside(target: str, where: str, links: dict[str, Path]) -> None:
    """Refuse a file to write that is not in the call's own folder, as calls run side by side."""
    path = Path(os.path.normpath(target))
    if path.is_absolute() or path.parts[:1] in ((), ("..",)):
        raise BadInput(f"{where} is {target!r}, but must be a file inside the call's folder.")
    for link in links:
        if path.is_relative_to(link):
            raise BadInput(f"{where} lies in {link}, which all calls share. Use copy, not link.")
