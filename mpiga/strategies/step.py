"""The search between generations, and one generation as rounds of ask and tell."""

import itertools
from collections import ChainMap
from collections.abc import Generator, Mapping

import numpy as np

from mpiga.strategies import noise
from mpiga.strategies.graph import Graph
from mpiga.strategies.past import Past
from mpiga.strategies.search import Answer, Request, Search
from mpiga.strategies.strategy import DESIGN_COLUMNS, State
from mpiga.table import Array, Table, concat, size


class SearchState:
    """All that a run's search knows. Only `close` moves it on to the next generation.

    To resume, pass the saved `generation`, `states` and `asked`, and `recall` the stored designs.
    """

    def __init__(
        self,
        graph: Graph,
        generation: int = 0,
        states: list[State] | None = None,
        asked: Mapping[str, Table] | None = None,
    ) -> None:
        self.graph = graph
        self.generation = generation  # the open one
        self.states = states or [State({}, {}) for _ in graph.populations]
        self._past = Past.empty([node.search for node in graph.populations])
        self._saved_asked = asked or {}
        self._step: Step | None = None

    @property
    def populations(self) -> list[Table]:
        return [state.population for state in self.states]

    @property
    def asked(self) -> Mapping[str, Table]:
        """The designs that the open generation has asked for so far, by population and round."""
        return self._step.asked if self._step else self._saved_asked

    def step(self) -> Step:
        """The open generation: the same object, until it is closed."""
        if not self._step:
            past = self._past.fork()
            self._step = Step(self.graph, self.generation, self.states, past, self._saved_asked)
        return self._step

    def close(self, step: Step) -> None:
        """Take over the outcome of the open generation, which is complete."""
        step.add_evaluations_to(self._past)
        self.generation, self.states = step.generation + 1, step.states
        self._step, self._saved_asked = None, {}

    def recall(self, search: Search, designs: Table, ids: Array, values: Array) -> None:
        """Take in the next stored designs of one fitness, whose genomes are packed."""
        if search.sampling.noisy:
            noise.add_samples(search.keys(designs), values, self._past.tally)
        if self._past.keeps_designs(search):
            self._past.add_designs(search, designs, ids, values)


class Step:
    """One generation of all active populations. A round has one request for each fitness.

    `asked` holds designs that an earlier job bred for it. They replace the ones bred here, which
    can differ in the last digit on another CPU, so that their finished calls are found again.
    """

    def __init__(
        self,
        graph: Graph,
        generation: int,
        states: list[State],
        past: Past,
        asked: Mapping[str, Table],
    ) -> None:
        self.graph, self.generation = graph, generation
        self.states = list(states)  # each is replaced as its population ends the generation
        self.asked = dict(asked)
        self._earlier_states, self._past = states, past
        self._samples: list[noise.Tally] = []  # of each population
        self._evaluated: list[tuple[Request, Answer]] = []  # only what `past` keeps
        self._told: list[list[Answer]] = []
        self._generators = {number: self._run(number) for number in graph.active(generation)}
        self._begin_round(dict.fromkeys(self._generators))

    @property
    def survivors(self) -> list[Table]:
        return [state.population for state in self.states]

    def ask(self) -> list[Request]:
        """What to score next: nothing, once the generation is complete."""
        return self._requests

    def tell(self, answers: list[Answer]) -> None:
        """Answer the requests of this round, in their order."""
        self._told.append(answers)
        by_population: dict[int, Answer | None] = {}
        for request, group, answer in zip(self._requests, self._groups, answers, strict=True):
            if self._past.keeps_designs(request.search):
                self._evaluated.append((request, answer))
            ids, values = answer
            start = 0
            for number, part in group.items():
                end = start + len(part.keys)
                by_population[number] = ids[start:end], values[start:end]
                start = end
        self._begin_round(by_population)

    def fork(self) -> Step:
        """A copy at the same round. Nothing that it is told touches this one."""
        past = self._past.fork()
        copy = Step(self.graph, self.generation, self._earlier_states, past, self.asked)
        for answers in self._told:
            copy.tell(answers)
        return copy

    def following(self) -> Step:
        """The next generation, once this one is complete. This one can then be forked no more."""
        self.add_evaluations_to(self._past)
        return Step(self.graph, self.generation + 1, self.states, self._past, {})

    def add_evaluations_to(self, past: Past) -> None:
        for samples in self._samples:
            noise.merge(samples, past.tally)
        for request, (ids, values) in self._evaluated:
            past.add_designs(request.search, request.designs, ids, values)

    def _begin_round(self, answers: Mapping[int, Answer | None]) -> None:
        """Run these populations on to their next requests, and join those of each fitness."""
        groups: dict[int, dict[int, Request]] = {}
        for number, answer in answers.items():
            generator = self._generators[number]
            try:
                request = generator.send(answer) if answer else next(generator)
            except StopIteration:
                continue
            groups.setdefault(request.search.fitness, {})[number] = request
        self._groups = list(groups.values())
        self._requests = [_joined(list(group.values())) for group in self._groups]

    def _run(self, number: int) -> Generator[Request, Answer]:
        """Run one population's generation, turning the designs of each round into requests."""
        search = self.graph.populations[number].search
        adopted = self._past.adopted(search)
        rounds = self.graph.rounds(number, self.generation, self._earlier_states, adopted)
        self._samples.append({})
        tally = ChainMap(self._samples[-1], self._past.tally)
        try:
            designs = next(rounds)
            for round_number in itertools.count():
                bred = {name: designs[name] for name in DESIGN_COLUMNS}
                designs = self.asked.setdefault(f"{number}-{round_number}", bred)
                if self.graph.named:
                    designs = designs | {"population": np.full(size(designs), number, "i2")}
                scores = yield from search.score(designs, self.generation, round_number, tally)
                designs = rounds.send({"genome": designs["genome"]} | scores)
        except StopIteration as end:
            self.states[number] = end.value


def _joined(requests: list[Request]) -> Request:
    if len(requests) == 1:
        return requests[0]
    keys = [key for request in requests for key in request.keys]
    return Request(requests[0].search, keys, concat([request.designs for request in requests]))
