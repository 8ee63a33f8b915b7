"""Read the `[genome]` table."""

from typing import Any

from mpiga import options
from mpiga.errors import BadInput
from mpiga.genomes.genome import Genome
from mpiga.genomes.kinds import KINDS, Genes
from mpiga.options import Options


def read_genome(table: Any) -> tuple[Genome, Options]:
    """The genome, and its table with every default filled in."""
    table = options.convert(table, dict[str, Any], "genome")
    if "genes" not in table:
        if "kind" not in table:
            raise BadInput(f"genome.kind is missing. Choose from: {', '.join(KINDS)}.")
        genes, resolved = _read_genes(table, "genome")
        if genes.length is None:
            raise BadInput("genome.length is missing.")
        return Genome({"x": genes}, named=False), resolved

    for key in table.keys() - {"genes"}:
        raise BadInput(f"genome.{key} cannot stand beside genome.genes. Set it on each gene.")
    parts, tables = {}, {}
    for name, method in options.convert(table["genes"], dict[str, Any], "genome.genes").items():
        parts[name], tables[name] = _read_genes(method, f"genome.genes.{name}")
    if not parts:
        raise BadInput("genome.genes is empty.")
    return Genome(parts, named=True), {"genes": tables}


def _read_genes(method: options.Method, where: str) -> tuple[Genes, Options]:
    kind, given = options.read_method(method, KINDS, where)
    try:
        return KINDS[kind](**given), {"kind": kind, **given}
    except BadInput as error:
        raise BadInput(f"{where}.{error}") from None
