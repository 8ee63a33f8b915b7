"""A run: it asks for designs, is told their calls, and alone decides what comes of them."""

from collections.abc import Callable

from mpiga.engine import stopping
from mpiga.engine.calls import CallLog
from mpiga.engine.ledger import Ledger, LedgerView
from mpiga.engine.record import Record
from mpiga.engine.resuming import resume
from mpiga.engine.round import NewDesigns, Round, ScoredDesign, Wanted
from mpiga.engine.saving import make_head
from mpiga.engine.statistics import Statistics
from mpiga.engine.usage import Usage
from mpiga.fitness.calls import Failure
from mpiga.settings.read import Settings
from mpiga.store.checkpoint import Checkpoint, Head
from mpiga.store.journal import notes_record
from mpiga.store.saved import Saved
from mpiga.strategies.step import SearchState, Step
from mpiga.table import Array, Table


class Observer:
    """Follows a run without changing its result. It may raise to stop the job."""

    def round_opened(self, round: Round) -> None:
        """The search has asked for more designs, which may all be known already."""

    def generation_closed(self) -> None:
        """The designs and failures so far have become part of the result."""

    def saved(self) -> None:
        """A checkpoint has been written."""


class Run:
    """Takes the search from one round of designs to the next, until a limit is met.

    A driver calls `ask`, and then `tell` and `give_up` in any order, until `ask` gives nothing.
    The result is the same whatever else it tells, and wherever it stops and resumes.
    """

    def __init__(
        self,
        settings: Settings,
        checkpoint: Checkpoint,
        saved: Saved | None,
        elapsed: Callable[[], float],
    ) -> None:
        self.settings = settings
        self.elapsed = elapsed  # gives the seconds that all of its jobs have taken
        self.ended_by: str | None = None
        self.round: Round | None = None
        self._checkpoint = checkpoint
        self._ledger = Ledger([search.goal for search in settings.graph.searches])
        self._calls = CallLog(self._ledger, checkpoint, saved.state.usage if saved else None)
        self._record = Record(settings, self._ledger, checkpoint, saved)
        self._search = SearchState(settings.graph)
        if saved:
            self._search = resume(
                saved, settings.graph, checkpoint, self._calls, self._ledger, self._record
            )
        evaluations = [line["evaluations"] for line in self.statistics().history.lines]
        self._limits = stopping.Limits(settings.stop, settings.graph, evaluations)
        self._observers: list[Observer] = []

    def ask(self, patiently: bool = False) -> list[Wanted]:
        """Run the search as far as the results go, and give the designs that it then waits for.

        `stop.time` cuts a generation short, unless the run is to wait for it `patiently`.
        """
        while not self.ended_by:
            if not self.round:
                self._open_generation()
            elif not (wanted := self.round.wanted()):
                self._close_round(self.round)
            elif not patiently and self.is_out_of_time():
                self._adopt([new.scored(self._ledger) for new in self.round.new])
                self.ended_by = "time"
            else:
                if not self._checkpoint.has_journal:
                    self.save()
                return wanted
        return []

    def tell(self, calls: Table, entries: Array | None = None) -> None:
        """Save calls that have ended, of any designs. `entries` spares looking up their keys."""
        self._calls.add(calls, entries)

    def give_up(self, key: bytes, failure: Failure, for_good: bool = False) -> None:
        """Let a wanted design count as failed.

        Unless that is `for_good`, a job that resumes before its generation is saved asks again.
        """
        self._calls.give_up(key, failure, for_good)

    def observe(self, observer: Observer) -> None:
        self._observers.append(observer)

    def _open_generation(self) -> None:
        # A generation that `time` has cut is taken up again, for what it had scored.
        elapsed = 0 if self._search.asked else self.elapsed()
        if reason := self._limits.met(self.statistics, elapsed):
            self._end(reason)
        else:
            self._open_round(self._search.step())

    def _open_round(self, step: Step) -> None:
        self.round = Round(step, self._ledger, self.settings.stop.evaluations)
        self._record.note_scores(self.round.new)
        for observer in self._observers:
            observer.round_opened(self.round)

    def _close_round(self, round: Round) -> None:
        self._adopt(round.new)
        if round.is_cut:
            self._end("evaluations")
            return
        round.step.tell(round.answers())
        if round.step.ask():
            self._open_round(round.step)
        else:
            self._close_generation(round.step)

    def _adopt(self, designs: list[NewDesigns]) -> None:
        self._record.note_scores(designs)
        for new in designs:
            self._ledger.adopt(new.entries)
            self._record.adopt(new, self.generation, self._calls.take_failures(new.entries))

    def _close_generation(self, step: Step) -> None:
        self.round = None
        self._search.close(step)
        self._record.close(step.generation, self._search.populations)
        self._limits.count_generation(self._ledger.evaluations)
        for observer in self._observers:
            observer.generation_closed()
        if not self._record.scored_designs and self._limits.has_tried_enough:
            raise self._no_scores()

    def _end(self, reason: str) -> None:
        if self._ledger.evaluations and not self._record.scored_designs:
            raise self._no_scores()
        self.ended_by = reason

    def _no_scores(self) -> stopping.NoScores:
        self._record.catch_up()
        return stopping.NoScores.among(self._ledger.evaluations, self._record.failed.causes())

    # Saving

    def save(self) -> None:
        """Write a checkpoint, which makes the failures of closed generations final."""
        self._record.catch_up()
        self._checkpoint.publish(self._head(None))
        for observer in self._observers:
            observer.saved()

    def finish(self) -> None:
        """Once `ask` has given nothing, pack the whole run into its one file."""
        self.save_notes(job_ends=True)
        rows = self._record.cut_short()
        self._checkpoint.finish(self._head(self.ended_by), rows)

    def save_notes(self, job_ends: bool = False) -> None:
        """Put in the journal what has been learnt of the files that scores depend on."""
        library = self.settings.library
        if job_ends:
            library.callables.end_job()
        if job_ends or library.watch.news:
            self._checkpoint.append(notes_record(library.notes(only_new=True)))

    def sync(self, surely: bool = False) -> None:
        """Let the journal survive the loss of the node: `surely`, or if there is time for that."""
        self._checkpoint.sync(surely)

    def _head(self, ended_by: str | None) -> Head:
        return make_head(
            self.settings,
            self._search,
            self._record,
            self._calls,
            successes=self._ledger.successes,
            elapsed=self.elapsed(),
            ended_by=ended_by,
        )

    # How it stands

    @property
    def id(self) -> str:
        return self._checkpoint.id

    @property
    def generation(self) -> int:
        """The number of the open generation, which is also the count of closed ones."""
        return self._search.generation

    @property
    def ledger(self) -> LedgerView:
        return self._ledger

    @property
    def usage(self) -> Usage:
        return self._calls.usage

    def statistics(self) -> Statistics:
        self._record.catch_up()
        return self._record.statistics

    def recorded(self) -> tuple[int, list[int]]:
        """How many designs are final, and the ids of those among them that failed."""
        self._record.catch_up()
        return self._checkpoint.rows("designs"), self._record.failed.ids

    def count_failures(self) -> int:
        return len(self.recorded()[1]) + self._calls.unadopted_failures

    def scored_design(self, fitness: int) -> ScoredDesign | None:
        """A design with which to test this fitness: the best of earlier jobs, if there were any."""
        return self._record.scored_designs.get(fitness)

    def is_out_of_time(self) -> bool:
        return stopping.out_of_time(self.settings.stop, self.elapsed())
