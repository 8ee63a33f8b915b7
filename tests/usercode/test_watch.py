"""One fitness a run: whatever calls read is watched, and what they write is in nobody's way."""

import contextlib
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import sysconfig

import numpy as np
import pytest
from support import REALS, finish, kill, outcome

import mpiga

RUN = """
seed = 1
genome = {{ kind = "real", length = 1, low = 0, high = 1 }}
algorithm.population = 4
stop.generations = 2
[fitness]
goal = "minimize"
{}
"""
FUNCTION = 'function = "model.py:score"'
LOG = "echo {{ x }} >> {{ here }}/calls.log; "


def function(body, top="", name="offset"):
    model = f"""import os, sys, time
{top}
def score(x):
    open("calls.log", "a").write(f"{{x}}\\n")
    time.sleep(float(os.environ.get("PAUSE", 0)))
    return x[0] + {body}
"""
    return {"run.toml": RUN.format(FUNCTION), "model.py": model, name: "1000"}


def command(line, files, keys=""):
    return {
        "run.toml": RUN.format(f"command = '''{LOG}sleep ${{PAUSE:-0}}; {line}'''\n{keys}")
    } | files


ADD = "awk '{ print $1 + {{ x }} }' "
# Each has a file with 1000 in it, which every score depends on.
FITNESSES = {
    "data read by each call": function("float(open('offset').read())"),
    "data read on import": function("OFFSET", "import numpy; OFFSET = numpy.loadtxt('offset')"),
    "data outside the folder": function("float(open('../offset').read())", name="../offset"),
    "a module on sys.path": function("physics.A", "sys.path.append('lib'); import physics")
    | {"offset": "", "lib/physics.py": "A = 1000"},
    "a program of a function": function(
        "float(subprocess.check_output('./solve'))", "import subprocess"
    )
    | {"offset": "", "solve": "#!/bin/sh\necho 1000"},
    "data of a function's program": function("float(os.popen('cat off$(echo set)').read())"),
    "data read by threads": function(
        "sum(ThreadPoolExecutor(8).map(lambda n: float(open(f'part{n}').read()), range(40)))",
        "from concurrent.futures import ThreadPoolExecutor",
        name="part39",
    )
    | {f"part{n}": "0" for n in range(39)},
    "data that a program reads on import": function(
        "A", "A = float(os.popen('cat off$(echo set)').read())"
    ),
    "data named in the command": command(ADD + "{{ here }}/offset", {"offset": "1000"}),
    "data picked by a gene": command(
        ADD + "{{ here }}/data/{{ x | length }}.txt", {"data/1.txt": "1000"}
    ),
    "data named in a deck": command(
        ADD + '"$(cat deck)"', {"t": "{{ here }}/a", "a": "1000"}, 'templates.deck = "t"'
    ),
    "a copied input": command(ADD + "case/a", {"case/a": "1000"}, 'copy = "case"'),
    "a linked input": command(ADD + "case/a", {"case/a": "1000"}, 'link = "case"'),
    "a solver behind a wrapper": command(
        "./wrap",
        {"wrap": '#!/bin/sh\nexec "${0%/*}/bin/solve"', "bin/solve": "#!/bin/sh\necho 1000"},
    ),
    "a module of a program": command(
        f"{sys.executable} -SB ./solve.py",
        {"solve.py": "import physics; print(physics.A)", "physics.py": "A = 1000"},
    ),
    "data that nothing names": command(
        "./solve", {"solve": "#!/bin/sh\ncd $(dirname $0); cat off$(echo set)", "offset": "1000"}
    ),
}


def set_up(project, files):
    """Write the files, and return the name of the one that the scores depend on."""
    for name, text in files.items():
        project.write(name, text, executable=text.startswith("#!"))
    return next((name for name, text in files.items() if "1000" in text), None)


def longer(project, generations=3):
    text = project.run_file.read_text()
    return project.write("run.toml", re.sub(r"(?<=stop.generations = )\d+", str(generations), text))


def scores(project):
    return next(mpiga.load(project.output).blocks("designs"))["results/fitness"]


@pytest.mark.parametrize("kind", FITNESSES)
def test_an_edit_between_starts_is_refused_by_name(project, kind):
    name = set_up(project, FITNESSES[kind])
    project.run()
    result = longer(project).run()
    assert len(project.calls()) == result.evaluations  # an ordinary resume repeats nothing
    before = project.output.read_bytes()
    longer(project.edit(name, "1000", "2000"), 4)
    for _ in range(2):
        with pytest.raises(mpiga.BadInput, match=f"{name}.* changed .* --keep-scores"):
            project.run()
    assert project.output.read_bytes() == before
    project.run(keep_scores=True)
    assert longer(project, 5).run().generations == 5 and scores(project)[-1] >= 2000


@pytest.mark.parametrize("kind", FITNESSES)
def test_an_edit_during_the_job_never_mixes_scores(project, kind):
    name = set_up(project, FITNESSES[kind])
    job = longer(project, 10**6).start(PAUSE=0.01)
    project.wait_for_calls(6)
    project.write("new", (project.folder / name).read_text().replace("1000", "2000"), True)
    (project.folder / "new").replace(project.folder / name)
    assert f"{name} was edited while the job ran" in finish(job, status=1)
    project.edit(name, "2000", "1000").edit("run.toml", "1000000", "9").run()
    assert (scores(project) < 2000).all()


def test_a_row_that_is_added_during_the_first_call_is_not_taken_for_a_log(project):
    total = "awk '{ sum += $1 } END { print sum + {{ x }} }' {{ here }}/rows; "
    edit = "test -e {{ here }}/done || { echo 1 | dd of={{ here }}/rows oflag=append conv=notrunc; "
    set_up(project, command(total + edit + ": > {{ here }}/done; }", {"rows": "1\n"}))
    with pytest.raises(mpiga.RunFailed, match="rows was edited while the job ran"):
        project.run()


def test_a_job_that_an_edit_has_stopped_does_not_go_on_by_itself(project):
    set_up(project, function("float(open('offset').read()) * (x[0] > 9)"))
    job = longer(project, 10**6).start(PAUSE=0.01)
    project.wait_for_calls(3)
    project.write("offset", "2000")
    assert "offset was edited" in finish(job, status=1)
    assert "offset changed" in project.command(status=2)


def test_a_database_that_calls_only_read_is_watched(project):
    def store(value):
        with contextlib.closing(sqlite3.connect(project.folder / "db")) as database:
            database.executescript(f"drop table if exists a; create table a as select {value}")

    query = "sqlite3.connect('db').execute('select * from a').fetchone()[0]"
    set_up(project, function(query, "import sqlite3"))
    store(1000)
    job = longer(project, 10**6).start(PAUSE=0.01)
    project.wait_for_calls(3)
    store(2000)
    assert "db was edited" in finish(job, status=1)


@pytest.mark.parametrize("folder", ["", "cases/"])
def test_a_new_file_in_a_folder_that_calls_list_is_noticed(project, folder):
    count = f"len(glob.glob('{folder}*.case'))"
    set_up(project, function(count, "import glob") | {f"{folder}a.case": ""})
    project.run()
    assert longer(project).run().evaluations == len(project.calls())
    with pytest.raises(mpiga.BadInput, match="a saved design now gives"):
        project.write(f"{folder}b.case", "").run()


def test_a_script_that_a_function_only_mentions_may_be_edited(project):
    top = "import subprocess; HINT = 'now run plot.py'"
    set_up(project, function("0", top) | {"plot.py": "pass"})
    project.run()
    assert longer(project.write("plot.py", "print()")).run().generations == 3


def test_an_edit_after_a_kill_in_the_first_generation_is_refused(project):
    set_up(project, FITNESSES["data read by each call"])
    job = project.edit("run.toml", "population = 4", "population = 9999").start(PAUSE=0.01)
    project.wait_for_calls(3)
    kill(job)
    assert "offset changed" in project.write("offset", "7").command(status=2)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_compiled_module_is_watched(project):
    def build(value):
        source = f"""#include <Python.h>
        static PyModuleDef about = {{PyModuleDef_HEAD_INIT, "physics"}};
        PyMODINIT_FUNC PyInit_physics(void) {{
            PyObject *made = PyModule_Create(&about);
            PyModule_AddIntConstant(made, "A", {value});
            return made;
        }}"""
        words = f"cc -shared -fPIC -I{sysconfig.get_path('include')} -o physics.so -x c -".split()
        if subprocess.run(words, input=source.encode(), cwd=project.folder).returncode:
            pytest.skip("needs Python's headers")

    set_up(project, function("physics.A", "import physics"))
    build(1)
    project.run()
    build(2)
    with pytest.raises(mpiga.BadInput, match=r"physics\.so changed"):
        longer(project).run()


WRITTEN_BY_CALLS = {
    "a function's cache": function("len(open('own').read()) * open('own', 'w').write('.') * 0"),
    "a function's counter": function("(f := open('own', 'r+')).write(f.read() + '.') * 0"),
    "a redirection": command("echo {{ x }} | tee {{ here }}/own", {}),
    "a program's log": command(
        "./solve {{ here }}/own {{ x }}", {"solve": '#!/bin/sh\necho $2 >> "$1"; echo $2'}
    ),
    "a linked folder": command("echo {{ x }} | tee -a cache/own", {}, 'link = "cache"'),
}


@pytest.mark.parametrize("kind", WRITTEN_BY_CALLS)
def test_what_calls_write_costs_no_call_and_blocks_no_resume(project, kind):
    output = "cache/own" if kind == "a linked folder" else "own"
    set_up(project, WRITTEN_BY_CALLS[kind] | {output: "from an earlier run"})
    job = project.edit("run.toml", "[fitness]", "[fitness]\nlook_ahead = false").start(ranks=2)
    finish(job)
    project.write(output, "emptied by hand")
    assert longer(project).run().evaluations == len(project.calls())


def test_a_file_that_a_program_rewrites_costs_two_calls(project):
    solve = "#!/bin/sh\necho $2 $$ | dd of=$1 2>/dev/null; echo $2"
    set_up(project, command("./solve {{ here }}/own {{ x }}", {"solve": solve, "own": "earlier"}))
    project.run()
    assert longer(project).run().evaluations == len(project.calls()) - 2


@pytest.mark.parametrize(("kind", "reruns"), [("data read by each call", 0), ("a copied input", 1)])
def test_an_unrelated_edit_costs_a_call_only_where_reads_are_unseen(project, twin, kind, reruns):
    files = FITNESSES[kind] | {"notes.txt": "to do"}
    set_up(project, files)
    set_up(twin, files)
    project.run()
    longer(project.write("notes.txt", "done")).run()
    assert longer(project, 4).run().evaluations == len(project.calls()) - reruns
    assert project.outcome() == outcome(longer(twin, 4).run())


def test_a_moved_run_resumes_with_no_call_repeated(project, twin):
    set_up(project, FITNESSES["a solver behind a wrapper"] | {"notes.txt": "to do"})
    project.run()
    shutil.copytree(project.folder, twin.folder, dirs_exist_ok=True, copy_function=shutil.copy)
    shutil.rmtree(project.folder)
    assert longer(twin).run().evaluations == len(twin.calls())


def as_the_first_release_saved_it(project, monkeypatch, digests):
    """Run the project, and save it as that release did, with no notes on watched files."""
    head = mpiga.engine.run.make_head

    def old_head(*arguments, **named):
        made = head(*arguments, **named)
        made.state.watched = {}
        made.state.digests |= digests
        return made

    with monkeypatch.context() as patch:
        patch.setattr("mpiga.engine.run.make_head", old_head)
        project.run()


def test_what_the_first_release_did_not_note_is_watched_from_then_on(project, monkeypatch):
    import mpiga.engine.run

    set_up(project, FITNESSES["data named in the command"])
    as_the_first_release_saved_it(project, monkeypatch, {})
    assert longer(project).run().evaluations == len(project.calls())
    with pytest.raises(mpiga.BadInput, match="offset changed"):
        project.write("offset", "1").run()


def test_a_number_that_the_first_release_misread_is_noticed(project, monkeypatch):
    import mpiga.engine.run

    set_up(project, command("echo Cd 7; echo 'Cd(r) 8'", {}, 'outputs.fitness.after = "Cd"'))
    with monkeypatch.context() as patch:
        patch.setattr("mpiga.fitness.outputs.Output.read", lambda *_: 8.0)
        patch.setattr("mpiga.execution.runner.runs_in_rank", lambda _: True)
        as_the_first_release_saved_it(project, monkeypatch, {})
    with pytest.raises(mpiga.BadInput, match=r"read for fitness \(7.0, not 8.0\)"):
        longer(project).run()


POPULATIONS = """
seed = 1
genome = { kind = "real", length = 1, low = 0, high = 1 }
stop.generations = 2
fitness.goal = "minimize"
populations.coarse.fitness.function = "coarse/model.py:score"
populations.fine = { final = true, fitness.function = "fine/model.py:score" }
"""


@pytest.mark.parametrize("edited", ["coarse/model.py", "fine/model.py", "coarse/helper.py"])
def test_folders_with_modules_of_one_name_keep_their_own(project, edited):
    for folder, value in (("coarse", 1), ("fine", 2)):
        project.write(f"{folder}/helper.py", f"A = {value}")
        project.write(f"{folder}/model.py", "def score(x):\n import helper\n return helper.A")
    populations = project.write("run.toml", POPULATIONS).run().populations
    assert (populations["coarse"].best.fitness, populations["fine"].best.fitness) == (1, 2)
    with pytest.raises(mpiga.BadInput, match=f": {edited} changed"):
        project.write(edited, (project.folder / edited).read_text() + " + 1").run()


def test_each_run_loads_its_modules_afresh_and_leaves_the_scripts_own(project, monkeypatch):
    model = """
    import helper
    A = float(open("a").read())
    def score(x): return x[:, 0] * 0 + A + helper.B
    """
    project.write("model.py", model).write("run.toml", RUN.format(FUNCTION + "\nvectorized = true"))
    monkeypatch.syspath_prepend(project.write("helper.py", "B = 0").folder)
    scripts_helper = __import__("helper")
    path = sys.path.copy()
    for value in (1, 2):
        project.write("a", str(value)).write("helper.py", f"B = {value}0")
        assert project.run(fresh=True).best.fitness == 11 * value
    assert sys.modules.pop("helper") is scripts_helper
    assert "model" not in sys.modules and sys.path == path


def test_a_mended_run_in_which_nothing_had_worked_is_a_fresh_one(project, twin):
    project.write("rules.py", "def fits(x): return x[0] > -9")
    twin.write("rules.py", "def fits(x): return x[0] > 3")
    with pytest.raises(mpiga.RunFailed):
        project.sphere("1 / 0", fitness='feasible = "rules.py:fits"').run()
    project.edit("rules.py", "-9", "3").edit("model.py", "1 / 0", "pass").run()
    assert project.outcome() == outcome(twin.sphere(fitness='feasible = "rules.py:fits"').run())


CELLS = {
    "a constant": "A = @@\ndef f(x): return x[0] + A",
    "a rare branch": "def f(x): return x[0] + (@@ if x[0] > 99 else 0)",
    "a rare branch's table": "A = {'a': [@@]}\ndef f(x): return A['a'][0] if x[0] > 99 else x[0]",
    "a class": "class B:\n @property\n def a(s): return @@\ndef f(x): return x[0] + B().a",
    "a field": "class M:\n a: float = @@\n __call__ = lambda s, x: s.a * (x[0] > 9)\nf = M()",
    "an object's method": "class M:\n a = lambda s: @@\n __call__ = lambda s, x: s.a()\nf = M()",
    "an object's state": "import types\nc = types.SimpleNamespace(a=@@)\ndef f(x): return c.a",
    "a cached helper": "import functools\n@functools.cache\ndef a(): return @@\nf = lambda x: a()",
    "a vectorized helper": "g = np.vectorize(lambda v: v + @@)\ndef f(x): return g(x).sum()",
    "a decorated body": "@np.errstate(all='ignore')\ndef f(x): return x[0] + @@",
    "a partial": "import functools\nf = functools.partial(lambda x, a: x @ a, a=np.full(3, @@))",
    "a table beside a log": "A, L = [@@], []\ndef f(x): L.append(1); return x[0] + A[0]",
    "beside a lock": "import threading\nL, A = threading.Lock(), @@\ndef f(x): return L and A",
}


def run_cell(tmp_path, cell, generations, file="<cell>"):
    names = {"np": np}
    exec(compile(cell, file, "exec"), names)
    settings = {"fitness": {"function": names["f"], "goal": "minimize"}, "genome": REALS}
    stop = {"generations": generations}
    return mpiga.run(settings | {"output": tmp_path / "run.h5", "stop": stop})


@pytest.mark.parametrize("kind", CELLS)
def test_an_edited_callable_never_gives_the_last_problems_answer(tmp_path, kind):
    cell = CELLS[kind].replace("@@", "1.0")
    run_cell(tmp_path, cell, 2)
    result = run_cell(tmp_path, f"# run again, lower down\n{cell}", 3, file="<another cell>")
    assert result.saved.rows("calls") == result.evaluations
    with pytest.raises(mpiga.BadInput, match=r"fitness\.function changed"):
        run_cell(tmp_path, CELLS[kind].replace("@@", "2.0"), 3)


def test_a_random_callable_resumes(tmp_path):
    cell = """
import random, time, types
rng, notes = np.random.default_rng(), types.SimpleNamespace(start=time.time())
start = time.time()
def f(x): return x @ x + rng.normal() + 0 * notes.start
"""
    run_cell(tmp_path, cell, 2)
    assert run_cell(tmp_path, cell, 3).generations == 3


SCRIPT = """
import dataclasses, enum, logging, sys, mpiga
Metal = enum.Enum("Metal", "STEEL LEAD")
@dataclasses.dataclass
class Model:
    names: set
    metal: Metal = Metal.LEAD
    calls: list = dataclasses.field(default_factory=list)
    def score(self, x):
        logging.getLogger("model").debug("%s", "a" in {"a", "b", "c"})
        self.calls.append(x)
        return float(x @ x)
model = Model({"a", "b", "c", "d"})
settings = {"fitness": {"function": model.score, "goal": "minimize"}, "genome": GENOME}
for generations in sys.argv[1:]:
    result = mpiga.run(settings | {"stop": {"generations": int(generations)}}, progress=False)
assert result.saved.rows("calls") == result.evaluations
"""


def test_a_script_resumes_in_any_process_with_no_call_repeated(project):
    project.write("script.py", SCRIPT.replace("GENOME", json.dumps(REALS)))
    for words in (["2", "3"], ["4"]):
        variables = os.environ | {"PYTHONHASHSEED": words[0]}
        script = [sys.executable, "script.py", *words]
        subprocess.run(script, cwd=project.folder, env=variables, check=True)


HIDDEN = "float(os.popen('cat off$(echo set)').read())"


@pytest.mark.parametrize("penalty", ["1e9", "float('inf')"])
def test_an_edit_is_not_judged_by_a_design_that_needs_no_simulation(project, penalty):
    set_up(project, function(f"({penalty} if x[0] > 0.4 else {HIDDEN})"))
    job = longer(project, 10**6).start(PAUSE=0.01)
    project.wait_for_calls(8)
    project.write("new", "2000")
    (project.folder / "new").replace(project.folder / "offset")
    assert "offset was edited" in finish(job, status=1)


def test_a_phase_whose_scores_are_all_in_its_open_generation_is_tested_too(project):
    phases = """
    [populations]
    coarse = { generations = 1, fitness.function = "model.py:rough" }
    fine.final = true
    [[edges]]
    source = "coarse"
    target = "fine"
    """
    set_up(project, function(HIDDEN, "def rough(x): return x[0]"))
    project.write("run.toml", RUN.format(FUNCTION + phases))
    project.edit("run.toml", "generations = 2", "evaluations = 6").run()
    with pytest.raises(mpiga.BadInput, match="offset changed"):
        project.write("offset", "2000").edit("run.toml", "ions = 6", "ions = 12").run()


def test_a_refused_rerun_leaves_the_best_designs_files(project):
    set_up(project, FITNESSES["data that nothing names"])
    project.run()
    with pytest.raises(mpiga.BadInput):
        project.write("offset", "2000").run()
    assert {path.read_text() for path in project.files.glob("calls/*/mpiga.stdout")} == {"1000"}


def test_a_noisy_program_may_rewrite_a_file_of_its_own(project):
    line = "echo $$ | tee out; cp out {{ here }}/latest"
    set_up(project, command(line, {"latest": "earlier"}, "noisy = true"))
    project.run()
    assert longer(project).run().generations == 3
