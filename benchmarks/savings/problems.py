"""The problems, in one form that every method can be given."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import ioh
import moocore
import numpy as np
from pymoo.problems import get_problem
from pymoo.util.ref_dirs import get_reference_directions

from benchmarks.savings.simulators import SIMULATORS, simulator
from mpiga.table import Array

CHOICES = [2.0, -4.0, 0.0, 4.0, -2.0]
# Where the true front is not known in closed form: the ends of the best known one.
FRONT_ENDS = {
    "tnk": ([0.04, 0.04], [1.04, 1.04]),
    "osy": ([-274, 4], [-42, 76]),
    "welded_beam": ([2.38, 0.00044], [36.5, 0.0158]),
    "dtlz5": ([0, 0, 0], [0.7072, 0.7072, 1]),
    "dtlz6": ([0, 0, 0], [0.7072, 0.7072, 1]),
    "dtlz7": ([0, 0, 2.61], [0.86, 0.86, 6]),
}


class Case(NamedTuple):
    """A problem by name: `g7`, `zdt1`, `bbob15` or `mixed15`. The seed also picks its instance."""

    name: str
    genes: int = 10  # where the problem leaves that open
    twist: str = ""  # "failing" or "noisy"
    budget: int = 1000
    seed: int = 0

    @property
    def least_error(self) -> float:
        """Below it a problem counts as solved: as in CEC 2006 for a G problem, else as in COCO."""
        return 1e-4 if re.fullmatch(r"g\d+", self.name) else 1e-8


@dataclass(frozen=True)
class Problem:
    """`results` gives a row for each design: goals to minimise, and then limits of at most 0."""

    low: Array
    high: Array
    results: Callable[[Array], Array]
    ideal: Array  # the least value of each goal
    nadir: Array | None = None  # the greatest on the front
    limits: int = 0
    genes: list[dict[str, Any]] | None = None  # if they are not all real

    @property
    def goals(self) -> int:
        return len(self.ideal)

    def errors(self, results: Array) -> Array:
        """After each evaluation, how far the designs within the limits are from the optimum."""
        valid = (results[:, self.goals :] <= 0).all(axis=1) & np.isfinite(results).all(axis=1)
        goals = np.where(valid[:, None], results[:, : self.goals] - self.ideal, np.inf)
        if self.nadir is None:
            return np.minimum.accumulate(goals[:, 0])
        return _front_errors(goals / (1.1 * (self.nadir - self.ideal)))


def _front_errors(goals: Array) -> Array:
    """The share of the unit box that no design dominates, plus the way to it while none is inside.

    That is the indicator of COCO's suite for two goals (Brockhoff et al. 2022).
    """
    errors = 1 + np.minimum.accumulate(np.linalg.norm((goals - 1).clip(0), axis=1))
    front = goals[:0]
    for row in np.flatnonzero((goals < 1).all(axis=1)):
        if not (front <= goals[row]).all(axis=1).any():
            front = moocore.filter_dominated(np.vstack((front, goals[row])))
            errors[row:] = 1 - moocore.hypervolume(front, ref=np.ones(goals.shape[1]))
    return errors


def make(case: Case) -> Problem:
    if case.name in SIMULATORS:
        genes, results = simulator(case.name)
        return Problem(np.zeros(genes), np.ones(genes), results, np.zeros(1), limits=2)
    problem = _bbob(case) if case.name.startswith(("bbob", "mixed")) else _from_pymoo(case)
    return _failing(problem, case.seed) if case.twist == "failing" else problem


def _bbob(case: Case) -> Problem:
    """Of a mixed one's genes, a third are whole numbers and a third unordered choices.

    It is shifted so that they can take the optimum's values, as in COCO's mixed suite.
    """
    function = ioh.get_problem(int(re.sub(r"\D", "", case.name)), case.seed, case.genes)
    bound, shift, genes = np.full(case.genes, 5.0), np.zeros(case.genes), None
    if case.name.startswith("mixed"):
        kinds = [{"kind": kind, "low": -5, "high": 5} for kind in ("real", "integer")]
        kinds.append({"kind": "choice", "values": CHOICES})
        genes = [kinds[gene % 3] for gene in range(case.genes)]
        for first, step in ((1, 1), (2, 2)):
            best = function.optimum.x[first::3]
            shift[first::3] = best - step * np.rint(best / step)

    def results(designs: Array) -> Array:
        return np.array(function((designs + shift).tolist()))[:, None]

    return Problem(-bound, bound, results, np.array([function.optimum.y]), genes=genes)


def pymoo_options(case: Case) -> dict[str, int]:
    return {"n_var": case.genes} if case.name.startswith(("zdt", "dtlz")) else {}


def _from_pymoo(case: Case) -> Problem:
    source = get_problem(case.name, **pymoo_options(case))

    def results(designs: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.hstack(source.evaluate(designs, return_values_of=["F", "G"]))

    if case.name in FRONT_ENDS:
        front = np.array(FRONT_ENDS[case.name], float)
    elif source.n_obj > 2:
        front = source.pareto_front(get_reference_directions("das-dennis", 3, n_partitions=1))
    else:
        front = source.pareto_front()
    nadir = front.max(axis=0) if source.n_obj > 1 else None
    low, high = np.array([source.xl, source.xu], float)
    return Problem(low, high, results, front.min(axis=0), nadir, source.n_ieq_constr)


def _failing(problem: Problem, seed: int) -> Problem:
    """Every call fails in the tenth of the space that lies beyond a random plane."""
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=len(problem.low)) / (problem.high - problem.low)
    edge = np.quantile(rng.uniform(problem.low, problem.high, (10_000, len(normal))) @ normal, 0.9)

    def results(designs: Array) -> Array:
        return np.where((designs @ normal > edge)[:, None], np.nan, problem.results(designs))

    return replace(problem, results=results)


class Spent(Exception):
    """The budget is used up."""


class Simulator:
    """Scores designs for a method, and keeps their true results."""

    def __init__(self, case: Case) -> None:
        self.case, self.problem = case, make(case)
        self._rng = np.random.default_rng(case.seed)
        self._results: list[Array] = []

    @property
    def results(self) -> Array:
        return np.array(self._results[: self.case.budget])

    def __call__(self, designs: Any) -> Array:
        if len(self._results) >= self.case.budget:
            raise Spent
        results = self.problem.results(np.atleast_2d(designs).astype(float))
        self._results.extend(results.copy())
        if self.case.twist == "noisy":  # by 1% of each goal's height above its least value
            goals = results[:, : self.problem.goals]
            goals += (goals - self.problem.ideal) * self._rng.normal(0, 0.01, goals.shape)
        return results
