"""Each operator's defining property, and what holds for all of them on any genome."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from mpiga.errors import BadInput
from mpiga.genomes.read import read_genome
from mpiga.operators import crossover, mutation, selection
from mpiga.operators.ranking import merits, ranks
from mpiga.operators.read import read_operator
from mpiga.usercode.library import Library

DRAWS = 200_000
RANK = np.array([2, 0, 3, 1])


def rng(seed=0):
    return np.random.default_rng(seed)


def genome(**table):
    return read_genome(table)[0]


def shares(picks):
    """Of the best design, the second best and so on."""
    return np.bincount(RANK[picks], minlength=4) / len(picks)


BEST_OF_3 = -np.diff(np.array([4, 3, 2, 1, 0]) ** 3) / 64


@pytest.mark.parametrize(
    ("select", "options", "expected"),
    [
        (selection.random, {}, [1, 1, 1, 1]),
        (selection.top, {}, [1, 0, 0, 0]),
        (selection.truncation, {"share": 0.5}, [1, 1, 0, 0]),
        (selection.roulette, {"merit": np.array([2.0, 4, 1, 3])}, [4, 3, 2, 1]),
        (selection.linear_rank, {"pressure": 1.6}, [1.6, 1.2, 0.8, 0.4]),
        (selection.exponential_rank, {"base": 0.5}, [8, 4, 2, 1]),
        (selection.tournament, {"size": 3}, BEST_OF_3),
        (selection.tournament, {"size": 3, "worst_wins": 0.25}, 3 * BEST_OF_3 + BEST_OF_3[::-1]),
    ],
)
def test_selection_chances(select, options, expected):
    found = shares(select(RANK, DRAWS, rng(), **options))
    assert found == pytest.approx(np.divide(expected, np.sum(expected)), abs=0.004)


@given(
    st.lists(st.tuples(st.integers(-5, 5), st.integers(0, 2)), min_size=1),
    st.sampled_from([1e-9, 1, 1e307]),
)
def test_merit_and_rank_agree_for_any_sign(designs, scale):
    objective, violation = np.array(designs, float).T
    population = {"objectives": objective[:, None] * scale, "violation": violation}
    rank, merit = ranks(population), merits(population)
    assert (merit > 0).all() and np.isfinite(merit.sum())
    for one, ours in enumerate(designs):
        assert rank[one] == sum(theirs[::-1] < ours[::-1] for theirs in designs)
        assert ours[1] or (merit[rank > rank[one]] < merit[one]).all()


def crossed(cross, length=12, **options):
    zeros = np.zeros((20_000, length), np.uint8)
    first, second = cross(zeros, zeros + 1, rng(), **options)
    assert (first + second == 1).all()
    return first.astype(int)


@pytest.mark.parametrize(
    ("cross", "options", "cuts"),
    [(crossover.one_point, {}, 1), (crossover.multi_point, {"points": 3}, 3)],
)
def test_cuts_fall_evenly_between_genes(cross, options, cuts):
    changes = abs(np.diff(crossed(cross, **options)))
    assert (changes.sum(axis=1) == cuts).all()
    assert changes.mean(axis=0) == pytest.approx(cuts / 11, abs=0.012)


@pytest.mark.parametrize("bias", [0.5, 0.8])
def test_uniform_crossover_has_its_bias(bias):
    assert crossed(crossover.uniform, bias=bias).mean(axis=0) == pytest.approx(1 - bias, abs=0.015)


def test_averaging_crossover():
    reals = genome(kind="real", length=1, low=0, high=10)
    pair = crossover.averaging(np.array([[2.0]]), np.array([[10.0]]), rng(), reals, alpha=0.25)
    assert np.ravel(pair).tolist() == [4, 8]


def test_simulated_binary_keeps_the_mean_and_has_debs_spread():
    reals, ones = genome(kind="real", length=1, low=-1e6, high=1e6), np.ones((DRAWS, 1))
    first, second = crossover.simulated_binary(-ones, ones.copy(), rng(), reals, eta=2)
    assert first + second == pytest.approx(0, abs=1e-5)
    spread = abs(first[first != -1])
    assert len(spread) / DRAWS == pytest.approx(0.5, abs=0.01)
    assert (spread < 0.8).mean() == pytest.approx(0.5 * 0.8**3, abs=0.01)
    assert (spread > 2).mean() == pytest.approx(0.5 / 2**3, abs=0.01)


def test_one_gene_changes_exactly_one_to_any_other_value():
    changed = mutation.one_gene(
        np.full((DRAWS, 5), 2), rng(), genome(kind="integer", length=5, low=0, high=4)
    )
    assert ((changed != 2).sum(axis=1) == 1).all()
    assert np.bincount(changed[changed != 2]) / DRAWS == pytest.approx(
        [0.25, 0.25, 0, 0.25, 0.25], abs=0.005
    )


@pytest.mark.parametrize("mutate", [mutation.bit_flip, mutation.reset])
@pytest.mark.parametrize(("rate", "expected"), [(None, 0.1), (0.6, 0.6)])
def test_each_gene_mutates_independently_at_the_rate(mutate, rate, expected):
    flips = mutate(
        np.zeros((50_000, 10), np.uint8), rng(), genome(kind="bit", length=10), rate=rate
    )
    assert flips.mean(axis=0) == pytest.approx(expected, abs=0.01)
    assert flips.sum(axis=1).var() == pytest.approx(10 * expected * (1 - expected), rel=0.05)


def test_gaussian_and_polynomial_steps():
    reals = genome(kind="real", length=1, low=-10, high=10)
    assert mutation.gaussian(np.zeros((DRAWS, 1)), rng(), reals, sigma=0.05).std() == pytest.approx(
        1, abs=0.01
    )
    steps = mutation.polynomial(np.zeros((DRAWS, 1)), rng(), reals, eta=20)
    assert (steps > 1).mean() == pytest.approx(0.5 * 0.95**21, abs=0.005)


def test_random_genes_are_even_on_their_scale():
    logs = np.log10(
        genome(kind="real", length=1, low=1, high=1e4, scale="log").sample(DRAWS, rng())
    )
    assert np.histogram(logs, 4)[0] / DRAWS == pytest.approx(0.25, abs=0.005)
    values, counts = np.unique(
        genome(kind="real", length=1, low=0.1, high=0.45, step=0.1).sample(DRAWS, rng()),
        return_counts=True,
    )
    assert values.tolist() == [0.1, 0.2, 0.3, 0.4]
    assert counts / DRAWS == pytest.approx(0.25, abs=0.005)


@st.composite
def genes(draw):
    kind = draw(st.sampled_from(["bit", "integer", "real", "stepped", "log", "choice"]))
    low, span = draw(st.integers(-300, 300)), draw(st.integers(0, 300))
    return {"length": draw(st.integers(1, 4))} | {
        "bit": {"kind": "bit"},
        "integer": {
            "kind": "integer",
            "low": low,
            "high": low + span,
            "step": draw(st.integers(1, 7)),
        },
        "real": {"kind": "real", "low": low / 7, "high": (low + span) / 7},
        "stepped": {"kind": "real", "low": low / 10, "high": (low + span) / 10, "step": 0.25},
        "log": {"kind": "real", "low": 1e-9, "high": 1 + span, "scale": "log"},
        "choice": {"kind": "choice", "values": ["a", "b", 3][: 1 + span % 3]},
    }[kind]


METHODS = [("crossover", name, crossover.CROSSOVERS) for name in crossover.CROSSOVERS]
METHODS += [("mutation", name, mutation.MUTATIONS) for name in mutation.MUTATIONS]


@pytest.mark.parametrize(("family", "name", "known"), METHODS, ids=[name for _, name, _ in METHODS])
@given(parts=st.lists(genes(), min_size=1, max_size=3), seed=st.integers(0, 99))
def test_children_are_valid_and_depend_on_their_own_parents_alone(family, name, known, parts, seed):
    tables = {f"g{number}": part for number, part in enumerate(parts)}
    mixed = genome(genes=tables)
    try:
        operator = read_operator(name, known, family, "here", mixed, Library(Path()))
    except BadInput:
        assume(False)

    def vary(parents):
        given = parents.copy()[: 1 + (family == "crossover")]
        return np.reshape(operator(*given, rng(seed)), (-1, 30, mixed.length))

    parents = mixed.sample(60, rng(seed + 1)).reshape(2, 30, -1)
    children = vary(parents)
    assert children.dtype == mixed.dtype
    for label, values in mixed.decode(np.concatenate(children)).items():
        table = tables[label]
        if table["kind"] == "choice":
            assert set(values.ravel()) <= set(table["values"])
            continue
        low, high = table.get("low", 0), table.get("high", 1)
        assert ((low <= values) & (values <= high)).all()
        if "step" in table:
            steps = (values - low) / table["step"]
            assert steps == pytest.approx(np.rint(steps), abs=1e-6)
    parents[:, 0] = mixed.sample(2, rng(seed + 2))
    assert (vary(parents)[:, 1:] == children[:, 1:]).all()
