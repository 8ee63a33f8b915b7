"""Turn what the user's Python has returned into named results."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mpiga.errors import RunFailed
from mpiga.fitness.calls import CallFailed
from mpiga.fitness.goal import PLAIN, Goal

MOST_ITEMS = 10_000  # of an array

Results = dict[str, Any]  # a float or an array each, or None for a value that cannot be saved


def named(answer: Any, goal: Goal, rows: int | None, is_game: bool = False) -> Mapping[Any, Any]:
    """Give a bare number, or a tuple of them, the goals' names. `rows` is for a vectorized call.

    False stands for no result, except in a game, which it loses.
    """
    if rows and isinstance(answer, list) and answer and isinstance(answer[0], Mapping):
        return {name: [row.get(name) for row in answer] for name in answer[0]}
    if isinstance(answer, Mapping):
        return answer
    if not is_game:
        if answer is False or answer is np.False_:
            raise CallFailed("the function returned False")
        answer = _false_as_missing(answer)
    goals = list(goal.directions)
    if len(goal.needed) == 1:
        return {goals[0]: answer}
    if goals != goal.needed:
        raise CallFailed(f"the function must return a dict with {', '.join(goal.needed)}")
    try:
        values = np.array(_plain(answer), np.float64)
    except TypeError, ValueError:
        values = np.empty(0)
    by_goal = values if isinstance(answer, tuple) else values.T
    if by_goal.shape[:1] == (len(goals),):
        return dict(zip(goals, by_goal, strict=True))
    if rows and by_goal.shape == (rows, len(goals)):
        raise _not_by_row(f"{len(goals)} rows for {rows} designs")
    raise CallFailed(f"the function must return a dict or a tuple with {', '.join(goals)}")


def as_results(
    answer: Mapping[Any, Any], goal: Goal, source: str, rows: int | None = None
) -> Results:
    """Check that the answer has what the goal needs, and make numbers of its values."""
    for name in goal.needed:
        if name not in answer:
            hint = ": name one of them in fitness.goal" if name == PLAIN else f", but not {name}"
            raise CallFailed(f"{source} returned {', '.join(map(str, answer)) or 'nothing'}{hint}")
    results: Results = {}
    for name, value in answer.items():
        try:
            results[str(name)] = _numbers(value, rows, name, goal)
        except TypeError, ValueError, OverflowError:
            if name in goal.needed:
                raise _no_number(value, rows, name, goal, source) from None
            if value is not None and not _is_empty(value):
                results[str(name)] = None
    return results


def not_saved(names: Iterable[str]) -> str:
    return f"{', '.join(sorted(names))} (a result is a number, or up to {MOST_ITEMS:,} of them)"


def _numbers(value: Any, rows: int | None, name: str, goal: Goal) -> Any:
    """One result as a float or an array of them. If it is neither, TypeError or ValueError."""
    if isinstance(value, float) and not rows:
        return float(value)
    numbers = np.array(_plain(value))
    if value is None or numbers.dtype.kind in "USc":
        raise TypeError
    numbers = numbers.astype(np.float64)
    if rows and numbers.size != rows and numbers.shape[:1] != (rows,):
        if numbers.ndim and name in goal.needed:
            designs = f"{rows} designs" if rows > 1 else "1 design"
            raise _not_by_row(f"{len(numbers)} results for {designs}")
        raise ValueError
    numbers = numbers.reshape(rows or 1, -1)
    if not 0 < numbers.shape[1] <= (1 if name in goal.directions else MOST_ITEMS):
        raise ValueError
    if numbers.shape[1] == 1:
        return numbers[:, 0] if rows else numbers.item()
    if name in goal.limits:  # once it is stored, a missing item would pass for a shorter array
        numbers[np.isnan(numbers).any(axis=1)] = np.nan
    return numbers if rows else numbers[0]


def _is_empty(value: Any) -> bool:
    return not len(value) if isinstance(value, list | tuple) else getattr(value, "size", 1) == 0


def _plain(value: Any) -> Any:
    """The value without what NumPy would refuse or misread: a tensor's gradient, or a mask."""
    if isinstance(value, list | tuple):
        return [item if type(item) is float else _plain(item) for item in value]
    if hasattr(value, "filled"):
        return value.astype(float).filled(np.nan)
    if hasattr(value, "tolist") and not isinstance(value, np.ndarray):
        return value.tolist()
    return value


def _false_as_missing(value: Any) -> Any:
    """The value with NaN for each False, which in place of a score means that there is none."""
    if isinstance(value, list | tuple):
        items = [_false_as_missing(item) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    return np.nan if value is False or value is np.False_ else value


def _no_number(value: Any, rows: int | None, name: str, goal: Goal, source: str) -> CallFailed:
    wanted = "one number a row" if rows else "a number"
    if name not in goal.directions:
        wanted += f", or up to {MOST_ITEMS:,} of them"
    kind = "None" if value is None else f"a {type(value).__name__}"
    return CallFailed(f"{source} returned {kind} for {name}, not {wanted}", f"{value!r:.500}")


def _not_by_row(returned: str) -> RunFailed:
    advice = "A row is a design: gene 0 is x[:, 0], and the answer needs one row for each design."
    return RunFailed(f"the vectorized function returned {returned}. {advice}")
