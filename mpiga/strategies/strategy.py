"""What every strategy is: a way to make a first generation, and each later one from the last."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from mpiga.errors import BadInput
from mpiga.fitness.goal import Goal
from mpiga.genomes.genome import Genome
from mpiga.operators.breeding import CHILD_ATTEMPTS, RANDOM, START, until_feasible
from mpiga.operators.replacement import admitted
from mpiga.options import Options
from mpiga.streams import stream
from mpiga.table import Array, Table, size, take

# A generation is a generator, which runs in rounds. It asks by yielding designs (DESIGN_COLUMNS),
# and is told their genome, id, objectives and violation; the last two are infinite for a failure.
type Rounds[Returned] = Generator[Table, Table, Returned]

DESIGN_COLUMNS = ("genome", "parents", "operation")
RANDOM_ATTEMPTS = 200_000  # at feasible designs for a first generation, over all slots


class State(NamedTuple):
    """All that a strategy carries to its next generation. It is checkpointed and forked."""

    population: Table
    memory: dict[str, Array]  # numbers, in arrays of any shape; it begins empty


class Adopted(NamedTuple):
    """The latest evaluations of one fitness in earlier generations, by rising id. Read only.

    With noise or contests, a design has a row for each of its samples or games.
    """

    ids: Array
    genomes: Array
    values: Array  # a column for each result in `goal.needed`; NaN for a failure


class Hints(NamedTuple):
    """What a strategy's defaults may depend on."""

    genome: Genome
    goal: Goal
    table: Options  # `[algorithm]` as the user wrote it, not yet checked
    population: int  # the user's, or else the general default


@dataclass(frozen=True)
class Strategy:
    """A way to search. A subclass defines `step`, or else `step_with_memory`.

    Its keyword-only fields are its keys in the run file.
    """

    seed: int | str
    genome: Genome
    goal: Goal
    population: int
    feasible: Callable[[Array], Array] | None

    goals: ClassVar[str] = "one goal"  # or "several goals", or "any"

    @classmethod
    def defaults(cls, hints: Hints) -> Options:
        """Its values for keys of `[algorithm]` that the user leaves out."""
        return {}

    @property
    def designs_at_a_time(self) -> int:
        return max(self.population, getattr(self, "children", 0))

    @property
    def remembers(self) -> int:
        """How many of the latest adopted designs a step sees."""
        return 0

    @property
    def can_be_guessed(self) -> bool:
        """Whether look-ahead can foresee children: not if each depends on every earlier score."""
        return True

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Random genomes."""
        return self.genome.sample(count, rng)

    def start(self, genomes: Array) -> Rounds[Table]:
        """Run generation 0, which begins with these genomes, and return its population."""
        scored = yield self.random_designs(self.population, 0, genomes)
        return self.repaired(scored, 0)

    def step(self, population: Table, generation: int) -> Rounds[Table]:
        """Run a later generation, and return who survives. `population` must stay as it is."""
        raise NotImplementedError

    def step_with_memory(self, state: State, generation: int, adopted: Adopted) -> Rounds[State]:
        """Run a later generation, and return who survives and what to remember."""
        return State((yield from self.step(state.population, generation)), {})

    def advance(self, state: State, generation: int, adopted: Adopted) -> Rounds[State]:
        """Take a step. If it leaves no scored design, the state stays as it was."""
        population = self.equipped(state.population, generation)
        memory = {name: read_only(array) for name, array in state.memory.items()}  # forks share it
        after = yield from self.step_with_memory(State(population, memory), generation, adopted)
        if after.population and np.isfinite(after.population["violation"]).any():
            return after
        return State(population, state.memory)

    def equipped(self, population: Table, generation: int) -> Table:
        """The population, with any column that a step needs and that it does not have yet."""
        return population

    def host(self, population: Table, guests: Table, rule: str, rng: np.random.Generator) -> Table:
        """Take in scored migrants. A trait, such as a mating tag, stays in its slot."""
        both = followed_by(population, guests)
        rows = admitted(both, size(population), rule, self.genome, rng, fair=rule == "worst")
        columns = {name: column for name, column in population.items() if name != "rank"}
        return columns | take(both, rows)

    def random_designs(self, count: int, generation: int, first: Array | None = None) -> Table:
        """Feasible designs: any `first` genomes, and then random ones."""

        def draw(attempt: int) -> Table:
            rng = stream(self.seed, generation or "first", attempt)
            designs = new_designs(self.sample(count, rng), RANDOM)
            if first is not None:
                designs["genome"][: len(first)] = first
                designs["operation"][: len(first)] = START
            return designs

        attempts = max(CHILD_ATTEMPTS, RANDOM_ATTEMPTS // count)
        designs, rejected = until_feasible(self.feasible, draw, attempts)
        if not len(rejected):
            return designs
        if len(rejected) == count:
            raise BadInput(
                f"fitness.feasible rejected all of {attempts * count:,} random designs. Loosen it, "
                "narrow the genome, or give a feasible design in algorithm.start."
            )
        rows = np.arange(count)
        rows[rejected] = np.resize(np.delete(rows, rejected), len(rejected))
        return take(designs, rows)

    def repaired(self, scored: Table, generation: int, slots: Array | None = None) -> Table:
        """Give each failed or empty slot to a random scored design, if there is any."""
        good = np.isfinite(scored["violation"]).nonzero()[0]
        if len(good) == self.population:
            return scored
        if not len(good):
            return {}
        draws = stream(self.seed, generation, "repair").random(self.population)
        rows = good[(draws * len(good)).astype(int)]
        rows[good if slots is None else slots[good]] = good
        return take(scored, rows)


def new_designs(genomes: Array, operation: int) -> Table:
    """Designs to ask for, as yet without parents."""
    return {
        "genome": genomes,
        "parents": np.full((len(genomes), 2), -1),
        "operation": np.full(len(genomes), operation, np.int16),
    }


def followed_by(members: Table, newcomers: Table) -> Table:
    """The rows of both, in the columns that the newcomers have."""
    return {name: np.concatenate((members[name], column)) for name, column in newcomers.items()}


def read_only(array: Array) -> Array:
    """A view that cannot be written to, laid out as it would be after a resume."""
    view = np.asarray(array, order="C").view()
    view.setflags(write=False)
    return view
