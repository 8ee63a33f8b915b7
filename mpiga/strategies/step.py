"""One generation of any strategy, as rounds of ask and tell that can be forked and run ahead."""

import itertools
from collections import ChainMap
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from mpiga.fitness.calls import Job
from mpiga.fitness.goal import Goal
from mpiga.fitness.sampling import Sampling
from mpiga.genomes.genome import Genome
from mpiga.strategies import contests, noise
from mpiga.strategies.strategy import Strategy
from mpiga.streams import stream
from mpiga.table import Array, Table, row_bytes, size, take


@dataclass(frozen=True)
class Search:
    strategy: Strategy
    genome: Genome
    goal: Goal
    sampling: Sampling
    start: Array  # the genomes that the user gave for the first generation

    def keys(self, designs: Table) -> list[bytes]:
        """A 128-bit hash of each design, whose genome is packed, and of its context."""
        columns = [self.genome.canonical(designs["genome"])]
        if self.sampling.opponents:
            columns.append(self.genome.canonical(designs["opponent"]))
        if self.sampling.dynamic:
            columns.append(designs["generation"][:, None])
        whole = (
            np.hstack([column.view(np.uint8) for column in columns]) if columns[1:] else columns[0]
        )
        return list(map(xxh3_128_digest, row_bytes(whole)))

    def job(self, keys: Array, designs: Table) -> Job:
        told = {"generation": self.sampling.dynamic, "opponent": self.sampling.opponents}
        return Job(keys, designs["genome"], {name: designs[name] for name in told if told[name]})


class Request(NamedTuple):
    keys: list[bytes]
    designs: Table  # genome (packed), parents, operation, and any sample, generation or opponent


Scoring = Generator[Request, tuple[Array, Array], Table]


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
            asking = strategy.advance(self.parents, self.generation)
        else:
            asking = strategy.start(self.search.start)
        try:
            designs = next(asking)
            for number in itertools.count():
                if number == len(self.asked):
                    self.asked.append(
                        {name: designs[name] for name in ("genome", "parents", "operation")}
                    )
                designs = self.asked[number]
                scores = yield from self._score(designs)
                designs = asking.send({"genome": designs["genome"]} | scores)
        except StopIteration as end:
            self.survivors = end.value

    def _score(self, designs: Table) -> Scoring:
        search = self.search
        designs = designs | {"genome": search.genome.pack(designs["genome"])}
        if search.sampling.dynamic:
            designs["generation"] = np.full(size(designs), self.generation, np.int32)
        if search.sampling.noisy:
            return (yield from self._sample(designs))
        if search.sampling.opponents:
            return (yield from self._play(designs, search.sampling.opponents))
        ids, values = yield Request(search.keys(designs), designs)
        return {"id": ids} | search.goal.judge(values)

    def _sample(self, designs: Table) -> Scoring:
        goal, tally, keys = self.search.goal, self._tally, self.search.keys(designs)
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
        means = noise.means(keys, tally, goal)
        return goal.judge(means) | {
            "id": np.array([latest[key] for key in keys]),
            "samples": np.array([tally[key].scored for key in keys]),
            "means": means,
        }

    def _play(self, designs: Table, opponents: int | str) -> Scoring:
        """Each game is an evaluation. A design goes by the id of its earliest."""
        rng = stream(self.search.strategy.breeder.seed, self.generation, len(self._told), "games")
        against = contests.pairings(size(designs), opponents, rng)
        games = take(designs, np.arange(size(designs)).repeat(against.shape[1]))
        games["opponent"] = designs["genome"][against.ravel()]
        ids, values = yield Request(self.search.keys(games), games)
        means = contests.mean_results(values.reshape(*against.shape, -1))
        return self.search.goal.judge(means) | {
            "id": ids.reshape(against.shape).min(axis=1),
            "means": means,
        }
