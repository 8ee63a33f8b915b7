import numpy as np

CAPACITY = 100
SIZES = [
    61,
    27,
    12,
    55,
    30,
    15,
    48,
    44,
    8,
    70,
    19,
    11,
    39,
    37,
    24,
    52,
    26,
    22,
    66,
    21,
    13,
    43,
    41,
    16,
]


def first_fit(order: np.ndarray) -> dict[str, float]:
    bins: list[int] = []
    for size in (SIZES[item] for item in order):
        place = next((n for n, used in enumerate(bins) if used + size <= CAPACITY), len(bins))
        bins[place : place + 1] = [sum(bins[place : place + 1]) + size]
    # A count of bins is flat almost everywhere. Rewarding full ones shows the way.
    return {"fullness": sum((used / CAPACITY) ** 2 for used in bins) / len(bins), "bins": len(bins)}
