import numpy as np

WEIGHTS = 5 + np.arange(40) * 17 % 46
VALUES = WEIGHTS + np.arange(40) * 29 % 31


def load(taken: np.ndarray) -> dict[str, np.ndarray]:
    return {"value": taken @ VALUES, "weight": taken @ WEIGHTS}
