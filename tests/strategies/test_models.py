"""Population models, mating, extra scores for a child, and baselines."""

import numpy as np
import pytest
from support import EXTRAS, MUTATE, REALS, WIDE, children, designs, outcome, sphere

import mpiga
from mpiga.fitness.builtin import PROBLEMS
from mpiga.genomes.read import read_genome
from mpiga.operators import screening
from mpiga.strategies.read import STRATEGIES
from mpiga.streams import stream

MODELS = [{"kind": kind} for kind, make in STRATEGIES.items() if make.goals != "several goals"]
MODELS += [{"kind": "steady-state", "replace": "grow"}]
MODELS += [
    {"kind": kind} | extra for extra in EXTRAS.values() for kind in ("generational", "best-survive")
]


@pytest.mark.parametrize(
    "algorithm", MODELS, ids=lambda table: " ".join([table["kind"], *list(table)[1:]])
)
@pytest.mark.parametrize(
    "fitness", [{}, {"noisy": True}, {"dynamic": True}, {"opponents": 2}], ids=str
)
def test_every_model_resumes_exactly_amid_failures(tmp_path, algorithm, fitness):
    if algorithm["kind"] == "modelled" and fitness.keys() - {"noisy"}:
        pytest.skip("it refuses scores that do not last")

    def score(x, opponent=0, generation=0, seed=0):
        return sphere(x - opponent) + generation * x[0] + seed % 3 if x[1] < 3 else None

    def run(name, evaluations):
        settings = {
            "seed": 4,
            "output": tmp_path / name,
            "fitness": {"function": score, "goal": "minimize"} | fitness,
            "genome": REALS,
            "algorithm": algorithm | {"population": 7},
            "stop": {"evaluations": evaluations},
        }
        return mpiga.run(settings, progress=False)

    for evaluations in (20, 77):
        run("parts.h5", evaluations)
    assert outcome(run("parts.h5", 160)) == outcome(run("whole.h5", 160))


@pytest.mark.parametrize(
    ("algorithm", "fitness"),
    [
        ('kind = "steady-state"\nchildren = 1', ""),
        ('kind = "simulated-annealing"', "dynamic = true"),
        (
            'kind = "cellular"\nmating = "tags"\nbrood = 2\nlocal_search.tries = 1',
            "",
        ),
        (
            'selection = { by = "diversity", points = [[0, "random"], [0.1, "rank"]] }',
            "opponents = 2",
        ),
    ],
)
def test_look_ahead_serves_every_model(project, twin, algorithm, fitness):
    for each in (project, twin):
        each.sphere(stop="evaluations = 70", fitness=fitness, algorithm=algorithm, population=4)
        each.edit("model.py", "score(x)", "score(x, opponent=0, generation=0)")
        each.edit("model.py", "(x * x)", "(x * x - opponent + generation * x)")
    project.command(ranks=4, DELAY=0.05)
    twin.run()
    assert project.outcome() == twin.outcome() and project.show()["usage"]["guesses_used"] > 3


@pytest.mark.parametrize("rule", ["worst", "parent", "most-similar", "fitness-uniform", "random"])
def test_steady_state_replacement(run, rule):
    algorithm = {
        "kind": "steady-state",
        "children": 1,
        "replace": rule,
        "population": 16,
        "operations": MUTATE,
    }
    result = run(sphere, WIDE, {"generations": 40}, algorithm)
    slots = set()
    for number in range(1, 40):
        before, after = result.generation(number - 1), result.generation(number)
        (slot,) = np.flatnonzero(before.ids != after.ids)
        slots.add(slot)
        bands = np.histogram(-before.fitness, 4)
        assert {
            "worst": slot == before.fitness.argmax(),
            "parent": before.ids[slot] == designs(result)["parents"][after.ids[slot], 0],
            "most-similar": slot == abs(before.genomes - after.genomes[slot]).sum(axis=1).argmin(),
            "fitness-uniform": np.histogram(-before.fitness[slot], bands[1])[0].argmax()
            == bands[0].argmax(),
            "random": number < 39 or len(slots) > 12,
        }[rule]


def test_screening_learns_a_rugged_bowl_and_saves_evaluations(run):
    genome = read_genome({"kind": "real", "length": 4, "low": -5, "high": 5})[0]
    known, new = (genome.sample(150, stream(name)) for name in ("known", "new"))
    costs = ((known - 1) ** 2 + 3 * np.cos(9 * known)).sum(axis=1, keepdims=True)
    expected = screening.fit(
        genome, {"genome": known, "objectives": costs, "violation": np.zeros(150)}
    )
    assert np.corrcoef(expected(new), ((new - 1) ** 2).sum(axis=1))[0, 1] > 0.95
    without, screened = (
        np.median(
            [
                run(
                    sphere, WIDE, {"evaluations": 600}, {"kind": "screened", "tries": tries}, seed
                ).best.fitness
                for seed in range(5)
            ]
        )
        for tries in (1, 6)
    )
    assert screened < without / 5


def test_a_growing_population(run):
    algorithm = {
        "kind": "steady-state",
        "replace": "grow",
        "population": 4,
        "children": 3,
        "largest": 12,
    }
    result = run(sphere, WIDE, {"generations": 5}, algorithm | {"operations": MUTATE})
    assert [len(result.generation(n).ids) for n in range(5)] == [4, 7, 10, 12, 12]


def test_the_best_of_parents_and_children_survive(run):
    result = run(sphere, algorithm={"kind": "best-survive", "population": 9, "children": 5})
    assert sorted(result.generation(-1).fitness) == sorted(designs(result)["results/fitness"])[:9]


def test_each_child_meets_its_own_parent(run):
    algorithm = {"kind": "child-against-parent", "operations": [{"crossover": "differential"}]}
    result = run(sphere, WIDE, {"generations": 2}, algorithm)
    born = designs(result)
    assert born["parents"][children(result), 0].tolist() == list(range(100))
    assert (
        result.generation(1).fitness == born["results/fitness"].reshape(2, 100).min(axis=0)
    ).all()


@pytest.mark.parametrize("grid", [[5, 6], [30], [2, 3, 5]])
def test_cellular_mates_are_neighbours(run, grid):
    algorithm = {"kind": "cellular", "grid": grid, "operations": [{"crossover": "averaging"}]}
    result = run(sphere, WIDE, {"generations": 2}, algorithm)
    own, mate = np.transpose(np.unravel_index(designs(result)["parents"][children(result)], grid))
    assert (np.minimum((own - mate) % grid, (mate - own) % grid).sum(axis=1) == 1).all()


def test_sharing_holds_several_peaks(run):
    def peaks(sharing):
        genome, algorithm = (
            REALS | {"length": 1, "low": 0, "high": 1},
            {"sharing": sharing, "selection": "stochastic-universal"},
        )
        fitness = {"goal": "maximize", "vectorized": True}
        operations = [{"mutation": {"kind": "gaussian", "sigma": 0.003}}]
        result = run(
            lambda x: np.sin(5 * np.pi * x) ** 6 * (1 - x / 2),
            genome,
            {"generations": 60},
            algorithm | {"operations": operations},
            **fitness,
        )
        return (np.histogram(result.generation(-1).genomes, 5, (0, 1))[0] > 5).sum()

    assert (peaks(None), peaks(0.1)) == (1, 5)


@pytest.mark.parametrize(
    ("mating", "low", "high"), [({"min": 0.3}, 0.3, 1), ({"min": 0, "max": 0.3}, 0, 0.3)]
)
def test_mating_by_distance(run, mating, low, high):
    algorithm = {
        "mating": {"kind": "distance"} | mating,
        "operations": [{"crossover": "averaging"}],
    }
    result = run(sphere, WIDE, {"generations": 2}, algorithm)
    first, second = designs(result)["genome"][designs(result)["parents"][children(result)].T]
    apart = abs(first - second).mean(axis=1) / 100
    assert ((low <= apart) & (apart <= high)).mean() > 0.9


def test_mating_by_tags_splits_the_population(run):
    algorithm = {"mating": {"kind": "tags", "count": 3}, "selection": "random", "population": 600}
    result = run(
        sphere,
        WIDE,
        {"generations": 2},
        algorithm | {"elites": 0, "operations": [{"crossover": "averaging"}]},
    )
    tags = (stream(1, 1, "tag").random(600) * 3).astype(int)
    first, second = tags[designs(result)["parents"][children(result)].T]
    inherited = (result.saved.head.read("state/population")["tag"] * 3).astype(int)
    own = tags[
        np.where(
            result.generation(1).ids < 600,
            result.generation(1).ids,
            designs(result)["parents"][result.generation(1).ids, 0],
        )
    ]
    assert (first == second).all() and 0.93 < (inherited == own).mean() < 0.99


@pytest.mark.parametrize(("brood", "elite"), [(3, False), (1, True), (2, True)])
def test_the_best_two_of_a_family_go_on(run, brood, elite):
    algorithm = {
        "population": 2,
        "elites": 0,
        "brood": brood,
        "elite_crossover": elite,
        "selection": lambda rank, count, rng: np.arange(count),
    }
    result = run(
        sphere, WIDE, {"generations": 2}, algorithm | {"operations": [{"crossover": "averaging"}]}
    )
    scores = designs(result)["results/fitness"]
    assert len(scores) == 2 + 2 * brood
    assert result.generation(1).fitness.tolist() == sorted(scores if elite else scores[2:])[:2]


def test_local_search_climbs_from_each_child(run):
    algorithm = {
        "population": 1,
        "elites": 0,
        "operations": MUTATE,
        "local_search": {"mutation": MUTATE[0]["mutation"], "tries": 3, "rounds": 4},
    }
    born = designs(result := run(sphere, WIDE, {"generations": 2}, algorithm))
    scores = born["results/fitness"]
    assert len(scores) == 2 + 12 and result.generation(1).fitness[0] == scores[1:].min()
    for start in (2, 5, 8, 11):
        assert (born["parents"][start : start + 3, 0] == 1 + scores[1:start].argmin()).all()


def test_the_baselines(run):
    def means(**algorithm):
        result = run(sphere, WIDE, {"generations": 300}, algorithm)
        return np.array([entry["mean"] for entry in result.history])

    assert means(kind="random-search", population=10)[150:].mean() == pytest.approx(
        8 * 100**2 / 12, rel=0.05
    )
    climbed, annealed = means(kind="hill-climbing"), means(kind="simulated-annealing", cooling=0.97)
    assert (np.diff(climbed) <= 0).all() and climbed[-1] < climbed[0] / 10
    assert (np.diff(annealed[:100]) > 0).sum() > 3 * (np.diff(annealed[200:]) > 0).sum()


def test_annealing_takes_a_worse_step_with_boltzmanns_chance(run):
    algorithm = {"kind": "simulated-annealing", "population": 4000, "temperature": 2, "cooling": 1}
    result = run(sum, {"kind": "bit", "length": 1}, {"generations": 2}, algorithm)
    at_best = result.generation(0).fitness == 0
    assert result.generation(1).fitness[at_best].mean() == pytest.approx(np.exp(-0.5), abs=0.03)


def test_puzzles_by_hand(tmp_path):
    ones = np.array([[255, 255, 0, 255, 254, 0, 0, 0]], np.uint8)
    assert [PROBLEMS["royal-road"](levels=n).score(ones)[0] for n in (1, 4)] == [24, 40]
    assert PROBLEMS["trap"](length=9).score(np.packbits([[1, 1, 1, 0, 0, 0, 1, 1, 0]], axis=1)) == 5
    text = "NAME: box\r\nDIMENSION: 4\r\nEDGE_WEIGHT_TYPE : EUC_2D\r\nNODE_COORD_SECTION\r\n"
    (tmp_path / "box.tsp").write_text(text + "1 0 0\r\n2 3 0\r\n3 3 4.2\r\n4 0 4.2\r\nEOF\r\n")
    tours = PROBLEMS["travelling-salesman"](file=str(tmp_path / "box.tsp"))
    assert tours.score(np.array([[0, 1, 2, 3], [0, 2, 1, 3]], np.uint8)).tolist() == [14, 18]


@pytest.mark.parametrize(
    ("algorithm", "words"),
    [
        ({"scaling": "sigma"}, "changes no rank"),
        ({"mutations": ["reset"]}, "algorithm.mutations is not a setting"),
        ({"kind": "hill-climbing", "mating": "tags"}, "needs an operation with a crossover"),
        ({"kind": "random-search", "brood": 2}, "no parents or children"),
        (
            {"kind": "cellular", "grid": [3, 3], "population": 10},
            "9 cells, but the population is 10",
        ),
        ({"kind": "steady-state", "replace": "wurst"}, "Did you mean worst"),
        ({"kind": "steady-state", "elites": 2}, "algorithm.elites is not a setting"),
        ({"population": {"by": "generation", "points": [[0, 5]]}}, "cannot follow a schedule"),
        ({"elites": {"by": "generation", "points": [[0, 1], [50, 100]]}}, "no room for children"),
        ({"elites": {"by": "generation", "points": [[5, 1], [0, 2]]}}, "rising order"),
        ({"local_search": {"tries": 10**9}}, "the limit is"),
    ],
)
def test_senseless_settings_are_refused(run, algorithm, words):
    with pytest.raises(mpiga.BadInput, match=words):
        run(sphere, algorithm=algorithm)
