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
    """The designs of one fitness that a round asks to have scored."""

    search: Search  # that of any population with this fitness
    keys: list[bytes]
    designs: Table  # genome (packed), parents, operation, and any sample, generation or opponent


Answer = tuple[Array, Array]  # each row's id, and its needed results: NaN for a failure


@dataclass(frozen=True)
class Search:
    """A population's strategy, and the fitness that judges its designs."""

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
        rows = columns[0]
        if len(columns) > 1:
            rows = np.hstack([column.view(np.uint8) for column in columns])
        digest = partial(xxh3_128_digest, seed=self.fitness) if self.fitness else xxh3_128_digest
        return list(map(digest, row_bytes(rows)))

    def task(self, keys: Array, designs: Table) -> Task:
        """These designs as they are sent to a rank, with what the fitness is told of them."""
        is_told = {"generation": self.sampling.dynamic, "opponent": self.sampling.opponents}
        context = {name: designs[name] for name in is_told if is_told[name]}
        return Task(self.fitness, keys, designs["genome"], context)

    def score(
        self, designs: Table, generation: int, round_number: int, tally: noise.Tally
    ) -> Generator[Request, Answer, Table]:
        """Request the results of a round's designs, and return their ids and scores."""
        designs = designs | {"genome": self.genome.pack(designs["genome"])}
        if self.sampling.dynamic:
            designs["generation"] = np.full(size(designs), generation, np.int32)
        if self.sampling.noisy:
            return (yield from self._sample(designs, tally))
        if self.sampling.opponents:
            rng = stream(self.strategy.seed, generation, round_number, "games")
            opponents = contests.pairings(size(designs), self.sampling.opponents, rng)
            return (yield from self._play(designs, opponents))
        ids, values = yield Request(self, self.keys(designs), designs)
        return {"id": ids} | self.goal.judge(values)

    def _sample(self, designs: Table, tally: noise.Tally) -> Generator[Request, Answer, Table]:
        """Judge noisy designs by the mean of their samples. Each goes by the id of its latest."""
        goal, keys = self.goal, self.keys(designs)
        latest_id: dict[bytes, int] = {}
        for planner in (noise.plan_samples, noise.plan_confirmation):
            if plan := planner(keys, tally, goal):
                rows, samples = np.array(plan).T
                sample_keys = [noise.sample_key(keys[row], sample) for row, sample in plan]
                repeats = take(designs, rows) | {"sample": samples}
                ids, values = yield Request(self, sample_keys, repeats)
                sampled = [keys[row] for row in rows]
                noise.add_samples(sampled, values, tally)
                latest_id.update(zip(sampled, ids, strict=True))
        means = noise.means(keys, tally, goal)
        return goal.judge(means) | {
            "id": np.array([latest_id[key] for key in keys]),
            "samples": np.array([tally[key].scored for key in keys]),
            "means": means,
        }

    def _play(self, designs: Table, opponents: Array) -> Generator[Request, Answer, Table]:
        """Judge designs by the mean of their games. Each goes by the id of its earliest."""
        games = take(designs, np.arange(size(designs)).repeat(opponents.shape[1]))
        games["opponent"] = designs["genome"][opponents.ravel()]
        ids, values = yield Request(self, self.keys(games), games)
        means = contests.mean_results(values.reshape(*opponents.shape, -1))
        earliest = ids.reshape(opponents.shape).min(axis=1)
        return self.goal.judge(means) | {"id": earliest, "means": means}
