"""One generation of any strategy, as rounds of ask and tell that can be forked and run ahead."""

import itertools
from collections import ChainMap
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from mpiga.fitness.goal import Goal
from mpiga.genomes.genome import Genome
from mpiga.strategies import noise
from mpiga.strategies.strategy import Strategy
from mpiga.table import Array, Table, row_bytes, take


@dataclass(frozen=True)
class Search:
    strategy: Strategy
    genome: Genome
    goal: Goal
    noisy: bool
    start: Array  # the genomes that the user gave for the first generation


class Request(NamedTuple):
    keys: list[bytes]  # a 128-bit hash of each design and its sample number
    designs: Table  # genome (packed), parents, operation, and sample if noisy


def keys_of(packed: Array) -> list[bytes]:
    return list(map(xxh3_128_digest, row_bytes(packed)))


class Step:
    """Generation number `generation`, bred from `parents`.

    `asked` holds designs that an earlier job bred for it. They replace the ones bred here, which
    can differ in the last digit on another CPU, so that their finished calls are found again.
    """

    def __init__(
        self,
        search: Search,
        generation: int,
        parents: Table,
        tally: noise.Tally,
        asked: Sequence[Table] = (),
    ) -> None:
        self.search, self.generation, self.parents = search, generation, parents
        self.asked = list(asked)
        self.survivors: Table = {}
        self._tally = ChainMap({}, tally)
        self._told: list[tuple[Array, Array]] = []
        self._rounds = self._run()
        self._request: Request | None = next(self._rounds, None)

    def ask(self) -> Request | None:
        """What to score next, or None once `survivors` is known."""
        return self._request

    def tell(self, ids: Array, values: Array) -> None:
        """Answer the request with each row's id and needed results, NaN for a failure."""
        self._told.append((ids, values))
        try:
            self._request = self._rounds.send((ids, values))
        except StopIteration:
            self._request = None

    def fork(self) -> "Step":
        """A copy at the same round. Nothing that it is told touches this one."""
        samples = ChainMap({}, self._tally.maps[1])
        copy = Step(self.search, self.generation, self.parents, samples, self.asked)
        for answer in self._told:
            copy.tell(*answer)
        return copy

    def commit(self) -> None:
        """Once it is complete, add its samples to the tally that it was given."""
        own, tally = self._tally.maps
        tally.update(own)

    def following(self) -> "Step":
        """The next generation, once this one is complete."""
        self.commit()
        return Step(self.search, self.generation + 1, self.survivors, self._tally.maps[1])

    def _run(self) -> Generator[Request, tuple[Array, Array], None]:
        strategy = self.search.strategy
        if self.generation:
            asking = strategy.step(self.parents, self.generation)
        else:
            asking = strategy.start(self.search.start)
        try:
            designs = next(asking)
            for number in itertools.count():
                if number == len(self.asked):
                    self.asked.append(designs)
                designs = self.asked[number]
                scores = yield from self._score(designs)
                designs = asking.send({"genome": designs["genome"]} | scores)
        except StopIteration as end:
            self.survivors = end.value

    def _score(self, designs: Table) -> Generator[Request, tuple[Array, Array], Table]:
        goal, tally = self.search.goal, self._tally
        designs = designs | {"genome": self.search.genome.pack(designs["genome"])}
        keys = keys_of(designs["genome"])
        if not self.search.noisy:
            ids, values = yield Request(keys, designs)
            return {"id": ids} | goal.judge(values)

        latest: dict[bytes, int] = {}
        for planner in (noise.plan_samples, noise.plan_confirmation):
            if plan := planner(keys, tally, goal):
                rows, samples = np.array(plan).T
                ids, values = yield Request(
                    [noise.sample_key(keys[row], sample) for row, sample in plan],
                    take(designs, rows) | {"sample": samples},
                )
                sampled = [keys[row] for row in rows]
                noise.add_samples(sampled, values, tally)
                latest.update(zip(sampled, ids, strict=True))
        return {
            "id": np.array([latest[key] for key in keys]),
            "samples": np.array([tally[key].scored for key in keys]),
        } | goal.judge(noise.means(keys, tally, goal))
