"""Reshape merit, the positive weight that grows with fitness, before selection reads it."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from msgspec import Meta

from mpiga.genomes.genome import Genome
from mpiga.operators.distance import blocks_of_distances, landmarks
from mpiga.options import Positive
from mpiga.table import Array, Table


def linear(merit: Array, *, best: Annotated[float, Meta(gt=1)] = 2.0) -> Array:
    """Keep the mean and give the best `best` times it, or less if the worst would fall below 0."""
    mean = merit.mean()
    above, below = merit.max() - mean, mean - merit.min()
    if not (above > 0 and below > 0):
        return merit
    return np.maximum(1 + (merit - mean) * min((best - 1) / above, 1 / below), 0)


def power(merit: Array, *, exponent: Positive = 2.0) -> Array:
    return (merit / merit.max()) ** exponent


def sigma(merit: Array, *, deviations: Positive = 2.0) -> Array:
    """1 at the mean, and 1 more for each so many standard deviations above it; 0.1 at the least."""
    return np.maximum(1 + (merit - merit.mean()) / (deviations * merit.std() or 1), 0.1)


def niche_counts(genomes: Array, genome: Genome, radius: float) -> Array:
    """How many designs lie within `radius`, the nearer the more (Goldberg and Richardson)."""
    blocks = blocks_of_distances(genome, genomes)
    near = np.concatenate([np.maximum(1 - block / radius, 0).sum(axis=1) for block in blocks])
    marks = landmarks(len(genomes))
    itself = np.bincount(marks, minlength=len(genomes))
    return 1 + (near - itself) * (len(genomes) - 1) / np.maximum(len(marks) - itself, 1)


def surprises(population: Table, genome: Genome) -> Array:
    """How far each fitness is from that of the three nearest other designs, from 0 to 1."""
    fitness = population["objectives"][:, 0]
    scored = np.isfinite(fitness)
    fitness = np.where(scored, fitness, max(fitness[scored], default=0))  # a failure is the worst
    fitness = fitness / (abs(fitness).max() or 1)
    at_landmarks = fitness[landmarks(len(fitness))]
    estimates = []
    for block in blocks_of_distances(genome, population["genome"]):
        block[block == 0] = np.inf
        rows = np.arange(len(block))
        total, weights = np.zeros((2, len(block)))
        for _ in range(3):
            nearest = block.argmin(axis=1)
            weight = 1 / block[rows, nearest] + 1e-300
            block[rows, nearest] = np.inf
            total += weight * at_landmarks[nearest]
            weights += weight
        estimates.append(total / weights)
    surprise = abs(fitness - np.concatenate(estimates))
    return surprise / (surprise + surprise.mean() + 1e-300)


SCALINGS: dict[str, Callable[..., Array]] = {"linear": linear, "power": power, "sigma": sigma}
