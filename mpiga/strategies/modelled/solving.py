"""The exact optimum of the surrogate, by sequential quadratic programming."""

import numpy as np
from scipy import optimize

from mpiga.strategies.modelled.region import Region
from mpiga.strategies.modelled.surrogate import Surrogate
from mpiga.table import Array

ITERATIONS, MOST_VISITS = 25, 26  # a visit is to a point, with its slopes
NUDGE = 1e-4  # of the region's radius, for slopes
ROUNDING = 1e-9  # of that radius: how far inside a limit even an exact model stays


class _Problem:
    """The surrogate as a function of an offset from `start`, in which the region is round.

    Only the columns that are `free` move.
    """

    def __init__(self, surrogate: Surrogate, region: Region, start: Array, free: Array) -> None:
        self._surrogate, self._start = surrogate, start
        self.steps = region.steps_of(free)
        self._nudges = NUDGE * np.vstack((np.zeros(len(start)), self.steps, -self.steps))
        self._known: dict[bytes, tuple[Array, Array]] = {}

    def point(self, offset: Array) -> Array:
        return self._start + offset @ self.steps

    def stop_if_weary(self, _: Array) -> None:
        """Where the limits cannot be met, each iteration would search its line in vain."""
        if len(self._known) >= MOST_VISITS:
            raise StopIteration

    def at(self, offset: Array) -> tuple[Array, Array]:
        """The objective and then each excess, and a row of slopes for each."""
        key = offset.tobytes()
        if key not in self._known:
            results = np.hstack(self._surrogate.expected(self.point(offset) + self._nudges))
            ahead, behind = results[1:].reshape(2, len(offset), -1)
            self._known[key] = results[0], (ahead - behind).T / (2 * NUDGE)
        return self._known[key]


def solve(
    surrogate: Surrogate, region: Region, start: Array, free: Array, reach: float, caution: float
) -> Array:
    """The best point within `reach` radii of `start`, and `caution` margins inside each limit."""
    problem = _Problem(surrogate, region, start, free)
    first, first_slopes = problem.at(np.zeros(len(free)))
    units = np.linalg.norm(first_slopes, axis=1)
    units[0] = max(units[0], np.ptp(surrogate.expected(start + region.steps)[0]) / 10)
    units[units == 0] = 1
    margins = caution * surrogate.margins / units[1:] + ROUNDING * bool(caution)
    spread = np.linalg.norm(problem.steps[:, free], axis=0)
    bound_slopes = (problem.steps[:, free] / spread).T
    radius = reach * len(free) ** 0.5

    def room(offset: Array) -> Array:
        shares = problem.point(offset)[free]
        in_limits = -problem.at(offset)[0][1:] / units[1:] - margins
        in_reach = (radius**2 - offset @ offset) / (2 * radius)
        return np.concatenate((in_limits, shares / spread, (1 - shares) / spread, [in_reach]))

    def room_slopes(offset: Array) -> Array:
        limit_slopes = -problem.at(offset)[1][1:] / units[1:, None]
        return np.vstack((limit_slopes, bound_slopes, -bound_slopes, -offset / radius))

    found = optimize.minimize(
        lambda offset: (problem.at(offset)[0][0] - first[0]) / units[0],
        np.zeros(len(free)),
        jac=lambda offset: problem.at(offset)[1][0] / units[0],
        constraints={"type": "ineq", "fun": room, "jac": room_slopes},
        method="SLSQP",
        callback=problem.stop_if_weary,
        options={"maxiter": ITERATIONS, "ftol": 1e-10},
    )
    return problem.point(found.x) if np.isfinite(found.x).all() else start
