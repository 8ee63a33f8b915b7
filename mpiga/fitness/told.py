"""A fitness that mpiga does not call: the user scores its designs, through `mpiga.start`."""

from typing import NoReturn

from mpiga.errors import BadInput
from mpiga.fitness.calls import Fitness, Task


def nothing_to_call() -> BadInput:
    ways = "function, builtin or command, or score the designs yourself with mpiga.start"
    return BadInput(f"fitness has nothing to call. Give one of {ways}.")


class Told(Fitness):
    def load(self) -> NoReturn:
        raise nothing_to_call()

    def call(self, task: Task) -> NoReturn:
        raise nothing_to_call()
