import numpy as np

INPUTS = np.array([[0, 0, 1], [0, 1, 1], [1, 0, 1], [1, 1, 1]])  # the last is for the bias
TARGETS = np.array([0, 1, 1, 0])


def error(weights: np.ndarray) -> np.ndarray:
    """Sums rather than matrix products, whose last digits may depend on the number of rows."""
    hidden = np.tanh((weights[:, :9].reshape(-1, 1, 3, 3) * INPUTS[:, None]).sum(axis=3))
    output = 1 / (1 + np.exp(-(hidden * weights[:, None, 9:12]).sum(axis=2) - weights[:, 12:]))
    return ((output - TARGETS) ** 2).mean(axis=1)
