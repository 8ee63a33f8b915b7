"""A stand-in for a simulator: it sleeps for a log-normal time that the design's hash fixes."""

import hashlib
import math
import os
import statistics
import time

import numpy as np

GENES, BOUND = 10, 5.0


def smooth(x: np.ndarray) -> float:
    """Rosenbrock's curved valley."""
    return float((100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum())


def rugged(x: np.ndarray) -> float:
    """Rastrigin's function."""
    return float((x * x + 10 - 10 * np.cos(2 * np.pi * x)).sum())


def two_goals(x: np.ndarray) -> dict[str, float]:
    """ZDT1, on our bounds."""
    shares = (x + BOUND) / (2 * BOUND)
    distance = 1 + 9 * shares[1:].mean()
    return {"f1": shares[0], "f2": distance * (1 - math.sqrt(shares[0] / distance))}


def length(x: np.ndarray, mean: float, sigma: float) -> float:
    digest = hashlib.blake2b(np.asarray(x, float).tobytes(), digest_size=6).digest()
    normal = statistics.NormalDist().inv_cdf((int.from_bytes(digest) + 0.5) / 2**48)
    return mean * math.exp(sigma * normal - sigma**2 / 2)


def simulate(x: np.ndarray) -> float | dict[str, float]:
    """CALL in the environment is: the landscape, the mean, sigma, and sleep or compute."""
    landscape, mean, sigma, way = os.environ["CALL"].split()
    x = np.asarray(x, float)
    seconds = length(x, float(mean), float(sigma))
    if way == "compute":
        until = time.thread_time() + seconds
        while time.thread_time() < until:
            pass
    elif seconds:
        time.sleep(seconds)
    return LANDSCAPES[landscape](x)


LANDSCAPES = {"smooth": smooth, "rugged": rugged, "two-goals": two_goals}
