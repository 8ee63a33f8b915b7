"""The modelled search as a strategy: its generations, and who survives them."""

from dataclasses import dataclass, field, replace

import numpy as np

from mpiga.errors import BadInput
from mpiga.fitness.sampling import Sampling
from mpiga.genomes.genome import Genome
from mpiga.models.space import can_be_modelled, width_of
from mpiga.operators.breeding import UNMODELLED, unchanged
from mpiga.operators.pareto import first_of_each
from mpiga.operators.ranking import ranks
from mpiga.operators.survival import lateness
from mpiga.options import Count, Options
from mpiga.strategies.breeding import BreedingStrategy
from mpiga.strategies.modelled import attempts, shares
from mpiga.strategies.modelled.attempts import Attempt
from mpiga.strategies.nsga2 import Nsga2
from mpiga.strategies.strategy import (
    DESIGN_COLUMNS,
    Adopted,
    Hints,
    Rounds,
    State,
    Strategy,
    followed_by,
)
from mpiga.streams import stream
from mpiga.table import Array, Table, row_bytes, size, take

WIDEST = 300  # columns of the model's space
REMEMBERED = 3000  # evaluations, or those of four generations
ELITE_FOR_EACH_GENE, LEAST_ELITE, LEAST_FRONT_ELITE = 3.5, 12, 32


def default_population(genome: Genome) -> int:
    return min(32, 12 + 2 * width_of(genome))


def check_modelled(genome: Genome, sampling: Sampling, instead: str) -> None:
    """Refuse a problem that cannot be modelled, and name the strategy to use `instead`."""
    if sampling.dynamic or sampling.opponents:
        fault = "learns from earlier results, and with dynamic or opponents they do not last"
    elif not can_be_modelled(genome):
        fault = "needs genes that can vary, and that are all numbers, bits or choices"
    elif (width := width_of(genome)) > WIDEST:
        fault = f"takes up to {WIDEST} numbers, bits and options of choices, not {width:,}"
    else:
        return
    raise BadInput(f"algorithm.kind is modelled, which {fault}. Use {instead}.")


@dataclass(frozen=True, kw_only=True)
class Modelled(Strategy):
    """Scores the children that a model of the results so far expects most of.

    The best designs of the whole run survive. The model works around the elite of the present
    attempt, which begins anew elsewhere once it has settled.
    """

    plain: BreedingStrategy = field(kw_only=False)  # breeds without a model
    is_noisy: bool = field(kw_only=False)
    front: Count = 100  # designs that survive on a front, if the population is smaller

    goals = "any"

    @classmethod
    def defaults(cls, hints: Hints) -> Options:
        return {"population": default_population(hints.genome)}

    @property
    def remembers(self) -> int:
        return max(REMEMBERED, 4 * self.population)

    @property
    def can_be_guessed(self) -> bool:
        return False

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """A Latin hypercube: a gene has one value in each of `count` equal parts of its range."""
        parts = rng.permuted(np.tile(np.arange(count)[:, None], self.genome.length), axis=0)
        return self.genome.spread((parts + rng.random(parts.shape)) / count)

    def step_with_memory(self, state: State, generation: int, adopted: Adopted) -> Rounds[State]:
        if generation < state.memory.get("rests_until", 0):
            return self._rest(state, generation, adopted)
        return self._work(state, generation, adopted)

    def _rest(self, state: State, generation: int, adopted: Adopted) -> Rounds[State]:
        """A generation of the plain GA. If it betters the best, the next attempt starts there."""
        before, memory = state
        population, scored = yield from self._scored(before, self._unmodelled(before, generation))
        if memory["since"]:
            since = 0 if attempts.has_gained(before, population) else _next_id(adopted, scored)
            memory = memory | {"since": np.array(since)}
        return State(population, memory)

    def _work(self, state: State, generation: int, adopted: Adopted) -> Rounds[State]:
        """A generation of the present attempt."""
        attempt = Attempt.remembered(state.memory)
        members = take(state.population, np.flatnonzero(state.population["id"] >= attempt.since))
        attempt = attempt._replace(elite=self._elite(attempt.elite, members))
        children, attempt = self._children(attempt, generation, adopted)
        population, scored = yield from self._scored(state.population, children)
        if elite := self._elite(attempt.elite, scored):
            is_fruitful = attempts.has_gained(state.population, population)
            attempt = attempt.after(children["operation"], scored, elite, is_fruitful)
        fruitless, rest = int(state.memory.get("all_fruitless", 0)), 0
        if elite and attempt.has_settled(population, self.population):
            fruitless += attempt.fruitless
            rest = attempts.rest_after(attempt.fruitless, fruitless) // self.population
            goes_on = self.goal.several or self.is_noisy  # neither is ever done with its results
            attempt = Attempt(0 if goes_on else _next_id(adopted, scored), {})
        pace = {
            "all_fruitless": np.array(fruitless),
            "rests_until": np.array(generation + 1 + rest),
        }
        return State(population, attempt.memory() | pace)

    def _children(
        self, attempt: Attempt, generation: int, adopted: Adopted
    ) -> tuple[Table, Attempt]:
        """The unscored children, the most promising first, and the attempt with its new region."""
        from mpiga.strategies.modelled.children import modelled_children  # SciPy is slow to import

        if not attempt.elite:
            return self.random_designs(self._child_count, generation), attempt
        rng = stream(self.seed, generation, "modelled")
        quotas = shares.quotas(attempt.credit, self._child_count, rng)
        first = int(adopted.ids.searchsorted(attempt.since))
        known = Adopted(*(column[first:] for column in adopted))
        chosen = modelled_children(self, attempt, known, quotas, rng)
        unmodelled = self._unmodelled(attempt.elite, generation)
        if not chosen:
            return unmodelled, attempt
        children = followed_by(chosen.children, unmodelled)
        attempt = attempt._replace(region=chosen.region, misfit=chosen.misfit)
        return take(children, slice(self._child_count)), attempt

    @property
    def _child_count(self) -> int:
        """With noise, a quarter of each generation goes to more samples of the best designs."""
        return self.population - self.is_noisy * (self.population // 4)

    def _unmodelled(self, parents: Table, generation: int) -> Table:
        breeder = self.plain.breeder
        bred = breeder.children(parents, breeder.standing(parents), self._child_count, generation)
        bred["operation"][:] = UNMODELLED
        return {name: bred[name] for name in DESIGN_COLUMNS}

    def _scored(self, population: Table, children: Table) -> Rounds[tuple[Table, Table]]:
        """Score the children, and give the survivors and them."""
        if self.is_noisy:
            rows = ranks(population).argsort(kind="stable")[: max(1, self.population // 4)]
            scored = yield followed_by(children, unchanged(population, rows))
            population = _brought_up_to_date(population, scored)
        else:
            scored = yield children
        both, count = followed_by(population, scored), self.population
        if self.goal.several:
            on_front = int(np.sum((ranks(both) == 0) & first_of_each(both["id"])))
            count = max(count, min(self.front, on_front))
        return take(both, self.best_rows(both, count)), take(scored, slice(size(children)))

    def _elite(self, elite: Table, newcomers: Table) -> Table:
        """The best distinct designs of both that have a score. With noise, only the newer."""
        both = {name: newcomers[name] for name in ("id", "genome", "objectives", "violation")}
        if elite and not self.is_noisy:
            both = followed_by(elite, both)
        both = take(
            both, np.flatnonzero(first_of_each(both["id"]) & np.isfinite(both["violation"]))
        )
        least = LEAST_FRONT_ELITE if self.goal.several else LEAST_ELITE
        count = min(max(least, int(ELITE_FOR_EACH_GENE * width_of(self.genome))), size(both))
        return take(both, self.best_rows(both, count)) if count else {}

    def best_rows(self, designs: Table, count: int) -> Array:
        """The `count` that survive, the best first. Copies and then failures come last."""
        if isinstance(self.plain, Nsga2):
            chosen, level = replace(self.plain, population=count).best_fronts(designs, 0)
            return np.flatnonzero(chosen)[level[chosen].argsort(kind="stable")]
        keys = designs["objectives"][:, 0], designs["violation"], lateness(designs)
        return np.lexsort(keys)[:count]


def _next_id(adopted: Adopted, scored: Table) -> int:
    return int(max(adopted.ids[-1], scored["id"].max())) + 1


def _brought_up_to_date(population: Table, scored: Table) -> Table:
    """The members, each with its newest id and mean if it has just had another sample."""
    both = followed_by(population, scored)
    designs = row_bytes(both["genome"])
    newest = {design: row for row, design in enumerate(designs)}
    return take(both, np.array([newest[design] for design in designs[: size(population)]]))
