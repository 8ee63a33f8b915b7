"""Every search goes on through generations in which many designs fail, or all of them."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import EXTRAS, REALS, sphere

from mpiga.engine.history import History
from mpiga.operators.ranking import best_row
from mpiga.settings.file import read_run_file
from mpiga.settings.read import read_settings
from mpiga.strategies.breeding import BreedingStrategy
from mpiga.strategies.read import STRATEGIES
from mpiga.strategies.step import SearchState

BY_FITNESS = {"by": "fitness", "points": [[0, 0.1], [1, 0.5]]}
ONE_GOAL_EXTRAS = [*EXTRAS.values(), {"selection": "fitness-uniform"}, {"sharing": BY_FITNESS}]
SAMPLINGS = [{}, {"noisy": True}, {"dynamic": True}, {"opponents": 2}]


def graph_of(algorithm, fitness=(), islands=None, seed=1):
    several = STRATEGIES[algorithm["kind"]].goals == "several goals"
    goal = {"a": "minimize", "b": "maximize"} if several else "minimize"
    table = {
        "seed": seed,
        "fitness": {"function": lambda x, **context: sphere(x), "goal": goal} | dict(fitness),
        "genome": REALS,
        "algorithm": algorithm,
        "islands": islands,
        "stop": {"generations": 99},
    }
    return read_settings(read_run_file(table)).graph


def generations(graph, failing, seed=0):
    """Each generation's step, once that share of its new designs has failed."""
    rng, known, step = np.random.default_rng(seed), {}, SearchState(graph).step()
    for number, share in enumerate(failing):
        step = step.following() if number else step
        while requests := step.ask():
            (request,) = requests
            for key in request.keys:
                values = rng.random(len(request.search.goal.needed))
                known.setdefault(key, (len(known), values * (1, np.nan)[rng.random() < share]))
            ids, values = zip(*map(known.get, request.keys), strict=True)
            step.tell([(np.array(ids), np.array(values))])
        yield step


@st.composite
def searches(draw, kind):
    make, algorithm = STRATEGIES[kind], {"kind": kind}
    algorithm["population"] = draw(st.integers(1 + (kind == "messy"), 5))
    breeds = issubclass(make, BreedingStrategy)
    if breeds and kind not in ("cellular", "hill-climbing", "simulated-annealing", "paes"):
        several = [EXTRAS[name] for name in ("tags", "brood", "schedule")]
        extras = ONE_GOAL_EXTRAS if make.goals == "one goal" else several
        algorithm |= draw(st.sampled_from([{}, *extras]))
    elif breeds:
        algorithm |= draw(st.sampled_from([{}, {"local_search": {}}, EXTRAS["schedule"]]))
    rules = st.sampled_from(["worst", "random", "most-similar", "fitness-uniform"])
    picks = st.sampled_from(["best", "tournament" if make.goals == "several goals" else "roulette"])
    islands = {"count": st.just(3), "every": st.integers(1, 2), "replace": rules, "pick": picks}
    samplings = 2 if kind == "modelled" else 3 if make.goals == "several goals" else 4
    fitness = draw(st.sampled_from(SAMPLINGS[:samplings]))
    return graph_of(algorithm, fitness, draw(st.none() | st.fixed_dictionaries(islands)))


@pytest.mark.parametrize("kind", STRATEGIES)
@settings(max_examples=20)
@given(st.data(), st.lists(st.sampled_from([0.5, 1, 0.8, 0]), min_size=5, max_size=5))
def test_a_population_that_had_a_score_always_has_one(kind, data, failing):
    graph = data.draw(searches(kind))
    history = History(graph.final.goal)
    parents = SearchState(graph).populations
    for step in generations(graph, [*failing, 0], data.draw(st.integers(0, 99))):
        for before, population in zip(parents, step.survivors, strict=True):
            assert population or not before
            if population:
                assert np.isfinite(population["objectives"][best_row(population)]).all()
                columns = population.keys() - {"means"}  # which a failed member has none of
                assert not any(np.isnan(population[name]).any() for name in columns)
        parents, first = step.survivors, step.survivors[0]
        history.add({"evaluations": step.generation}, first, best_row(first) if first else 0)
        assert all(np.isfinite(value).all() for value in history.lines[-1].values()) == bool(first)
    assert all(step.survivors)
    restored = History(graph.final.goal)
    restored.restore(history.table(), history.stored_reference)
    assert restored.stalled == history.stalled


@pytest.mark.parametrize("kind", STRATEGIES)
def test_each_generation_draws_new_designs_until_one_is_scored(kind):
    steps = list(generations(graph_of({"kind": kind, "population": 4}), [1, 1, 1, 0, 0]))
    assert [bool(step.survivors[0]) for step in steps] == [False, False, False, True, True]
    drawn = np.concatenate([step.asked["0-0"]["genome"] for step in steps[:4]])
    assert len(np.unique(drawn, axis=0)) == 16


def test_a_messy_population_may_begin_at_any_stage_of_an_era():
    for failed in range(1, 12):
        graph = graph_of({"kind": "messy", "population": 2})
        *_, last = generations(graph, [1] * failed + [0, 0])
        assert (last.survivors[0]["place"] >= 0).any(axis=1).tolist() == [False, True]


@pytest.mark.parametrize("climbers", [1, 4])
def test_annealing_still_takes_worse_steps_after_failures(climbers):
    graph = graph_of({"kind": "simulated-annealing", "population": climbers}, {"dynamic": True})
    steps = list(generations(graph, [0, 0, 1, 0.7, 0.7, *[0] * 20]))
    totals = [step.states[0].memory["worse_total"] for step in steps[1:]]
    assert all((one <= other).all() for one, other in itertools.pairwise(totals))
    assert (totals[-1] > totals[4]).all()
