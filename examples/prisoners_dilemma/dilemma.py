import numpy as np

ROUNDS = 50
PAYOFFS = [[1, 5], [0, 3]]  # by our move and then theirs, where 1 is to cooperate


def payoff(design: np.ndarray, opponent: np.ndarray) -> float:
    """The design's mean gain in a round against this opponent."""
    ours, theirs, total = design[0], opponent[0], 0
    for _ in range(ROUNDS):
        total += PAYOFFS[ours][theirs]
        ours, theirs = design[1 + 2 * ours + theirs], opponent[1 + 2 * theirs + ours]
    return total / ROUNDS
