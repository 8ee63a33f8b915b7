"""Graphs of populations: what moves, what is scored again, and what counts as the answer."""

import csv
import io
import os
import shutil
import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import MODEL, REALS, ROOT, designs, kill, outcome, sphere

import mpiga
from mpiga.genomes.read import read_genome
from mpiga.operators.breeding import MOVED
from mpiga.operators.pareto import non_dominated
from mpiga.operators.translation import built_in
from mpiga.settings.populations import TOPOLOGIES
from mpiga.streams import stream

PHASES = """
seed = 2
edges = [
  { source = "coarse", target = "fine", translate = "split", mutation = "one-gene" },
  { source = "side", target = "fine", every = 2, translate = "interpolate" },
]
[fitness]
function = "model.py:score"
goal = "minimize"
[genome]
kind = "real"
low = -5
high = 5
[algorithm]
population = 8
[populations]
coarse = { genome.length = 2, generations = 3 }
side = { genome.length = 3, algorithm.kind = "steady-state" }
fine = { genome.length = 4, generations = 5 }
"""


@pytest.fixture
def graph(tmp_path):
    def run(stop=None, name="run", **tables):
        shared = {"fitness": {"function": sphere, "goal": "minimize"}, "genome": REALS}
        shared |= {"seed": 1, "algorithm": {"population": 10}, "output": tmp_path / f"{name}.h5"}
        return mpiga.run(shared | tables | {"stop": stop or {"generations": 8}}, progress=False)

    return run


def phases(project):
    return project.write("model.py", MODEL.format(fault="pass")).write("run.toml", PHASES)


def test_a_ring_sends_each_islands_best_to_the_next_without_a_call(graph):
    result = graph(islands={"count": 3, "every": 4, "migrants": 1, "replace": "random"})
    islands = list(result.populations.values())
    for source, target in zip(islands, islands[1:] + islands[:1], strict=True):
        before = source.generation(3)
        assert before.ids[before.fitness.argmin()] in target.generation(4).ids
        assert not {*before.ids} & {*target.generation(3).ids}
    assert MOVED not in designs(result)["operation"]
    assert result.saved.rows("calls") == result.evaluations
    assert result.best.fitness == min(own.best.fitness for own in islands)
    assert len(result.generation(-1).ids) == 30


@given(st.integers(2, 40), st.sampled_from(sorted(TOPOLOGIES)))
def test_every_topology_connects_all_islands(count, name):
    reached = {0}
    for _ in range(count):
        reached |= {n for island in reached for n in TOPOLOGIES[name](island, count)}
    assert reached == set(range(count))


def test_a_random_topology_changes_its_senders(graph):
    copies = {"population": 6, "operations": [{}]}  # so each design stays its first island's
    result = graph(
        {"generations": 12},
        algorithm=copies,
        islands={"count": 6, "topology": "random", "every": 1, "replace": "random"},
    )
    origin = designs(result)["population"]
    senders = {
        origin[own.generation(1).ids][origin[own.generation(1).ids] != n][0] - n
        for n, own in enumerate(result.populations.values())
    }
    assert len({step % 6 for step in senders}) > 1


def test_a_design_is_scored_again_by_another_fitness_which_alone_gives_the_best(graph):
    def shifted(x, by):
        return sphere(x) + by

    result = graph(
        fitness={"function": shifted, "goal": "minimize"},
        populations={
            "fine": {"fitness": {"parameters": {"by": 0}}},
            "cheap": {"fitness": {"parameters": {"by": -1000}}, "generations": 3},
        },
        edges=[{"source": "cheap", "target": "fine"}],
    )
    table = designs(result)
    assert table["results/fitness"] == pytest.approx(
        (table["genome"] ** 2).sum(axis=1) - 1000 * table["population"]
    )
    moved = np.flatnonzero(table["operation"] == MOVED)
    assert (
        len(moved) and (table["genome"][moved] == table["genome"][table["parents"][moved, 0]]).all()
    )
    last = result.populations["cheap"].generation(-1)
    assert table["parents"][moved[0], 0] == last.ids[last.fitness.argmin()]
    assert result.best.fitness >= 0 > result.populations["cheap"].best.fitness
    assert [line["best"] is None for line in result.history] == [True] * 3 + [False] * 5
    assert len(result.generation(0).ids) == 0


def test_target_and_stall_wait_for_the_final_fitness(graph):
    populations = {
        "first": {"fitness": {"function": lambda x: -1}, "generations": 6},
        "last": {"fitness": {"function": lambda x: 5}},
    }
    result = graph(
        {"target": 0, "stall": 2},
        populations=populations,
        edges=[{"source": "first", "target": "last"}],
    )
    assert (result.generations, result.saved.state.ended_by) == (9, "stall")


@pytest.mark.parametrize("calls", [5, 26, 45])
def test_a_kill_in_any_phase_loses_and_repeats_nothing(project, twin, calls):
    whole = phases(twin).run()
    assert whole.saved.state.ended_by == "phases"
    kill(phases(project).hung(calls))
    project.command(ranks=3, DELAY=0.002)
    assert project.outcome() == outcome(whole)
    assert sorted(project.calls()) == sorted(twin.calls())


def test_look_ahead_runs_through_phases_and_changes_nothing(project, twin):
    for folder in (project, twin):
        phases(folder).edit("run.toml", "[algorithm]", '[algorithm]\nkind = "generational"')
    project.command(ranks=6, DELAY=0.06)
    assert project.outcome() == outcome(twin.run())
    assert project.show()["usage"]["guesses_used"]


@pytest.mark.parametrize(
    "tables",
    [
        {
            "fitness": {
                "function": lambda x, seed: sphere(x) + seed % 7,
                "goal": "minimize",
                "noisy": True,
            }
        },
        {
            "fitness": {
                "function": lambda x, y: sphere(x) - sphere(y),
                "goal": "minimize",
                "opponents": 2,
            }
        },
        {"fitness": {"builtin": {"kind": "zdt1", "length": 3}}, "genome": None},
        {
            "populations": {
                "2": {"algorithm": {"kind": "messy"}},
                "3": {"algorithm": {"kind": "simulated-annealing"}},
            }
        },
        {
            "populations": {
                "1": {"final": True},
                "2": {
                    "fitness": {
                        "function": lambda x: {"a": x[0], "b": x[1]},
                        "goal": {"a": "minimize", "b": "maximize"},
                    }
                },
                "3": {"fitness": {"noisy": True}},
            }
        },
    ],
    ids=["noisy", "contest", "front", "algorithms", "goals"],
)
def test_islands_of_any_sort_resume_exactly(graph, tables):
    tables = {"genome": REALS | {"step": 2.5}, "islands": {"count": 3, "every": 2}} | tables
    whole = graph(name="whole", **tables)
    for share in (0.3, 0.5, 0.8):
        graph({"evaluations": round(share * whole.evaluations)}, **tables)
    assert outcome(graph(**tables)) == outcome(whole)


@pytest.mark.parametrize("kind", ["messy", "hill-climbing"])
def test_a_better_migrant_is_kept_and_a_worse_one_stays_out(graph, kind):
    populations = {"1": {"algorithm": {"start": [[0, 0, 0]]}}}
    islands = {"count": 2, "every": 1, "migrants": 1}
    result = graph(algorithm={"kind": kind}, islands=islands, populations=populations)
    assert {line["best"] for line in result.populations["2"].history[1:]} == {0}
    assert {line["best"] for line in result.populations["1"].history[2:]} == {0}


def test_an_archive_with_migrants_stays_non_dominated(graph):
    tables = {"fitness": {"builtin": "zdt1"}, "genome": None, "algorithm": {"kind": "paes"}}
    own = graph({"generations": 40}, islands={"count": 3, "every": 2}, **tables).populations["1"]
    assert all(non_dominated(own.generation(n).fitness).all() for n in range(40))


def test_the_last_phase_can_be_lengthened(project, twin):
    phases(project).run()
    for each in (project, phases(twin)):
        each.edit("run.toml", "generations = 5", "generations = 7").run()
    assert project.outcome() == twin.outcome() and len(project.calls()) == len(twin.calls())


def test_a_broken_later_fitness_fails_the_run_and_the_earlier_phase_is_kept(project):
    phases(project).write(
        "model.py", MODEL.format(fault="assert len(x) < 4 or 'MENDED' in os.environ")
    )
    assert "no call has succeeded" in project.command(status=1)
    before = project.calls()
    project.command(MENDED=1)
    assert project.show()["failures"] == 0
    assert project.calls()[: len(before)] == before and len({*project.calls()}) == len(
        project.calls()
    )


def test_an_island_whose_designs_all_fail_draws_new_ones(graph):
    fitness = {"function": lambda x: sphere(x) if x[0] > 2 else None, "goal": "minimize"}
    result = graph(
        {"generations": 25},
        fitness=fitness,
        algorithm={"population": 2},
        islands={"count": 8, "every": 50},
    )
    assert any(own.history[0]["mean"] is None for own in result.populations.values())
    assert all(own.best for own in result.populations.values())


def test_each_command_has_its_own_parameters_timeout_and_folders(project):
    project.write(
        "run.toml",
        """
        edges = [{ source = "a", target = "b" }]
        genome = { kind = "integer", length = 1, low = 1, high = 50 }
        algorithm.population = 4
        fitness = { command = "sleep {{ s }}; echo $(({{ x }} * {{ n }}))", goal = "minimize" }
        [populations]
        a = { fitness.parameters = { n = 1, s = 0 }, fitness.timeout = 0.5, generations = 1 }
        b = { fitness.parameters = { n = 100, s = 0.6 }, generations = 1 }
        """,
    )
    printed = project.command()
    shown = project.show()
    assert shown["best"]["fitness"] == 100 * shown["populations"]["a"]["best"]["fitness"]
    assert "files in run.files/calls/b/" in printed and not shown["failures"]
    assert [len(os.listdir(project.files / "calls" / name)) for name in "ab"] == [1, 1]
    assert project.command("check", "run.toml").count("Results") == 6


def test_export_gives_each_population_its_own_genes_which_start_reads_back(project, graph):
    result = phases(project).run()
    rows = list(csv.DictReader(io.StringIO(project.command("export", "run.toml"))))
    assert {(row["population"], bool(row["x[2]"]), bool(row["x[3]"])) for row in rows} == {
        ("coarse", False, False),
        ("side", True, False),
        ("fine", True, True),
    }
    assert all(
        row["fitness" if row["population"] == "fine" else f"{row['population']}.fitness"]
        for row in rows
    )
    assert {row["population"] for row in rows if row["fitness"]} == {"fine"}
    project.command("export", "run.toml", "--population", "side", "--best", "3", "-o", "side.csv")
    again = graph(
        {"generations": 1}, algorithm={"population": 3, "start": project.folder / "side.csv"}
    )
    assert (
        again.generation(0).genomes[0].tolist() == result.populations["side"].best.genome.tolist()
    )
    assert "Did you mean side?" in project.command(
        "export", "run.toml", "--population", "sid", status=2
    )


def test_edits_of_the_graph_are_refused_but_not_of_its_order(project):
    result = outcome(phases(project).run())
    first = "coarse = { genome.length = 2, generations = 3 }\n"
    project.write("run.toml", PHASES.replace(first, "") + first + "[stop]\ngenerations = 50")
    assert outcome(project.run()) == result
    for old, new, named in (
        ("every = 2", "every = 3", r"edges\[1\].every"),
        ("generations = 3", "generations = 4", "coarse.generations"),
    ):
        with pytest.raises(mpiga.BadInput, match=named):
            project.write("run.toml", PHASES.replace(old, new)).run()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('source = "side"', 'source = "sid"', "Did you mean side"),
        (", generations = 3", "", "fine begins when coarse ends, which it never does"),
        (
            'source = "side", target = "fine", every = 2',
            'source = "fine", target = "coarse"',
            "wait for each other",
        ),
        ("every = 2", "every = 9", "moves nothing"),
        ('"split"', '"join"', "from coarse to fine: x has length 2, and must get length 4"),
        ('"split"', '"model.py:score"', "returned a design that does not fit"),
        ('source = "side", target = "fine"', 'source = "fine", target = "side"', None),
        (
            '{ source = "side", target = "fine", every = 2, translate = "interpolate" },',
            "",
            "Set final = true",
        ),
        ("genome.length = 3", "genome.lenth = 3", "population side: genome.lenth is not a setting"),
        ("genome.length = 3", "fitness.cores = 2", "holds for all"),
    ],
)
def test_a_graph_that_makes_no_sense_is_refused(project, old, new, message):
    with pytest.raises(mpiga.BadInput, match=message or "stop needs at least one"):
        phases(project).edit("run.toml", old, new).run()


def translated(kind, sources, target, *each, **options):
    genomes, goal = [read_genome(table)[0] for table in sources], read_genome(target)[0]
    rows = [genome.encode(design)[None] for genome, design in zip(genomes, each, strict=True)]
    return goal.designs(built_in(kind, options, genomes, goal)(rows, stream(1)), plain=True)[0]


def test_translations_by_hand():
    def path(grid):
        return {"kind": "integer", "length": grid - 1, "low": 0, "high": grid}

    def shield(layers, materials):
        thickness = {"kind": "real", "low": 0, "high": 9, "length": layers}
        return {
            "genes": {
                "t": thickness,
                "m": {"kind": "choice", "values": materials, "length": layers},
            }
        }

    assert translated("midpoints", [path(4)], path(8), [3, 0, 1]) == [3, 6, 3, 0, 1, 2, 5]
    assert translated("interpolate", [path(4)], path(6), [4, 0, 2]) == [4, 2, 0, 1, 2]
    assert translated("join", [path(3), path(4)], path(6), [1, 2], [3, 4, 0]) == [1, 2, 3, 4, 0]
    coarse, fine = shield(2, ["lead", "air"]), shield(4, ["steel", "air", "lead"])
    assert translated(
        "split", [coarse], fine, {"t": [3, 1], "m": ["lead", "air"]}, divide=["t"]
    ) == {"t": [1.5, 1.5, 0.5, 0.5], "m": ["lead", "lead", "air", "air"]}


def test_joined_designs_have_a_part_from_each_source(project):
    shutil.copytree(ROOT / "examples/hierarchical", project.folder, dirs_exist_ok=True)
    table = designs(project.run(fresh=True))
    moved = table["operation"] == MOVED
    wings, tails = (table["genome"][table["parents"][moved, side], :2] for side in (0, 1))
    assert moved.any() and (table["genome"][moved, :4] == np.hstack((wings, tails))).all()


def test_the_users_function_translates_and_feasible_still_holds(graph):
    result = graph(
        populations={
            "a": {"generations": 2, "algorithm": {"kind": "random-search"}},  # of either sign
            "b": {"genome": {"length": 1}, "fitness": {"feasible": lambda x: x[0] > 0}},
        },
        edges=[{"source": "a", "target": "b", "translate": lambda x: x[2:]}],
    )
    table = designs(result)
    moved = table["operation"] == MOVED
    assert (
        moved.any()
        and (table["genome"][moved, 0] == table["genome"][table["parents"][moved, 0], 2]).all()
    )
    assert (table["genome"][table["population"] == 1, 0] > 0).all()


def example(name, tmp_path, **changes):
    table = tomllib.loads((ROOT / "examples" / name).read_text())
    return mpiga.run(table | {"output": tmp_path / "run.h5"} | changes, progress=False, fresh=True)


def test_multi_grid_solves_grid_128_and_beats_one_grid_on_the_curved_path(tmp_path):
    straight = example("multigrid/run.toml", tmp_path)
    assert straight.best.genome.tolist() == [*range(1, 128)] and straight.evaluations < 15_000
    curved = example("multigrid/curved.toml", tmp_path)
    best, stop = curved.best.fitness, {"evaluations": 10 * curved.evaluations}
    fitness = {"builtin": {"kind": "shortest-path", "grid": 64, "toll": 2}}
    one = example(
        "multigrid/curved.toml", tmp_path, fitness=fitness, populations=None, edges=None, stop=stop
    )
    assert -1.6985 > best > max(one.best.fitness, -1.71)


def test_the_messy_ga_solves_scattered_traps_where_the_plain_one_fails(tmp_path):
    messy = example("messy/run.toml", tmp_path)
    assert messy.best.fitness == 200
    stop = {"evaluations": 2 * messy.evaluations}
    plain = {"kind": "screened", "population": 480}
    assert example("messy/run.toml", tmp_path, algorithm=plain, stop=stop).best.fitness < 190


def test_messy_strings_shrink_to_the_eras_order_and_are_then_joined(run):
    result = run(
        sphere,
        {"kind": "bit", "length": 16},
        {"generations": 12},
        {"kind": "messy", "order": 1, "keep": 0.5},
    )
    named = [
        (own[1:] != own[0]).sum(axis=1).max()
        for own in (result.generation(n).genomes for n in range(1, 7))
    ]
    assert named == [15, 8, 4, 2, 1, 2]
