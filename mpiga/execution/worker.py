"""A rank other than 0: it runs the jobs that it is sent, and sleeps between them."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from mpiga.errors import MpigaError
from mpiga.execution.placement import CoreShare
from mpiga.execution.runner import Runner, make_runner
from mpiga.execution.world import World, pause
from mpiga.fitness.calls import Fitness, Task
from mpiga.fitness.function import Function
from mpiga.signals import SIGNALS

CANCEL, STOP = "cancel", "stop"


class Setup(NamedTuple):
    fitnesses: list[Fitness]
    place: CoreShare


class Dismissal(NamedTuple):
    """The last message: how the job ended."""

    output: str
    error: MpigaError | None


def work(world: World, function_of: Callable[[str], Any]) -> Dismissal:
    """Serve rank 0. `function_of` a population is this rank's copy of one that cannot be sent."""
    runner: Runner | None = None
    busy = signalled = False
    since = time.monotonic()
    while True:
        received = world.receive()
        message, answer = received[1] if received else None, None
        try:
            if isinstance(message, Dismissal):
                world.flush()
                return message
            if isinstance(message, Setup):
                for fitness in message.fitnesses:
                    if isinstance(fitness, Function) and not fitness.can_be_sent:
                        fitness.code.bind(function_of(fitness.owner))
                runner = make_runner(world.rank, *message)
                world.send(0, runner.load())
            elif runner and isinstance(message, Task):
                runner.start(message)
                busy = True
            elif runner and isinstance(message, str):  # CANCEL or STOP
                answer = runner.cancel()
            elif runner and busy:
                answer = runner.poll(max(0.005, pause(time.monotonic() - since, 0.1)))
            elif not received:
                time.sleep(pause(time.monotonic() - since, 0.01))
            if not signalled and SIGNALS.received:
                signalled = True
                SIGNALS.check()
        except MpigaError as error:  # sent before the report, whose failures it may explain
            world.send(0, error)
        if answer:
            world.send(0, answer)
            busy = False
        if isinstance(message, str) and message == STOP:
            if runner:
                runner.close()
            runner = None
            world.send(0, STOP)
        if received or answer:
            since = time.monotonic()
