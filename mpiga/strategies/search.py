"""One population's search, and how the designs that it asks for become keys and scores."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from mpiga.fitness.calls import Task
from mpiga.fitness.goal import Goal
from mpiga.fitness.sampling import Sampling
from mpiga.genomes.genome import Genome
from mpiga.strategies import contests, noise
from mpiga.strategies.strategy import Strategy
from mpiga.streams import stream
from mpiga.table import Array, Table, row_bytes, size, take


class Request(NamedTuple):
    search: "Search"  # that of any population with this fitness
    keys: list[bytes]
    designs: Table  # genome (packed), parents, operation, and any sample, generation or opponent


Answer = tuple[Array, Array]  # each row's id, and its needed results: NaN for a failure
Scoring = Generator[Request, Answer, Table]


@dataclass(frozen=True)
class Search:
    strategy: Strategy
    genome: Genome
    goal: Goal
    sampling: Sampling
    start: Array  # the genomes that the user gave for the first generation
    fitness: int  # its place among the run's; populations with the same one share their scores

    def keys(self, designs: Table) -> list[bytes]:
        """A 128-bit hash of the fitness, each design, whose genome is packed, and its context."""
        columns = [self.genome.canonical(designs["genome"])]
        if self.sampling.opponents:
            columns.append(self.genome.canonical(designs["opponent"]))
        if self.sampling.dynamic:
            columns.append(designs["generation"][:, None])
        whole = (
            np.hstack([column.view(np.uint8) for column in columns]) if columns[1:] else columns[0]
        )
        digest = partial(xxh3_128_digest, seed=self.fitness) if self.fitness else xxh3_128_digest
        return list(map(digest, row_bytes(whole)))

    def task(self, keys: Array, designs: Table) -> Task:
        told = {"generation": self.sampling.dynamic, "opponent": self.sampling.opponents}
        context = {name: designs[name] for name in told if told[name]}
        return Task(self.fitness, keys, designs["genome"], context)

    def score(self, designs: Table, generation: int, number: int, tally: noise.Tally) -> Scoring:
        """Judge the designs that the strategy asks for in a generation's round of that number."""
        designs = designs | {"genome": self.genome.pack(designs["genome"])}
        if self.sampling.dynamic:
            designs["generation"] = np.full(size(designs), generation, np.int32)
        if self.sampling.noisy:
            return (yield from self._sample(designs, tally))
        if opponents := self.sampling.opponents:
            rng = stream(self.strategy.seed, generation, number, "games")
            return (
                yield from self._play(designs, contests.pairings(size(designs), opponents, rng))
            )
        ids, values = yield Request(self, self.keys(designs), designs)
        return {"id": ids} | self.goal.judge(values)

    def _sample(self, designs: Table, tally: noise.Tally) -> Scoring:
        goal, keys = self.goal, self.keys(designs)
        latest: dict[bytes, int] = {}
        for planner in (noise.plan_samples, noise.plan_confirmation):
            if plan := planner(keys, tally, goal):
                rows, samples = np.array(plan).T
                ids, values = yield Request(
                    self,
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

    def _play(self, designs: Table, against: Array) -> Scoring:
        """Each game is an evaluation. A design goes by the id of its earliest."""
        games = take(designs, np.arange(size(designs)).repeat(against.shape[1]))
        games["opponent"] = designs["genome"][against.ravel()]
        ids, values = yield Request(self, self.keys(games), games)
        means = contests.mean_results(values.reshape(*against.shape, -1))
        first = ids.reshape(against.shape).min(axis=1)
        return self.goal.judge(means) | {"id": first, "means": means}
