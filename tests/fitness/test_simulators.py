"""External programs, driven from the run file alone."""

import csv
import os
import signal
import sys

import pytest
from support import finish, kill, wait_until

import mpiga

RUN = """
seed = 2
algorithm.population = 8
stop = {{ {stop} }}
[genome.genes]
size = {{ kind = "real", low = 0, high = 1 }}
name = {{ kind = "choice", values = ["a b; c", "it's $HOME `x` \\"q\\" \\\\"] }}
[fitness]
goal = {goal}
{fitness}
"""


def simulator(project, fitness, stop="generations = 2", goal='"minimize"'):
    if "templates" not in fitness:  # so that every gene is used
        project.write("genes.template", "{{ size }} {{ name }}")
        fitness += '\ntemplates.genes = "genes.template"'
    return project.write("run.toml", RUN.format(fitness=fitness, stop=stop, goal=goal))


def kept(project):
    return sorted((project.files / "calls").iterdir())


def test_templates_inputs_and_outputs(projects):
    project = projects("a folder's name")
    project.write("deck.template", b"size {{ size }}\r\n\xe9 {{ seed }} {{ cores }}\r\n{{ name }}")
    project.write("mesh.dat", "mesh").write("case/old.json", '{"n": 99}')
    project.write(
        "simulate",
        """\
        #!/bin/sh
        test -L mesh.dat && test ! -L case && test ! -e case/old.json || exit 1
        echo '{"n": 7}' > case/old.json
        awk 'NR == 1 { print "total dose = " $2 }' "$1"
        """,
        executable=True,
    )
    fitness = """
    command = "./simulate in/deck > log.txt"
    templates = { "in/deck" = "deck.template" }
    link = ["mesh.dat"]
    copy = ["case"]
    outputs.dose = { file = "log.txt", after = "total dose" }
    outputs.n = { file = "case/old.json", key = "n" }
    """
    best = simulator(project, fitness, goal='{ dose = "minimize" }').run().best
    assert best.results == {"dose": best.genome["size"], "n": 7}
    (folder,) = kept(project)
    first, second, _ = (folder / "in/deck").read_bytes().split(b"\r\n")
    assert first == f"size {best.fitness}".encode()
    assert second.split()[0] == b"\xe9" and int(second.split()[1]) % 2 == 1
    assert (project.folder / "case/old.json").read_text() == '{"n": 99}'
    assert [path.name for path in project.files.iterdir()] == ["calls"]


@pytest.mark.parametrize(
    "command",
    [
        "'./count {{ name }}'",
        """'./count "{{ name }}"'""",
        '''"./count '{{ name }}'"''',
        """'sh ./count {{ name | lower | replace("$home", "$HOME") }}'""",
        '["./count", "{{ name }}"]',
        '["sh", "{{ here }}/count", "{{ name }}"]',
    ],
)
def test_a_genes_text_stays_one_argument(project, command):
    project.write("count", '#!/bin/sh\nprintf %s "$1" > got\necho $#', executable=True)
    result = simulator(project, f'command = {command}\nkeep = "all"').run()
    rows = list(csv.DictReader(project.outcome()["designs"]))
    assert len(kept(project)) == result.evaluations and len({row["name"] for row in rows}) == 2
    for row in rows:
        assert row["fitness"] == "1.0"
        assert (project.files / row["folder"] / "got").read_text() == row["name"]


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ("echo boom >&2; exit 4", "the command exited with status 4"),
        ("kill -SEGV $$", "killed by signal 11"),
        ("echo DIVERGED boom", "the output holds 'DIVERGED'"),
        ("echo boom; echo '*****'; exit", "standard output has no number as its last line"),
        ("echo boom; sleep 600", "ran past its timeout"),
    ],
)
def test_a_failed_call_keeps_its_cause_output_and_folder(project, action, cause):
    command = f"{{% if size > 0.7 %}}{action}; {{% endif %}}echo {{{{ size }}}}"
    fitness = f'command = "{command}"\nfail_if = "DIVERGED"\ntimeout = 1'
    result = simulator(project, fitness, "generations = 1").run()
    (group,) = result.saved.state.causes
    assert cause in group.cause and ("boom" in group.detail) == ("boom" in action)
    assert sum(path.name.startswith("failed-") for path in kept(project)) == result.failures
    assert not project.processes()


def test_only_the_best_and_the_first_failures_are_kept(project):
    fitness = (
        'command = "echo {{ size }} | tee out; exit {{ (size * 1e6) | int % 2 }}"\nretries = 0'
    )
    simulator(project, fitness, "evaluations = 70").edit("run.toml", "n = 8", "n = 30")
    project.command(ranks=3)
    result = project.run()
    rows = list(csv.DictReader(project.outcome()["designs"]))
    first = [row["size"] for row in rows if row["failure"]][:20]
    assert result.failures > 20
    kept_sizes = [float((folder / "out").read_text()) for folder in kept(project)]
    assert sorted(kept_sizes) == pytest.approx(sorted([*map(float, first), result.best.fitness]))


def test_scratch_is_used_and_left_empty(project, tmp_path, monkeypatch):
    monkeypatch.setenv("FAST", str(tmp_path / "fast"))
    fitness = 'command = "pwd >> {{ here }}/calls.log; echo 1"\nscratch = "$FAST/x"\nkeep = "none"'
    simulator(project, fitness).run()
    assert all(line.startswith(f"{tmp_path}/fast/x/") for line in project.calls())
    assert len(set(project.calls())) > 8
    assert not list((tmp_path / "fast/x").iterdir()) and not project.files.exists()


def test_a_simulator_may_call_mpirun(project):
    project.write(
        "solve.py",
        """
        from mpi4py import MPI
        total = MPI.COMM_WORLD.reduce(1)
        if total:
            print(total)
        """,
    )
    fitness = f'command = "mpirun -n {{{{ cores }}}} {sys.executable} ./solve.py"\ncores = 2'
    simulator(project, fitness, "evaluations = 2").command(ranks=2)
    assert (project.show()["best"]["fitness"], project.show()["failures"]) == (2, 0)


@pytest.mark.parametrize("ranks", [0, 2])
def test_simulators_killed_with_the_job_have_not_failed(project, ranks):
    fitness = 'command = "touch {{ here }}/begun; sleep $NAP; echo 1"\nretries = 0'
    job = simulator(project, fitness, "evaluations = 2").start(ranks=ranks, NAP=600)
    wait_until(
        lambda: sum(process.name() == "sleep" for process in project.processes()) == max(1, ranks)
    )
    for process in project.processes():  # a scheduler may reach the programs first
        if process.name() == "sleep":
            os.kill(process.pid, signal.SIGTERM)
    kill(job, signal.SIGTERM)
    job.communicate(timeout=60)
    finish(project.start(NAP=0))
    assert project.show()["failures"] == 0 and not project.processes()


def test_a_program_that_never_works_shows_the_end_of_its_output(project):
    with pytest.raises(mpiga.RunFailed, match=r"(?s)status 127.*simulat: .*not found"):
        simulator(project, 'command = "simulat deck"').run()


@pytest.mark.parametrize(
    ("fitness", "words"),
    [
        ('command = "./absent"', "absent does not exist"),
        ('command = "./plain"', "needs: chmod"),
        ('command = "echo {{ sise }}"', "uses sise, which is not defined. Did you mean size"),
        ('command = "echo {{ size"', "fitness.command, line 1"),
        ('command = "x"\ntemplates = { "../deck" = "plain" }', "inside the call's folder"),
        ('command = "x"\nlink = "case"\ntemplates = { "case/a" = "plain" }', "Use copy, not link"),
        ('command = "x"\ncopy = "."', "holds the run itself"),
        ('command = "x"\noutputs.a = { pattern = "(" }', "not a regular expression"),
        ('command = "x"\noutputs = { a = {}, b = {} }', "fitness.goal must name an output"),
        ('command = "x"\nkeep = "bests"', "Did you mean best"),
        ('function = "plain.py:f"\nfail_if = "x"', "fitness.fail_if needs fitness.command"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(project, fitness, words):
    with pytest.raises(mpiga.BadInput, match=words):
        simulator(project.write("plain", "").write("case/a", ""), fitness).run()
    assert not project.files.exists()


def test_a_scratch_variable_that_is_not_set_is_named(project):
    with pytest.raises(mpiga.RunFailed, match=r"uses \$NOWHERE"):
        simulator(project, 'command = "echo 1"\nscratch = "$NOWHERE/a"').run()


def test_a_gene_that_nothing_uses_is_refused(project):
    project.write("deck", "{{ size }} {name}")
    with pytest.raises(mpiga.BadInput, match="the gene name is in no template"):
        simulator(project, 'command = "echo 1"\ntemplates.deck = "deck"').run()


def test_a_read_step_joins_the_outputs(project):
    post = """
    def results(folder):
        size = float((folder / "out").read_text())
        assert size < 0.7, "diverged"
        return {"cost": size * float(open("price").read()), "sizes": [size, 2 * size]}
    """
    fitness = """
    command = "echo {{ size }} | tee out"
    outputs.printed = {}
    read = "post.py:results"
    limits.sizes.min = 0.1
    """
    project.write("post.py", post).write("price", "3")
    result = simulator(project, fitness, goal='{ cost = "minimize" }').run()
    size = result.best.results["printed"]
    assert result.best.results == {"printed": size, "cost": 3 * size, "sizes": [size, 2 * size]}
    assert size >= 0.1 and "diverged" in result.saved.state.causes[0].cause
    for name in ("price", "post.py"):
        with pytest.raises(mpiga.BadInput, match=f"{name} changed"):
            project.write(name, (project.folder / name).read_text() + "\n").run()


def test_a_wildcard_may_not_match_an_input(project):
    with pytest.raises(mpiga.BadInput, match=r"also matches the input genes"):
        simulator(project, 'command = "x"\noutputs.a.file = "g*"').run()


def test_write_protected_inputs_are_pruned_and_unreadable_ones_named(project):
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner"]
    prefix = as_a_user if os.geteuid() == 0 else []
    project.write("case/mesh/points", "")
    for path in ("case/mesh/points", "case/mesh", "case"):
        (project.folder / path).chmod(0o555)
    fitness = 'command = "mkdir -p a/b; chmod 0 a; echo {{ size }}"\ncopy = "case"'
    simulator(project, fitness).command(prefix=prefix)
    assert len(kept(project)) == 1
    (project.folder / "case/mesh/points").chmod(0)
    printed = project.command("run.toml", "--fresh", prefix=prefix, status=2)
    assert printed == "mpiga: run.toml: case/mesh/points cannot be read: Permission denied.\n"
