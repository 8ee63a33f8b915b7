"""One job's part in a run, whoever makes its calls: taking it up, and leaving it safe."""

import contextlib
from collections.abc import Iterator

import msgspec

from mpiga.drivers.opening import Opening, begin, tidy
from mpiga.drivers.progress import Progress
from mpiga.engine.evolution import Evolution
from mpiga.errors import Interrupted, MpigaError
from mpiga.execution.dispatch import Dispatcher
from mpiga.execution.pool import Pool
from mpiga.store.lock import Lock
from mpiga.store.state import SlowCall


@contextlib.contextmanager
def evolving(
    opening: Opening,
    lock: Lock,
    pool: Pool,
    progress: Progress,
    dispatcher: type[Dispatcher] = Dispatcher,
) -> Iterator[Evolution]:
    def pulse(elapsed: float, slow: list[SlowCall]) -> None:
        lock.check()
        lock.status |= {
            "elapsed": elapsed,
            "slow": msgspec.to_builtins(slow),
            "calls": record.ledger.calls,
        }

    lock.begun = True
    record = begin(opening, lock.paths, progress)
    spent = max(opening.saved.state.elapsed, lock.status["elapsed"]) if opening.saved else 0.0
    lock.status["elapsed"] = spent
    evolution = Evolution(record, pool, progress, spent + record.waited, pulse, dispatcher)
    with contextlib.closing(record.checkpoint):
        try:
            yield evolution
        except MpigaError as error:
            with contextlib.suppress(MpigaError):
                lock.check()
                record.end_job()
                record.checkpoint.sync(surely=True)
                if isinstance(error, Interrupted):
                    evolution.save_if_sure()
            raise
    if record.checkpoint.finished:
        tidy(lock.paths)
        lock.finished = True
