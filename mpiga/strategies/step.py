"""One generation of a run, as rounds of ask and tell that can be forked and run ahead."""

import itertools
from collections import ChainMap
from collections.abc import Generator, Mapping

import numpy as np

from mpiga.strategies import noise
from mpiga.strategies.graph import Graph
from mpiga.strategies.search import Answer, Request
from mpiga.table import Table, concat


class Step:
    """The active populations step together, and a round has one request for each fitness.

    `asked` holds designs that an earlier job bred for it. They replace the ones bred here, which
    can differ in the last digit on another CPU, so that their finished calls are found again.
    """

    def __init__(
        self,
        graph: Graph,
        generation: int,
        parents: list[Table],
        tally: noise.Tally,
        asked: Mapping[str, Table] | None = None,
    ) -> None:
        self.graph, self.generation, self.parents = graph, generation, parents
        self.asked = dict(asked or {})
        self.survivors = list(parents)
        self._tally, self._samples = tally, list[noise.Tally]()
        self._told: list[list[Answer]] = []
        self._turns = {number: self._turn(number) for number in graph.active(generation)}
        self._group({number: next(turn, None) for number, turn in self._turns.items()})

    @classmethod
    def first(cls, graph: Graph) -> "Step":
        return cls(graph, 0, [{} for _ in graph.populations], {})

    def ask(self) -> list[Request]:
        """What to score next: nothing, once `survivors` is known."""
        return self._requests

    def tell(self, answers: list[Answer]) -> None:
        self._told.append(answers)
        following: dict[int, Request | None] = {}
        for group, (ids, values) in zip(self._groups, answers, strict=True):
            end = 0
            for number, request in group.items():
                rows = slice(end, end := end + len(request.keys))
                try:
                    following[number] = self._turns[number].send((ids[rows], values[rows]))
                except StopIteration:
                    continue
        self._group(following)

    def fork(self) -> "Step":
        """A copy at the same round. Nothing that it is told touches this one."""
        tally = ChainMap({}, self._tally)
        copy = Step(self.graph, self.generation, self.parents, tally, self.asked)
        for answers in self._told:
            copy.tell(answers)
        return copy

    def commit(self) -> None:
        """Once it is complete, add its samples to the tally that it was given."""
        for own in self._samples:
            noise.merge(own, self._tally)

    def following(self) -> "Step":
        """The next generation, once this one is complete."""
        self.commit()
        return Step(self.graph, self.generation + 1, self.survivors, self._tally)

    def _group(self, waiting: dict[int, Request | None]) -> None:
        groups: dict[int, dict[int, Request]] = {}
        for number, request in waiting.items():
            if request:
                groups.setdefault(request.search.fitness, {})[number] = request
        self._groups = list(groups.values())
        self._requests = [_joined(list(group.values())) for group in self._groups]

    def _turn(self, number: int) -> Generator[Request, Answer, None]:
        """One population's part."""
        search = self.graph.populations[number].search
        asking = self.graph.asking(number, self.generation, self.parents)
        self._samples.append({})
        tally = ChainMap(self._samples[-1], self._tally)
        try:
            designs = next(asking)
            for turn in itertools.count():
                bred = {name: designs[name] for name in ("genome", "parents", "operation")}
                designs = self.asked.setdefault(f"{number}-{turn}", bred)
                if self.graph.named:
                    designs = designs | {
                        "population": np.full(len(designs["genome"]), number, "i2")
                    }
                scores = yield from search.score(designs, self.generation, turn, tally)
                designs = asking.send({"genome": designs["genome"]} | scores)
        except StopIteration as end:
            self.survivors[number] = end.value


def _joined(requests: list[Request]) -> Request:
    if len(requests) == 1:
        return requests[0]
    keys = [key for request in requests for key in request.keys]
    return Request(requests[0].search, keys, concat([request.designs for request in requests]))
