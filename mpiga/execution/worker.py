"""A rank other than 0: it passes rank 0's orders to its runner, and the replies back."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

from mpiga.execution.messages import Dismissal, Sealed, Setup
from mpiga.execution.runner import make_runner
from mpiga.execution.world import World, pause
from mpiga.signals import SIGNALS


def work(world: World, function_of: Callable[[str], Any]) -> Dismissal:
    """Serve rank 0. `function_of` a population is this rank's copy of one that cannot be sent."""
    runner = None
    told_of_signal = False
    longest_nap = 0.1  # until the first task, since rank 0 and the other ranks are still loading
    quiet_since = time.monotonic()
    with contextlib.ExitStack() as job:
        while True:
            _, message = world.receive() or (0, None)
            if isinstance(message, Dismissal):
                world.flush()
                return message
            if isinstance(message, Setup):
                if message.in_rank:
                    message = _prepare_in_rank(message, function_of, job)
                runner = make_runner(message)
            elif runner and message:
                runner.send(message)
                longest_nap = 0.01
            if message:
                quiet_since = time.monotonic()
            quiet = time.monotonic() - quiet_since
            reply = None
            if runner and runner.busy:
                reply = runner.receive(max(0.005, pause(quiet, 0.1)))
            else:
                time.sleep(pause(quiet, longest_nap))
            if SIGNALS.received and not told_of_signal:  # first, as it may explain the reply
                told_of_signal = True
                world.send(0, SIGNALS.interruption)
            if reply:
                world.send(0, reply)
                quiet_since = time.monotonic()


def _prepare_in_rank(
    setup: Setup, function_of: Callable[[str], Any], job: contextlib.ExitStack
) -> Setup:
    """Get ready to make calls in this process, which only now has to import NumPy."""
    from mpiga.fitness.function import Function
    from mpiga.usercode.code import loaded_afresh

    job.enter_context(loaded_afresh())
    fitnesses = setup.fitnesses.open()
    for fitness in fitnesses:
        if isinstance(fitness, Function) and not fitness.can_be_sent:
            fitness.code.bind(function_of(fitness.owner))
    return setup._replace(fitnesses=Sealed(fitnesses))
