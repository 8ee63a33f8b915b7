"""Which jobs a submission is made of, and what each waits for."""

import math
from typing import NamedTuple

from mpiga.batch.settings import Batch
from mpiga.errors import BadInput
from mpiga.settings.read import Settings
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
        """A submission knows its jobs by the token at their end."""
        return f"{self.kind}-{self.turn}{f'.{self.first}' * bool(self.first)}-{token}"


class JobPlan(NamedTuple):
    jobs: list[Job]
    shares: int = 0  # of a generation's designs


def plan(batch: Batch, settings: Settings, done: int) -> JobPlan:
    """For what is left after so many generations."""
    if not batch.designs_per_job:
        return JobPlan([Job("mpi", turn, [turn - 1] if turn else []) for turn in range(batch.jobs)])
    last = min(settings.stop.generations or math.inf, settings.graph.ends)
    if math.isinf(last):
        raise _use_ranks("all jobs are submitted in advance, so it needs stop.generations")
    shares = math.ceil(_most_designs(settings) / batch.designs_per_job)
    if (count := (int(last) - done) * (2 * shares + 2)) > MOST_JOBS:
        raise BadInput(
            f"batch.designs_per_job gives {count:,} jobs, but the limit is {MOST_JOBS:,}."
        )
    jobs = [Job("prepare", done, [])]

    def add(job: Job) -> int:
        jobs.append(job)
        return len(jobs) - 1

    # A job that is cancelled in advance counts as ended, so each waits for those before it as well.
    before, step = [0], LARGEST_ARRAY if batch.arrays else 1
    for turn in range(done, int(last)):
        build = add(Job("build", turn, before))
        waiting = [before[0], build]
        for first in range(0, shares, step):
            score = Job("score", turn, [build], first, min(step, shares - first))
            waiting.append(add(score))
            waiting.append(add(score._replace(kind="follow-up", after=[build, waiting[-1]])))
        while len(waiting) > (most := batch.max_dependencies):
            waiting = [*waiting[most:], add(Job("join", turn, waiting[:most], len(jobs) - build))]
        before = [add(Job("collect", turn, waiting)), waiting[-1]]
    add(Job("finish", int(last), before))
    return JobPlan(jobs, shares)


def _most_designs(settings: Settings) -> int:
    """In any one generation."""
    graph, sizes = settings.graph, []
    for population in graph.populations:
        first, later = rehearse(population.search)
        if len(first) > 1 or len(later) > 1:
            raise _use_ranks(
                "it scores each generation in one round, and this search takes several"
            )
        moved = sum(edge.count for edge in population.edges if edge.every)
        sizes.append(max(first[0].designs, later[0].designs + moved))
    return max(
        sum(sizes[number] for number in graph.active(own.begins)) for own in graph.populations
    )


def _use_ranks(reason: str) -> BadInput:
    return BadInput(f"batch.designs_per_job cannot be used: {reason}. Set batch.ranks instead.")
