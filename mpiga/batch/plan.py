"""Which jobs a submission is made of, and what each waits for."""

import math
from typing import NamedTuple

from mpiga.batch.settings import Batch
from mpiga.errors import BadInput
from mpiga.settings.read import Settings
from mpiga.strategies.graph import Graph
from mpiga.strategies.rehearsal import rehearse

LARGEST_ARRAY = 1000  # Slurm's default limit
MOST_JOBS = 100_000


class Job(NamedTuple):
    kind: str  # mpi; or prepare, build, score, follow-up, join, collect and finish
    turn: int  # the round of jobs that it belongs to
    after: list[int]  # places in the plan
    first: int = 0  # the first share of the designs that it scores, or a join's number
    array_size: int = 1  # above 1, it is an array

    def name(self, token: str) -> str:
        """Its name in the queue, where a submission knows its jobs by the token at their end."""
        number = f"{self.turn}.{self.first}" if self.first else self.turn
        return f"{self.kind}-{number}-{token}"


class JobPlan(NamedTuple):
    jobs: list[Job]
    shares: int = 0  # of a generation's designs


def plan(batch: Batch, settings: Settings, done: int) -> JobPlan:
    """The jobs for what is left of a run that has `done` so many generations."""
    if not batch.designs_per_job:
        return JobPlan([Job("mpi", turn, [turn - 1] if turn else []) for turn in range(batch.jobs)])
    last = min(settings.stop.generations or math.inf, settings.graph.ends)
    if math.isinf(last):
        raise _use_ranks("all jobs are submitted in advance, so it needs stop.generations")
    shares = math.ceil(_largest_generation(settings.graph) / batch.designs_per_job)
    if (count := (int(last) - done) * (2 * shares + 2)) > MOST_JOBS:
        limit = f"the limit is {MOST_JOBS:,}"
        raise BadInput(f"batch.designs_per_job gives {count:,} jobs, but {limit}.")
    jobs = [Job("prepare", done, [])]

    def add(job: Job) -> int:
        jobs.append(job)
        return len(jobs) - 1

    # A job that is cancelled in advance counts as ended, so each waits for those before it as well.
    previous = [0]
    array_size = LARGEST_ARRAY if batch.arrays else 1
    most = batch.max_dependencies
    for turn in range(done, int(last)):
        build = add(Job("build", turn, previous))
        awaited = [previous[0], build]
        for first in range(0, shares, array_size):
            score = Job("score", turn, [build], first, min(array_size, shares - first))
            awaited.append(add(score))
            awaited.append(add(score._replace(kind="follow-up", after=[build, awaited[-1]])))
        while len(awaited) > most:
            awaited = [*awaited[most:], add(Job("join", turn, awaited[:most], len(jobs) - build))]
        previous = [add(Job("collect", turn, awaited)), awaited[-1]]
    add(Job("finish", int(last), previous))
    return JobPlan(jobs, shares)


def _largest_generation(graph: Graph) -> int:
    sizes = []
    for population in graph.populations:
        first, later = rehearse(population.search)
        if len(first) > 1 or len(later) > 1:
            reason = "it scores each generation in one round, and this search takes several"
            raise _use_ranks(reason)
        moved = sum(edge.count for edge in population.edges if edge.every)
        sizes.append(max(first[0].designs, later[0].designs + moved))
    beginnings = [population.begins for population in graph.populations]
    return max(sum(sizes[number] for number in graph.active(start)) for start in beginnings)


def _use_ranks(reason: str) -> BadInput:
    return BadInput(f"batch.designs_per_job cannot be used: {reason}. Set batch.ranks instead.")
