"""Put into words how a run on ranks is going."""

from mpiga.drivers.progress import Progress, Snapshot
from mpiga.engine.run import Run
from mpiga.engine.stopping import share_done
from mpiga.execution.assignment import Purpose
from mpiga.execution.scheduler import Scheduler
from mpiga.execution.scorer import Scorer
from mpiga.fitness.answers import not_saved
from mpiga.store.state import SlowCall

SLOW = 10  # times the median, from which a call is named


class Reporter:
    """Feeds the bar or the log: with how the run stands, its slow calls, and other news."""

    def __init__(self, run: Run, scorer: Scorer, scheduler: Scheduler, progress: Progress) -> None:
        self._run, self._scorer, self._scheduler = run, scorer, scheduler
        self._progress = progress
        self._named_calls: set[int] = set()
        self._said: set[str] = set()

    def report(self) -> None:
        self._name_slow_calls()
        self.say_news()
        self._progress.update(self._snapshot)

    def say_news(self) -> None:
        news = list(self._scorer.vetting.findings)
        if self._scorer.unsaved:
            news.append(f"Not saved: {not_saved(self._scorer.unsaved)}.")
        for line in news:
            if line not in self._said:
                self._said.add(line)
                self._progress.say(line)

    def _name_slow_calls(self) -> None:
        now = self._scheduler.now()
        for rank, (assignment, number, sent, _) in self._scorer.running():
            median = self._scheduler.paces[assignment.task.fitness].median
            if not median or now - sent < max(1, SLOW * median * assignment.size):
                continue
            if assignment.purpose is not Purpose.GUESS and number not in self._named_calls:
                self._named_calls.add(number)
                call = SlowCall(rank, assignment.task.keys[0].tobytes().hex(), median, sent)
                self._run.usage.add_slow_call(call)
                self._progress.say(call.in_words(now - sent))

    def _snapshot(self) -> Snapshot:
        run, (graph, stop) = self._run, (self._run.settings.graph, self._run.settings.stop)
        asked = run.round.size if run.round else 0
        settled = max(0, asked - self._scorer.missing) if self._scorer.missing else 0
        generations = run.generation + settled / max(1, asked)
        return Snapshot(
            generations=run.generation,
            limit=stop.generations,
            standing=run.statistics().in_words(),
            calls=run.ledger.calls,
            failures=run.count_failures(),
            busy=len(self._scheduler.running),
            ranks=self._scheduler.capacity,
            done=share_done(
                stop, graph, generations, run.ledger.evaluations + settled, run.elapsed()
            ),
        )
