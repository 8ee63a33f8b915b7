"""What the search expects of a design: a model of each goal and limit, and one of failing."""

import numpy as np
from scipy.spatial.distance import cdist

from mpiga.fitness.goal import Goal
from mpiga.models.model import Model
from mpiga.models.radial import AdditiveKernel, Kernel
from mpiga.models.space import Space
from mpiga.operators.pareto import worst_unpenalised
from mpiga.strategies.modelled.region import Region
from mpiga.strategies.strategy import Strategy
from mpiga.table import Array, Table, size, take

USUAL_POINTS, MOST_POINTS = 250, 600  # that a model is fitted to
SLOPES = 48  # points at which the steep directions are measured
WARINESS = 0.5  # of the way from the edge of a failing region to the nearest designs that worked
STRETCH = 0.45  # the power of its steepness by which a kernel stretches a direction


@np.errstate(all="ignore")
def is_usable(values: Array, goal: Goal) -> Array:
    """A mask of the designs that neither failed nor got a penalty such as 1e20."""
    usable = np.isfinite(values).all(axis=1)
    if usable.any():
        badness = np.hstack((goal.objectives(values[usable]), goal.excesses(values[usable])))
        badness = np.nan_to_num(badness)
        usable[usable] = (badness <= worst_unpenalised(badness)).all(axis=1)
    return usable


class Surrogate:
    """Stands in for the fitness near the elite.

    `known` has the `point` and `values` of earlier designs, and says whether each is `usable`.
    """

    def __init__(
        self, space: Space, strategy: Strategy, known: Table, elite: Table, region: Region
    ) -> None:
        goal, children = strategy.goal, strategy.population
        self.space, self.goal, self._feasible = space, goal, strategy.feasible
        leaders = elite["point"] if goal.several else elite["point"][:1]
        axes = region.axes
        offsets = [(points - region.centre) @ axes for points in (known["point"], leaders)]
        known = take(known, cdist(*offsets).min(axis=1).argsort(kind="stable"))
        rows = np.flatnonzero(known["usable"])[: self._points_wanted(children)]
        self._model = self._fit_results(take(known, rows), size(elite), region)
        points = self._model.points
        self.steepness, self.directions = self._model.steep_directions(
            points[:SLOPES], region.steps
        )
        self._model.consider(Kernel(points, axes @ self.directions * self.steepness**STRETCH))
        self._risk = self._fit_risk(take(known, slice(min(rows[-1] + children, MOST_POINTS))), axes)
        # How far inside each limit a design should be expected, to be within it after all.
        errors = np.median(np.abs(self._model.errors[: max(4, size(elite) // 2)]), axis=0)
        margins = np.abs(np.diff(goal.excesses(np.array([0 * errors, errors])), axis=0)[0])
        self.margins = np.append(margins, 0.2) if self._risk else margins
        self.misfit = float(self._model.misfit.max())

    def _points_wanted(self, children: int) -> int:
        width = self.space.width
        usual = USUAL_POINTS if self.goal.several else min(USUAL_POINTS, 25 * width)
        return min(max(usual, 12 * width, 2 * children), MOST_POINTS)

    def _fit_results(self, nearest: Table, elite_size: int, region: Region) -> Model:
        """The model is to be most exact near the best goals, and near the bound of each limit."""
        points, values = nearest["point"], nearest["values"]
        origin = np.median(values[:elite_size], axis=0) if self.goal.several else values[0].copy()
        for column, bound in self.goal.bounds_of_limits().items():
            origin[column] = bound
        offsets = np.abs(values - origin)
        unit = np.quantile(offsets, min(0.5, elite_size / len(values)), axis=0)
        unit = np.maximum(unit, 1e-9 * np.median(offsets, axis=0))
        unit = np.where(unit > 0, unit, np.where(offsets.any(axis=0), offsets.mean(axis=0), 1))
        model = Model(points, values, origin, unit, (np.arange(len(points)) + elite_size) ** -2.0)
        along_genes = np.diag(1 / region.spread)
        model.consider(Kernel(points, along_genes))
        model.consider(Kernel(points, region.axes))
        model.consider(AdditiveKernel(points, along_genes))
        return model

    def _fit_risk(self, nearest: Table, axes: Array) -> Model | None:
        """A model that is above 0 where calls fail, unless none has failed nearby."""
        if nearest["usable"].all():
            return None
        signs = np.where(nearest["usable"], -1.0, 1.0)[:, None]
        model = Model(nearest["point"], signs, np.zeros(1), np.ones(1), np.ones(len(signs)))
        model.consider(Kernel(nearest["point"], axes))
        return model

    def expected(self, points: Array) -> tuple[Array, Array]:
        """The objectives, and the excess over each limit. The risk of failing is one more limit."""
        values = self._model(points)
        excesses = self.goal.excesses(values)
        if self._risk:
            excesses = np.hstack((excesses, self._risk(points) + WARINESS))
        return self.goal.objectives(values), excesses

    def judged(self, designs: Table) -> Table:
        """The designs with their points and expected scores. One that is not feasible fails."""
        points = self.space.points(designs["genome"])
        objectives, excesses = self.expected(points)
        violation = excesses.clip(0).sum(axis=1)
        fails = ~np.isfinite(violation) | ~np.isfinite(objectives).all(axis=1)
        if self._feasible:
            fails |= ~self._feasible(designs["genome"])
        objectives[fails] = violation[fails] = np.inf
        return designs | {"point": points, "objectives": objectives, "violation": violation}
