"""Each operator's defining property, and what holds for all of them on any genome."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mpiga.genomes.read import read_genome
from mpiga.operators import crossover, mutation, scaling, selection
from mpiga.operators.distance import all_distances, distances
from mpiga.operators.pareto import crowding, first_of_each
from mpiga.operators.ranking import merits, ranks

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
    chances = shares(select(RANK, DRAWS, rng(), **options))
    assert chances == pytest.approx(np.divide(expected, np.sum(expected)), abs=0.004)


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


@given(st.integers(0, 2**32))
def test_the_two_forms_of_distance_agree(seed):
    genes = {
        "a": {"kind": "real", "low": 1, "high": 99, "scale": "log"},
        "b": {"kind": "choice", "values": [1, 2, 3], "length": 3},
    }
    genome = read_genome({"genes": genes})[0]
    these, those = genome.sample(10, np.random.default_rng(seed)).reshape(2, 5, -1)
    assert distances(genome, these, those) == pytest.approx(
        all_distances(genome, these, those).diagonal()
    )


def test_niche_counts_from_landmarks_are_close_to_those_from_all_pairs():
    genome = read_genome({"kind": "real", "length": 2, "low": 0, "high": 1})[0]
    rows = genome.sample(1500, np.random.default_rng(0))
    exact = np.maximum(1 - all_distances(genome, rows, rows) / 0.3, 0).sum(axis=1)
    assert scaling.niche_counts(rows, genome, 0.3) == pytest.approx(exact, rel=0.35)
    assert scaling.niche_counts(rows, genome, 0.3).mean() == pytest.approx(exact.mean(), rel=0.03)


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


def test_best_of_takes_the_best_m_of_k():
    picks = selection.best_of(np.arange(1000), DRAWS, rng(), size=4, winners=2)
    assert picks.mean() / 1000 == pytest.approx((1 / 5 + 2 / 5) / 2, abs=0.004)


def test_stochastic_universal_gives_each_its_due_to_within_one():
    merit = rng().random(50)
    counts = np.bincount(selection.stochastic_universal(RANK, 200, rng(), merit), minlength=50)
    assert (abs(counts - 200 * merit / merit.sum()) < 1).all()


def test_fitness_uniform_selection_ignores_how_common_a_fitness_is():
    merit = np.array([1.0] * 97 + [2, 3, 4])
    picks = selection.fitness_uniform(RANK, DRAWS, rng(), merit)
    assert np.unique(merit[picks], return_counts=True)[1] / DRAWS == pytest.approx(0.25, abs=0.005)
    assert len(set(picks)) == 100


def test_scalings_by_hand():
    merit = np.array([9.0, 10, 10, 11, 15])
    assert scaling.linear(merit, best=2) == pytest.approx([0.5, 0.75, 0.75, 1, 2])
    assert scaling.linear(np.array([1.0, 10, 10]), best=2) == pytest.approx([0, 1.5, 1.5])
    assert scaling.power(np.array([1.0, 2]), exponent=3) == pytest.approx([1 / 8, 1])
    assert scaling.sigma(np.array([4.0, 6])) == pytest.approx([0.5, 1.5])


def test_niche_counts_by_hand():
    line = genome(kind="real", length=1, low=0, high=10)
    assert scaling.niche_counts(np.array([[0.0], [0], [1], [9]]), line, 0.2) == pytest.approx(
        [2.5, 2.5, 2, 1]
    )


@pytest.mark.parametrize(
    ("cross", "options", "places"),
    [
        (crossover.one_point, {"groups": 4}, [3, 7]),
        (crossover.multi_point, {"groups": [5, 1, 4, 2]}, [4, 5, 9]),
        (crossover.uniform, {"groups": 6}, [5]),
        (crossover.montana_davis, {"layers": [2, 2, 2]}, [2, 5, 8]),
    ],
)
def test_cuts_fall_only_between_groups(cross, options, places):
    assert np.flatnonzero(abs(np.diff(crossed(cross, **options))).sum(axis=0)).tolist() == places


def test_hot_spots_draw_the_cut_and_are_inherited():
    spots = np.full((40_000, 12), 1e-3, np.float32)
    spots[:20_000, 3], spots[20_000:, 8] = 3, 1
    changes = abs(np.diff(crossed(crossover.hot_spots, spots=spots))).mean(axis=0)
    assert changes[[2, 7]] == pytest.approx([0.75, 0.25], abs=0.015)
    assert (spots[:20_000, 8] > 1).mean() > 0.95  # it came with the other parent's tail


def test_differential_crossover_adds_a_difference_to_the_mate():
    reals, pool = genome(kind="real", length=4, low=-99, high=99), np.array([[1.0] * 4, [5.0] * 4])
    first, _ = crossover.differential(
        np.zeros((9999, 4)), np.full((9999, 4), 10.0), rng(), reals, pool, weight=0.5, rate=0.2
    )
    assert set(first.ravel()) == {0, 8, 12} and first.any(axis=1).all()
    assert (first != 0).mean() == pytest.approx(0.25 + 0.75 * 0.2, abs=0.01)


def test_a_self_adaptive_rate_mutates_and_is_used():
    rates, bits = np.repeat([0.02, 0.3], 2000), genome(kind="bit", length=50)
    flips = mutation.self_adaptive(np.zeros((4000, 50), np.uint8), rng(), bits, rates).mean(axis=1)
    assert np.log(rates[:2000] / 0.02).std() == pytest.approx(0.22, abs=0.02)
    assert flips.reshape(2, -1).mean(axis=1) == pytest.approx(
        rates.reshape(2, -1).mean(axis=1), rel=0.08
    )


def test_scouting_steps_less_where_the_fitness_was_a_surprise():
    line, places = genome(kind="real", length=1, low=-100, high=100), np.arange(21.0)[:, None]
    surprise = scaling.surprises(
        {"genome": places, "objectives": places + 50 * (places == 10)}, line
    )
    steps = mutation.scouting(np.zeros((21_000, 1)), rng(), line, np.tile(surprise, 1000)).reshape(
        -1, 21
    )
    assert surprise.argmax() == 10 and 20 * steps[:, 10].std() < steps[:, 3].std()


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


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.booleans()), max_size=20))
def test_crowding_of_part_of_a_front_needs_no_new_sort(designs):
    table = np.array([(2, 3, True), *designs], float)
    front, kept = table[:, :2], table[:, 2] > 0
    orders = crowding(front)[1]
    distance, _ = crowding(front, orders[kept[orders]].reshape(2, -1))
    assert distance[kept].tolist() == crowding(front[kept])[0].tolist()


@given(st.lists(st.integers(0, 9)))
def test_first_of_each(ids):
    expected = [ids.index(number) == row for row, number in enumerate(ids)]
    assert first_of_each(np.array(ids, int)).tolist() == expected


def test_a_users_selection_may_read_the_pool(run):
    shapes = set()

    def lowest_first_gene(rank, count, rng, pool):
        shapes.add(pool.shape)
        return pool[:, 0].argmin().repeat(count)

    bits = {"kind": "bit", "length": 20}
    run(sum, bits, {"generations": 2}, {"population": 8, "selection": lowest_first_gene})
    assert shapes == {(8, 20)}
