from collections.abc import Callable, Iterable

import numpy as np

DATA = np.genfromtxt("data.csv", delimiter=",", names=True)


def error(formulas: Iterable[Callable[..., np.ndarray]]) -> list[float]:
    """The mean absolute error of each, over all the data at once."""
    return [abs(formula(x=DATA["x"]) - DATA["y"]).mean() for formula in formulas]
