"""Edits between starts: what goes on, what is refused, and starting from known designs."""

import csv
from dataclasses import dataclass

import numpy as np
import pytest
from support import kill

import mpiga
from mpiga.fitness.read import FITNESS_OPTIONS
from mpiga.options import ChangesScores, Free, declared


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ("high = 5", "high = 6", "genome.high is 6.0, but was 5.0"),
        ("seed = 3", "seed = 4", "seed is 4, but was 3"),
        ("population = 10", "population = 11", "algorithm.population"),
        ("population = 10", 'population = 10\nselection = "top"', "algorithm.selection"),
        ("population = 10", "population = 10\nstart = [[0, 0, 0, 0]]", "algorithm.start"),
        ("minimize", "maximize", "fitness.goal"),
        ("[genome]", "noisy = true\n[genome]", "fitness.noisy"),
    ],
)
def test_an_edit_that_makes_another_run_is_refused_by_name(project, old, new, key):
    project.sphere().run()
    before = project.output.read_bytes()
    with pytest.raises(mpiga.BadInput, match=rf'{key}.*--fresh.*start = "run.h5"'):
        project.edit("run.toml", old, new).run(keep_scores=True)
    assert project.output.read_bytes() == before


def test_harmless_edits_resume(project, twin):
    kill(project.sphere().hung(15))
    project.write(
        "run.toml",
        """
        # now with a comment
        seed = 3
        stop = { generations = 4, time = "1h" }
        batch = { scheduler = "slurm", ranks = 4, time = "1h" }
        algorithm = { tries = 6, kind = "screened", population = 10 }
        genome = { high = 5.0, low = -5, length = 4, kind = "real", scale = "linear" }
        [fitness]
        goal = "minimize"
        function = "model.py:score"
        timeout = "5m"
        retries = 3
        look_ahead = false
        """,
    ).run()
    twin.sphere().run()
    assert project.outcome() == twin.outcome() and project.calls() == twin.calls()


def test_the_order_of_named_genes_may_change(project, twin):
    head = 'seed = 1\nfitness = { function = "m.py:f", goal = "maximize" }\nstop.generations = {}\n'
    a, b = 'genome.genes.a = { kind = "real", low = 0, high = 1 }\n', 'genome.genes.b = "bit"\n'
    for each in (project, twin):
        each.write("m.py", "def f(d): return d['a'] + d['b']")
    project.write("run.toml", head.replace("{}", "2") + a + b).run()
    project.write("run.toml", head.replace("{}", "4") + b + a.replace("0,", "0.0,")).run()
    twin.write("run.toml", head.replace("{}", "4") + a + b).run()
    assert project.outcome() == twin.outcome()


PYTHON = {
    "model.py": "from helpers.maths import total\ndef score(x): return total(x)",
    "helpers/maths.py": "from . import units\ndef total(x): return x.sum() * units.SCALE",
    "helpers/units.py": "SCALE = 2",
    "own.py": "def mutate(genomes, rng): return genomes + rng.normal(size=genomes.shape)",
    "unused.py": "",
}


@pytest.mark.parametrize("name", list(PYTHON))
def test_an_edit_of_the_code_needs_keep_scores(project, name):
    for file, text in PYTHON.items():
        project.write(file, text)
    operations = 'operations = [{ mutation = "own.py:mutate" }]'
    project.settings(algorithm=operations).run()
    project.write(name, PYTHON[name] + "\n# edited").settings("generations = 5", "", operations)
    if name != "unused.py":
        with pytest.raises(mpiga.BadInput, match=f"{name} changed .* --keep-scores"):
            project.run()
        project.run(keep_scores=True)
    assert project.settings("generations = 6", "", operations).run().generations == 6


SIMULATOR = {
    "run.toml": """
        genome = { kind = "bit", length = 8 }
        stop.evaluations = 2
        [fitness]
        command = "./simulate deck"
        templates = { deck = "deck.template" }
        link = ["mesh.dat"]
        copy = ["case"]
        goal = "maximize"
        """,
    "simulate": "#!/bin/sh\necho 1\n",
    "deck.template": "{{ x }}",
    "mesh.dat": "",
    "case/system/controls": "",
}


@pytest.mark.parametrize("name", list(SIMULATOR))
def test_an_edit_of_a_simulators_input_needs_keep_scores(project, name):
    for file, text in SIMULATOR.items():
        project.write(file, text, executable=file == "simulate")
    project.run()
    if name == "run.toml":
        name = project.edit(name, "simulate deck", "simulate -q deck") and "fitness.command"
    else:
        project.write(name, SIMULATOR[name] + "\n")
    with pytest.raises(mpiga.BadInput, match=f"{name} changed .* --keep-scores"):
        project.run()


def test_a_score_that_is_only_in_the_journal_counts_as_a_success(project):
    kill(project.sphere().hung(1))
    with pytest.raises(mpiga.BadInput, match="--keep-scores"):
        project.sphere("x = 2 * x").run()


def test_an_edit_while_the_job_runs_does_not_reach_it(project, twin):
    fault = "if x[0] > 2: open('model.py', 'w').write('def score(x): return 0'); os._exit(1)"
    history = project.sphere(fault).run().history
    assert history == twin.sphere("if x[0] > 2: return").run().history


@pytest.mark.parametrize("wrap", [float, lambda scale: [scale]])
def test_another_callable_is_noticed(tmp_path, wrap):
    def run(scale, generations):
        scale = wrap(scale)
        return mpiga.run(
            {
                "output": tmp_path / "run.h5",
                "fitness": {"function": lambda x: (scale * x).sum(), "goal": "minimize"},
                "genome": {"kind": "bit", "length": 20},
                "stop": {"generations": generations},
            }
        )

    run(1, 2)
    assert run(1, 3).generations == 3
    with pytest.raises(mpiga.BadInput, match=r"fitness\.function changed"):
        run(-1, 4)


def test_fresh_never_overwrites(project):
    first = project.sphere().run().history
    kill(project.sphere(seed=4).hung(len(project.calls()) + 5, words=("run.toml", "--fresh")))
    assert "Moved the earlier run to run.2.h5" in project.command("run.toml", "--fresh")
    assert mpiga.load(project.folder / "run.1.h5").history == first
    calls = len(project.calls())
    project.edit("run.toml", "seed = 4", 'seed = 4\noutput = "run.2.h5"').run()
    assert len(project.calls()) - calls == mpiga.load(project.output).evaluations - 5


def test_one_start_design_is_scored_and_the_rest_are_random(project):
    first = project.sphere(algorithm="start = [[0, 0, 0.5, 0]]").run().generation(0).genomes
    assert first[0].tolist() == [0, 0, 0.5, 0] and len(np.unique(first, axis=0)) == 10


def test_start_from_the_run_itself_with_narrower_bounds(project):
    project.sphere(stop="generations = 8").run()
    old = csv.DictReader(project.outcome()["designs"])
    inside = [row for row in old if all(float(row[f"x[{n}]"]) <= 3 for n in range(4))]
    project.settings(algorithm='start = "run.h5"').edit("run.toml", "high = 5", "high = 3")
    first = project.run(fresh=True).generation(0)
    assert first.fitness.tolist() == sorted(float(row["fitness"]) for row in inside)[:10]
    assert project.edit("run.toml", "generations = 4", "generations = 5").run().generations == 5


MIXED = """
fitness = { function = "m.py:f", goal = "minimize" }
algorithm = { population = 3, start = START }
stop.generations = 1
[genome.genes]
Radius = { kind = "real", low = -2, high = 2000 }
turns = { kind = "integer", low = 0, high = 8, step = 2, length = 2 }
metal = { kind = "choice", values = ["lead", "=1+1", "a;b", 2.5] }
"""
CLEAN = "Radius,turns[0],turns[1],metal\n1.25,0,2,lead\n-0.5,8,4,2.5\n"


def started(project, start, text=""):
    project.write("m.py", "def f(d): return d['Radius']").write("start.csv", text)
    genomes = project.write("run.toml", MIXED.replace("START", start)).run().generation(0).genomes
    return [(d["Radius"], d["turns"].tolist(), d["metal"]) for d in genomes]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").upper(),
        "My designs,,,\n\n" + CLEAN.replace("lead\n", "lead\n,,,\n") + "\n\n",
        'note,metal,turns[1],turns[0], radius\nä, lead,2,0,"1,25"\n,2.50,4.0,8,-5E-01\n'.encode(
            "cp1252"
        ),
    ],
)
def test_a_csv_as_spreadsheets_save_it(project, text):
    assert started(project, '"start.csv"', text)[:2] == [
        (1.25, [0, 2], "lead"),
        (-0.5, [8, 4], 2.5),
    ]


@pytest.mark.parametrize(
    ("start", "text", "words"),
    [
        (
            '"start.csv"',
            CLEAN.replace("-0.5", "-3"),
            "start.csv, row 3: Radius is -3.0, but must lie",
        ),
        (
            '"start.csv"',
            CLEAN.replace(",0,2", ",0,3"),
            r"row 2: turns\[1\] is 3, but must be on a step",
        ),
        ('"start.csv"', CLEAN.replace("lead", "leed"), "row 2: metal is 'leed'. Did you mean lead"),
        ('"start.csv"', CLEAN.replace("1.25", '"1,250"'), "could mean 1.25 or 1250"),
        ('"start.csv"', CLEAN.replace(",", ";").replace("1.25", "1.250"), "could mean"),
        ('"start.csv"', CLEAN.replace("1.25", "1,25"), "row 2 has more cells than the header"),
        ('"start.csv"', CLEAN.replace("1.25", ""), "row 2: Radius is '', but must be a number"),
        ('"start.csv"', CLEAN.replace("1.25", "nan"), "row 2: Radius is nan"),
        ('"start.csv"', CLEAN.replace("metal", "alloy"), "has no column metal"),
        ('"start.csv"', CLEAN.encode("utf-16"), "is not UTF-8"),
        ('"start.csv"', CLEAN + "1,0,0,lead\n" * 2, "has 4 designs, but the population is 3"),
        ('"other.csv"', "", "other.csv does not exist"),
        ('[{ Radius = 1, turns = [0], metal = "lead" }]', "", "row 1: turns has 1 values"),
        ("[{ Radius = 1, turns = [0, 0] }]", "", "row 1: it lacks the gene metal"),
    ],
)
def test_a_bad_start_names_its_row_and_gene(project, start, text, words):
    with pytest.raises(mpiga.BadInput, match=words):
        started(project, start, text)
    assert not project.output.exists()


def test_start_reads_back_the_best_of_an_export(project, twin):
    designs = '[{ Radius = 0.1, turns = [0, 2], metal = "=1+1" }, '
    designs += '{ Radius = -1, turns = [8, 8], metal = "a;b" }]'
    expected = started(twin, designs)
    twin.command("export", "run.h5", "-o", "a.csv")
    text = (twin.folder / "a.csv").read_text()
    assert "'=1+1" in text
    longer = text + text.splitlines()[1].replace("0.1", "1999.9") + "\n"
    assert started(project, '"start.csv"', longer) == sorted(expected)


def test_a_program_in_the_home_folder_is_watched_even_while_it_runs(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.folder))
    project.write("bin/solve", "#!/bin/sh\nsleep 0.1; echo 1; echo '#' >> $0\n", executable=True)
    project.settings().edit(
        "run.toml", 'function = "model.py:score"', 'command = "~/bin/solve {{ x }}"'
    )
    with pytest.raises(mpiga.RunFailed, match="solve was edited while the job ran"):
        project.run()


def test_a_new_key_is_compared_unless_it_says_that_it_is_free(project, monkeypatch):
    @dataclass(kw_only=True)
    class NewKeys:
        mesh: int = 1
        solver: ChangesScores[int] = 1
        colour: Free[int] = 1

    project.sphere().run()
    for name, parameter in declared(NewKeys).items():
        monkeypatch.setitem(FITNESS_OPTIONS, name, parameter)
    assert project.settings(fitness="colour = 2", stop="generations = 5").run().generations == 5
    with pytest.raises(mpiga.BadInput, match=r"fitness\.mesh is 2, but was 1"):
        project.settings(fitness="mesh = 2").run()
    with pytest.raises(mpiga.BadInput, match=r"fitness\.solver changed .* --keep-scores"):
        project.settings(fitness="solver = 2").run()
