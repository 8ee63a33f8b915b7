"""The fast messy GA (Goldberg, Deb, Kargupta and Harik 1993).

A design is a string that names only some genes. The rest come from a template, the best design of
the era before. The column `place` has each gene's place in the string, or -1, and slot 0 holds the
template itself. An era looks for building blocks of one order, and then puts them together.
"""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.random import Generator

from mpiga.errors import BadInput
from mpiga.genomes.genome import ALL, Genome
from mpiga.operators.breeding import FILTERED, RANDOM, SPLICED
from mpiga.operators.pareto import first_of_each
from mpiga.operators.ranking import best_row, ranks
from mpiga.operators.selection import tournament
from mpiga.options import Options
from mpiga.strategies.strategy import Hints, Rounds, Strategy, followed_by
from mpiga.streams import stream
from mpiga.table import Array, Table, take

RIVALS = 48  # tried for each tournament, until one has enough genes in common
DEVIATIONS = 2  # above what two random strings have in common
CUT = 0.5  # the chance that a string as long as the genome is cut


@dataclass(frozen=True, kw_only=True)
class Messy(Strategy):
    """An era draws long random strings, filters them down to its order, and splices those."""

    order: Annotated[int, Meta(ge=1, le=20)] = 3  # of the last era, which then repeats
    keep: Annotated[float, Meta(ge=0.1, le=0.95)] = 0.75  # of its genes, at each filtering

    def __post_init__(self) -> None:
        if not all(isinstance(part, Genome) for _, part in self.genome.segments):
            kinds = "bit, integer, real or choice"
            raise BadInput(f"algorithm.kind is messy, which needs {kinds} genes.")
        if self.population < 2:
            raise BadInput("algorithm.population must be at least 2 for messy.")

    @classmethod
    def defaults(cls, hints: Hints) -> Options:
        genes = hints.genome.length
        return {"population": min(max(100, 3 * genes), 10**8 // genes)}

    def step(self, population: Table, generation: int) -> Rounds[Table]:
        stage, length = self._stage(generation)
        if "place" not in population:  # it began in the middle of an era, with whole designs
            stage, length = RANDOM, length or self.order
        template = best_row(population) if stage == RANDOM else 0
        rng = stream(self.seed, generation, "messy")
        values, place, parents = self._strings(population, template, stage, length, rng)
        place[0] = -1
        parents[:, 0] = template
        genomes = np.where(place >= 0, values, population["genome"][template])
        if self.feasible:
            rejected = ~self.feasible(genomes)
            genomes[rejected] = population["genome"][template]
            place[rejected] = -1
        ids = population["id"][parents.T]
        ids[parents[0] == parents[1], 1] = -1
        operation = np.full(len(ids), stage, np.int16)
        scored = yield {"genome": genomes, "parents": ids, "operation": operation}
        survivors = self.repaired(scored | {"place": place}, generation)
        return survivors or population | {"place": place}

    def host(self, population: Table, guests: Table, rule: str, rng: Generator) -> Table:
        """Make the best migrant the template, if it is better. It is no building block."""
        both = followed_by(take(population, slice(1)), guests)
        template = take(both, np.array([best_row(both)]))
        strings = {name: population[name][1:] for name in template}
        return population | followed_by(template, strings)

    def _strings(
        self, population: Table, template: int, stage: int, length: int, rng: Generator
    ) -> tuple[Array, Array, Array]:
        """The values and places of the next strings, and the rows of their two parents."""
        count = self.population
        if stage == RANDOM:  # so long that each block of the era's order is in many of them
            # A gene with the template's own value would say nothing, so each gets another.
            draws = rng.random((count, self.genome.length))
            values = self.genome.another(population["genome"][template], draws, ALL)
            place = _filtered(np.zeros(values.shape, np.int32), length, rng)
            return values, place, np.full((2, count), template)
        if stage == FILTERED:  # each round doubles a block, to make up for what filtering breaks
            rows = _selected(population, math.ceil(-self.order * math.log2(self.keep)), rng)
            place = _filtered(population["place"][rows], length, rng)
            return population["genome"][rows], place, np.stack((rows, rows))
        # A building block is a string that beats the template. Each counts once, however common.
        rank, best = ranks(population), best_row(population)
        blocks = np.flatnonzero((rank < rank[0]) & first_of_each(population["id"]))
        if not len(blocks):
            blocks = _selected(population, 1, rng)
        parents = blocks[tournament(rank[blocks], 2 * count, rng)].reshape(2, -1)
        values, place = _spliced(take(population, parents[0]), take(population, parents[1]), rng)
        values[1] = population["genome"][best]
        place[1] = population["place"][best]
        parents[:, 1] = best
        return values, place, parents

    def _stage(self, generation: int) -> tuple[int, int]:
        """What a generation does, and how long its strings are if they are all alike."""
        genes, age = self.genome.length, generation - 1
        for order in range(1, self.order + 1):
            length = max(genes - order, min(order, genes))
            era = [(RANDOM, length)]
            while length > order:
                length = max(order, min(length - 1, math.ceil(length * self.keep)))
                era.append((FILTERED, length))
            era += [(SPLICED, 0)] * max(3, math.ceil(math.log2(genes / order)) - 2)
            if age < len(era) or order == self.order:
                break
            age -= len(era)
        return era[age % len(era)]


def _selected(population: Table, rounds: int, rng: Generator) -> Array:
    """The winners of tournaments in which only strings with many genes in common compete."""
    rank, named = ranks(population), population["place"] >= 0
    lengths, genes = named.sum(axis=1), named.shape[1]
    words = np.packbits(named, axis=1)
    words = np.pad(words, ((0, 0), (0, -words.shape[1] % 8))).view(np.uint64)
    rows = np.arange(len(rank))
    for _ in range(rounds):
        rivals = rows[rng.integers(len(rows), size=(RIVALS, len(rows)))]
        common = np.bitwise_count(words[rivals] & words[rows]).sum(axis=2)
        ours, theirs = lengths[rows], lengths[rivals]
        expected = ours * theirs / genes
        spread = np.sqrt(expected * (genes - ours) * (genes - theirs) / genes / max(1, genes - 1))
        threshold = np.minimum(expected + DEVIATIONS * spread, np.minimum(ours, theirs))
        alike = common >= threshold.clip(1)
        first_alike = np.take_along_axis(rivals, alike.argmax(axis=0)[None], 0)[0]
        rival = np.where(alike.any(axis=0), first_alike, rows)
        rows = np.where(rank[rival] < rank[rows], rival, rows)
    return rows


def _filtered(place: Array, length: int, rng: Generator) -> Array:
    """Keep so many of each string's genes, in a random order."""
    return _numbered(np.where(place >= 0, rng.random(place.shape, np.float32), np.inf), length)


def _spliced(first: Table, second: Table, rng: Generator) -> tuple[Array, Array]:
    """The head of one string and the tail of another. Of a gene named twice, the first counts."""
    head, tail = first["place"], second["place"]
    count, genes = head.shape
    # Each gap between genes is as likely a cut, so short strings are mostly joined whole.
    ends, starts = (rng.random((count, 1)) * genes / CUT for _ in range(2))
    in_head = (head >= 0) & (head < ends + 1)
    in_tail = tail >= np.where(starts < tail.max(axis=1, keepdims=True), starts, 0)
    order = np.where(in_head, head, np.where(in_tail, genes + tail, np.inf))
    return np.where(in_head, first["genome"], second["genome"]), _numbered(order, genes)


def _numbered(order: Array, longest: int) -> Array:
    """Each gene's place, by rising `order`. One that is infinite or too late is left out."""
    place = np.empty(order.shape, np.int32)
    np.put_along_axis(place, order.argsort(axis=1), np.arange(order.shape[1])[None], 1)
    return np.where((place < longest) & np.isfinite(order), place, -1)
