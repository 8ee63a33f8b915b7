"""Models predict what they should, and their leave-one-out errors are the real ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mpiga.genomes.read import read_genome
from mpiga.models.model import Model
from mpiga.models.radial import AdditiveKernel, Kernel, Tail, fits
from mpiga.models.space import Space

seeds = st.integers(0, 10**6)


def fitted(points, values, kernels=(Kernel,)):
    values = values.reshape(len(points), -1)
    unit = np.median(abs(values - values.min(axis=0)), axis=0)
    model = Model(points, values, values.min(axis=0), unit, np.ones(len(points)))
    for kernel in kernels:
        model.consider(kernel(points, np.eye(points.shape[1])))
    return model


@given(seeds, st.integers(1, 4), st.sampled_from([Kernel, AdditiveKernel]))
def test_the_errors_are_those_of_refitting_without_each_point(seed, width, kernel):
    rng = np.random.default_rng(seed)
    points, targets = rng.random((24, width)), rng.normal(size=(24, 1))
    tail, matrix = Tail(points), kernel(points, np.eye(width))(points)
    for fit in list(fits(matrix, tail, targets))[-2 * len(tail.sizes) :]:  # those that smooth
        terms = tail(points)[:, : fit.terms]
        rest = targets - matrix @ fit.weights
        misses = rest - terms @ tail.coefficients(rest, fit.terms)[: fit.terms]
        smoothing = np.median(misses / fit.weights) * np.eye(23)
        corner = np.zeros((fit.terms, fit.terms))
        system = np.block([[matrix[1:, 1:] + smoothing, terms[1:]], [terms[1:].T, corner]])
        solution = np.linalg.solve(system, np.r_[targets[1:, 0], corner[0]])
        error = targets[0, 0] - np.r_[matrix[0, 1:], terms[0]] @ solution
        assert fit.errors[0, 0] == pytest.approx(error, rel=1e-4, abs=1e-7)


@given(seeds, st.integers(1, 5))
def test_a_quadratic_is_exact_also_far_from_the_points(seed, width):
    rng = np.random.default_rng(seed)
    shape, points, far = rng.normal(size=(width, width)), rng.random((40, width)), np.full(width, 2)
    model = fitted(points, np.einsum("ij,jk,ik->i", points, shape, points) + points[:, 0])
    assert model(far[None])[0, 0] == pytest.approx(far @ shape @ far + 2, abs=1e-5)


def test_each_result_gets_the_scale_kernel_and_smoothing_that_suit_it():
    rng = np.random.default_rng(0)
    points, unseen = rng.random((200, 5)), rng.random((100, 5))

    def results(x):
        return np.column_stack((10 ** (20 * x[:, 0] - 9 * x[:, 1]), np.sin(9 * x).sum(1), x[:, 2]))

    noise = rng.normal(size=(200, 3)) * [0, 0, 0.1]
    predicted = fitted(points, results(points) + noise, (Kernel, AdditiveKernel))(unseen)
    decades, waves, noisy = results(unseen).T
    assert np.median(abs(predicted[:, 0] / decades - 1)) < 1e-3
    assert abs(predicted[:, 1] - waves).mean() < 0.01
    assert abs(predicted[:, 2] - noisy).mean() < 0.04


def test_repeated_points_and_columns_that_say_nothing_do_no_harm():
    rng = np.random.default_rng(1)
    free, bit = rng.random(15).repeat(2), rng.integers(2, size=15).repeat(2)
    points = np.column_stack((free, np.full(30, 0.5), bit, 1 - bit))
    assert fitted(points, free**2 + bit)(np.array([[0.5, 0.5, 1, 0]])) == pytest.approx(1.25)


def test_it_finds_the_one_direction_that_matters():
    points, ridge = np.random.default_rng(2).random((80, 4)), np.array([0.6, 0, -0.8, 0])
    steepness, directions = fitted(points, (points @ ridge) ** 2).steep_directions(
        points, np.eye(4)
    )
    assert abs(directions[:, -1] @ ridge) > 0.999 and steepness[-2] < 1e-3 * steepness[-1]


@given(seeds)
def test_points_tell_designs_apart_and_lead_back_to_them(seed):
    genes = {
        "size": {"kind": "real", "low": 1e-3, "high": 1e3, "scale": "log"},
        "fixed": {"kind": "real", "low": 2, "high": 2},
        "alloy": {"kind": "choice", "values": ["a", "b", "c"], "length": 2},
        "count": {"kind": "integer", "low": -3, "high": 9, "step": 3},
        "ribbed": {"kind": "bit"},
    }
    genome = read_genome({"genes": genes})[0]
    space, (ours, theirs) = Space(genome), genome.sample(2, np.random.default_rng(seed))[:, None]
    assert (space.numbers, space.width) == (2, 7)
    moved = space.moved(theirs, space.points(ours))
    assert moved[0, [0, 1, 4]] == pytest.approx(ours[0, [0, 1, 4]])
    assert (space.points(moved)[0, 2:] == space.points(ours)[0, 2:]).all() == (
        ours[0, [2, 3, 5]] == theirs[0, [2, 3, 5]]
    ).all()
