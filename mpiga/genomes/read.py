"""Read the `[genome]` table."""

from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta

from mpiga import options
from mpiga.errors import BadInput
from mpiga.genomes.genes import Genes
from mpiga.genomes.genome import Genome
from mpiga.genomes.kinds import KINDS, MOST_GENES, Length
from mpiga.genomes.lists import ItemList
from mpiga.options import Options


@dataclass(kw_only=True)
class LengthTable:
    min: Annotated[int, Meta(ge=0)] = 1
    max: Length


def read_genome(table: Any) -> tuple[Genome, Options]:
    """The genome, and its table with every default filled in."""
    table = options.convert(table, dict[str, Any], "genome")
    if table.keys() == {"genes"}:
        genome, resolved = _read_named(table["genes"], "genome.genes")
        return genome, {"genes": resolved}
    if not table.keys() & {"kind", "genes"}:
        raise BadInput(f"genome.kind is missing. Choose from: {', '.join(KINDS)}.")
    genes, resolved = _read_genes(table, "genome")
    if genes.length is None and genes.kind not in ("list", "tree", "grammar"):
        raise BadInput("genome.length is missing.")
    return Genome({"x": genes}, named=False), resolved


def _read_named(tables: Any, where: str) -> tuple[Genome, Options]:
    parts, resolved = {}, {}
    for name, method in options.convert(tables, dict[str, Any], where).items():
        parts[name], resolved[name] = _read_genes(method, f"{where}.{name}")
    if not parts:
        raise BadInput(f"{where} is empty.")
    return Genome(parts, named=True), resolved


def _read_genes(method: options.Method, where: str) -> tuple[Genes, Options]:
    if isinstance(method, dict) and ("genes" in method or isinstance(method.get("length"), dict)):
        return _read_list(method, where)
    kind, arguments = options.read_method(method, KINDS, where)
    if kind == "grammar":  # or the order of keys would matter
        arguments["start"] = arguments["start"] or next(iter(arguments["rules"]))
    try:
        genes = KINDS[kind](**arguments)
    except BadInput as error:
        raise BadInput(f"{where}.{error}") from None
    stated = {key: value for key, value in arguments.items() if value is not None}
    return genes, {"kind": kind} | stated


def _read_list(table: Options, where: str) -> tuple[Genes, Options]:
    """Genes of one kind, or named `genes`, as the items of a list of varying length."""
    rest = {key: value for key, value in table.items() if key != "length"}
    if "genes" in rest and len(rest) > 1:
        key = min(rest.keys() - {"genes"})
        raise BadInput(f"{where}.{key} cannot stand beside {where}.genes. Set it on each gene.")
    length = table.get("length")
    if not isinstance(length, dict):
        example = "length = { min = 1, max = 9 }"
        raise BadInput(f"{where}.genes needs {example} or the like beside it.")
    length = options.read(options.declared(LengthTable), length, f"{where}.length")
    if length["min"] > length["max"]:
        raise BadInput(f"{where}.length.min is above its max.")
    if "genes" in rest:
        item, rest["genes"] = _read_named(rest["genes"], f"{where}.genes")
    elif rest.get("kind") in ("permutation", "grammar"):
        raise BadInput(f"{where}.length cannot vary for a {rest['kind']}.")
    else:
        genes, rest = _read_genes(rest, where)
        item = Genome({"x": genes}, named=False)
    if item.kinds & {"list", "permutation", "tree", "grammar"}:
        raise BadInput(f"{where} varies in length, so it can hold only numbers, bits and choices.")
    if (width := item.length * length["max"]) > MOST_GENES:
        raise BadInput(f"{where}.length gives {width:,} genes, but the limit is {MOST_GENES:,}.")
    return ItemList.of(item, length["min"], length["max"]), rest | {"length": length}
