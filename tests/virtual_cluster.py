"""The real driver, scheduler and look-ahead on ranks whose time is simulated.

Calls are made at once in this process. A script says how long each is to last, and what goes wrong.
"""

import heapq
import math
import pickle
from typing import NamedTuple

import mpiga
from mpiga.drivers.one_run import drive
from mpiga.drivers.opening import Flags, locked_if_unfinished
from mpiga.drivers.progress import Progress
from mpiga.execution.report import report
from mpiga.execution.scheduler import Scheduler, TimeLimit
from mpiga.fitness.calls import UNFINISHED, Failure
from mpiga.settings.file import read_run_file
from mpiga.usercode.code import loaded_afresh

MESSAGE = 2e-5  # seconds of rank 0's time to send or receive one, beside pickling
TO_CANCEL = 0.01  # seconds


class Call(NamedTuple):
    """What a script says of a call."""

    seconds: float
    failure: Failure | None = None  # in place of what the fitness gives
    cpu_share: float = 0.0


class VirtualRanks:
    """A pool of ranks. `script` gets each call's one-design task, and gives a `Call`.

    After `reports` reports, it raises `ending` in the driver. The clock goes on by rank 0's
    `cpu_time` too, which by default stands still.
    """

    in_rank, restart = False, 0.005

    def __init__(
        self, ranks, script, reports=math.inf, ending=None, crowding=1.0, cpu_time=lambda: 0.0
    ):
        self.ranks, self.crowding = list(range(ranks)), crowding
        self.waited = 0.0
        self.delivered = []  # the key and the outcome of each call that rank 0 was told of
        self._script, self._reports_left, self._ending = script, reports, ending
        self._cpu_time = cpu_time
        self._ends = []  # a heap of times and ranks
        self._calls = {}  # by rank: the task, and its outcomes
        self._ready = [0.0] * ranks
        self._set_clock(1.0)

    def load(self, fitnesses):
        self._fitnesses = fitnesses
        for fitness in fitnesses:
            fitness.load()

    def now(self):
        return self._cpu_time() + self._offset

    def _set_clock(self, now):
        """So that what the other ranks would have done costs rank 0 nothing."""
        self._offset = now - self._cpu_time()

    def send(self, rank, task):
        assert rank not in self._calls
        pickle.dumps(task)
        now = self.now() + MESSAGE
        start, outcomes = max(now, self._ready[rank]), []
        for row in range(len(task.keys)):
            design = task.part(slice(row, row + 1))
            seconds, failure, cpu_share = self._script(design)
            outcome = next(self._fitnesses[task.fitness].outcomes(design))
            outcome = outcome._replace(start=start, end=start + seconds, cpu=cpu_share * seconds)
            outcomes.append(outcome._replace(results={}, failure=failure) if failure else outcome)
            start += seconds
        self._begin(rank, task, outcomes)
        self._set_clock(now)

    def _begin(self, rank, task, outcomes):
        self._calls[rank] = task, outcomes
        heapq.heappush(self._ends, (outcomes[-1].end, rank))

    def cancel(self, rank):
        task, outcomes = self._calls[rank]
        end = max(self.now(), outcomes[0].start) + TO_CANCEL
        finished = [outcome for outcome in outcomes if outcome.end <= end]
        if len(finished) < len(outcomes):
            stopped = outcomes[len(finished)]._replace(end=end, results={}, failure=UNFINISHED)
            self._begin(rank, task, [*finished, stopped])
            self._ready[rank] = end + self.restart

    def poll(self, wait, promptness):
        if self._reports_left <= 0:
            raise self._ending
        began = self.now()
        now = max(began, min(began + wait, self._ends[0][0] if self._ends else math.inf))
        self.waited += now - began
        messages = []
        while self._ends and self._ends[0][0] <= now:
            end, rank = heapq.heappop(self._ends)
            if rank in self._calls and self._calls[rank][1][-1].end == end:
                task, outcomes = self._calls.pop(rank)
                goal = self._fitnesses[task.fitness].goal
                messages.append(pickle.dumps(report(rank, outcomes, goal)))
                self.delivered += zip(map(bytes, task.keys), outcomes, strict=False)
        self._reports_left -= len(messages)
        self._set_clock(now + MESSAGE * len(messages))
        return [pickle.loads(message) for message in messages]

    def stopping(self):
        return False


def run_on(ranks, settings, time_limit=None):
    """As `mpiga.run`, on these virtual ranks."""
    run_file = read_run_file(settings)
    with loaded_afresh(), locked_if_unfinished(run_file, Flags()) as (opening, lock):
        if lock:
            ranks.load(opening.settings.fitnesses)
            limit = TimeLimit(ranks.now(), time_limit)
            drive(opening, lock, Scheduler(ranks, opening.settings.fitnesses, limit), Progress())
    return mpiga.load(run_file.output)
