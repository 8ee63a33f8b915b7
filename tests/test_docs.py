"""The manual names every setting, and its examples work."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import ROOT, outcome, sphere

import mpiga
from mpiga import ask_tell, options
from mpiga.batch.settings import Batch
from mpiga.drivers import progress
from mpiga.fitness.builtin import PROBLEMS
from mpiga.fitness.outputs import Output
from mpiga.fitness.read import CommandTable, FitnessTable, Policy
from mpiga.fitness.read_folders import FolderTable
from mpiga.genomes.kinds import KINDS
from mpiga.operators import mutation, ranking
from mpiga.operators.read import FAMILIES
from mpiga.operators.translation import TRANSLATIONS
from mpiga.options import declared
from mpiga.settings.edges import EdgeTable
from mpiga.settings.file import read_run_file
from mpiga.settings.populations import IslandsTable, PopulationTable
from mpiga.settings.read import RunTable
from mpiga.settings.stop import Stop
from mpiga.settings.variants import SweepTable, read_sweep
from mpiga.strategies import strategy
from mpiga.strategies.read import STRATEGIES, AlgorithmTable


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize(
    "table",
    [
        RunTable,
        FitnessTable,
        Policy,
        CommandTable,
        FolderTable,
        Output,
        AlgorithmTable,
        Stop,
        PopulationTable,
        IslandsTable,
        EdgeTable,
        Batch,
        SweepTable,
    ],
)
def test_every_key_is_in_the_reference(table):
    pages = ("run-file", "simulators", "outputs", "templates", "populations", "submit", "analysis")
    text = "".join((ROOT / f"docs/{page}.md").read_text() for page in pages)
    assert [key for key in declared(table) if f"`{key}`" not in text] == []


@pytest.mark.parametrize("known", [KINDS, STRATEGIES, PROBLEMS, TRANSLATIONS, *FAMILIES.values()])
def test_every_method_has_a_line_with_its_options(known):
    lines = [line for page in ROOT.glob("docs/*.md") for line in page.read_text().splitlines()]
    for name, method in known.items():
        rows = [
            line for line in lines if line.startswith("| `") and f"`{name}`" in line.split("|")[1]
        ]
        assert any(all(f"`{option}" in row for option in declared(method)) for row in rows), name


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)


def test_the_readmes_run_and_the_python_snippets(project):
    project.write("model.py", blocks("README.md", "python")[0])
    assert project.write("run.toml", blocks("README.md", "toml")[0]).run().best.fitness < 0.5
    for page in ("docs/commands.md", "docs/checkpoint.md"):
        subprocess.run(
            [sys.executable, "-c", blocks(page, "python")[0]], cwd=project.folder, check=True
        )


@pytest.mark.parametrize(
    "text", blocks("docs/run-file.md", "toml") + blocks("docs/methods.md", "toml")
)
def test_the_references_tables(run, text):
    assert run(lambda design: len(str(design)), stop={"generations": 3}, **tomllib.loads(text)).best


@pytest.mark.parametrize("text", blocks("docs/populations.md", "toml"))
def test_the_populations(project, text):
    shutil.copy(ROOT / "examples/multiscale/fin.py", project.folder)
    assert project.write("run.toml", text).run().best


@pytest.mark.parametrize("text", blocks("docs/submit.md", "toml"))
def test_the_batch_tables(project, text):
    project.sphere(stop=f"generations = 3\n{text}")
    assert "Would submit" in project.command("submit", "run.toml", "--dry-run")


def test_the_drawing_and_the_sweep(project):
    project.sphere(stop=f"evaluations = 12\n{blocks('docs/analysis.md', 'toml')[0]}").run()
    project.write("look.py", blocks("docs/analysis.md", "python")[0])
    project.command("report", "run.toml", "--draw", "look.py:draw")
    assert 'id="montage"' in (project.folder / "run.html").read_text()
    assert len(read_sweep(read_run_file(project.run_file)).runs) == 5


def test_the_own_operators(project):
    operations = (
        '[{ crossover = "own.py:halfway", mutation = { kind = "own.py:jitter", size = 0.5 } }]'
    )
    project.sphere(algorithm=f'selection = "own.py:second_best"\noperations = {operations}')
    assert project.write("own.py", blocks("docs/methods.md", "python")[0]).run().generations == 4


def test_the_simulator_walk_through(project):
    shutil.copy(ROOT / "examples/cantilever/bend.py", project.folder)
    project.write("deck.template", blocks("docs/simulators.md", "jinja")[0])
    project.write("run.toml", "seed = 1\n" + blocks("docs/simulators.md", "toml")[0])
    assert "deflection = " in project.command("check", "run.toml", "--ranks", "64")


def test_the_function_with_a_folder(project):
    best = (
        project.write("model.py", blocks("docs/simulators.md", "python")[0]).settings().run().best
    )
    assert best.fitness == pytest.approx(best.genome[0] * best.genome[1], rel=1e-5)


def test_the_readmes_commands(project):
    (commands,) = (text for text in blocks("README.md", "sh") if "mpiga init" in text)
    lines = [line for line in commands.splitlines() if not line.startswith("pip ")]
    variables = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "TMPDIR": str(project.folder),
    }
    subprocess.run(["sh", "-ec", "\n".join(lines)], cwd=project.folder, env=variables, check=True)
    assert all((project.folder / name).stat().st_size for name in ("designs.csv", "can/run.html"))


def test_the_new_operator_of_the_architecture(run, monkeypatch):
    exec(blocks("docs/architecture.md", "python")[0], names := vars(mutation).copy())
    monkeypatch.setitem(mutation.MUTATIONS, "shake", names["shake"])
    algorithm = {"operations": [{"mutation": {"kind": "shake", "sigma": 0.02}}]}
    assert run(sphere, algorithm=algorithm).best.fitness < 0.1


def run_block_of_the_architecture(number, *modules):
    names = {name: value for module in modules for name, value in vars(module).items()}
    exec(blocks("docs/architecture.md", "python")[number], names)
    return names


def test_the_new_strategy_of_the_architecture(project, twin, monkeypatch):
    names = run_block_of_the_architecture(1, ranking, strategy, options)
    monkeypatch.setitem(STRATEGIES, "narrowing", names["Narrowing"])
    settings = {"algorithm": 'kind = "narrowing"\nfactor = 0.85', "stop": "generations = 25"}
    project.sphere(**settings | {"stop": "evaluations = 55"}).run()
    assert project.sphere(**settings).run().best.fitness < 0.01
    assert project.outcome() == outcome(twin.sphere(**settings).run())


def test_the_new_driver_of_the_architecture(project, twin):
    drive = run_block_of_the_architecture(2, progress, ask_tell)["drive"]
    drive(project.sphere().run_file, lambda genomes: (genomes**2).sum(axis=1))
    assert project.outcome() == outcome(twin.sphere().run())


def test_the_examples_of_ask_and_tell(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    exec("\n".join(blocks("docs/ask-and-tell.md", "python")), {})
    assert mpiga.load("oven.h5").best.genome["heat"] == pytest.approx(180, abs=40)
    assert mpiga.load("lab.h5").evaluations == 8


def test_no_object_sets_the_fields_of_another():
    """Those of Python's and Jinja's objects are their interface."""
    foreign = {"sys", "spec", "self._thread", "node", "keyword"}
    for path in ROOT.glob("mpiga/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                assert ast.unparse(node.value) in {"self", *foreign}, (path, node.lineno)


def test_imports_point_down_the_architectures_table():
    layers = re.findall(
        r"^\| `(\w+)(?:\.py)?` \|", (ROOT / "docs/architecture.md").read_text(), re.M
    )
    assert {*layers} >= {path.parent.name for path in ROOT.glob("mpiga/*/__init__.py")}
    for path in ROOT.glob("mpiga/**/[!_]*.py"):
        own = path.relative_to(ROOT).parts[1].removesuffix(".py")
        above = layers[: layers.index(own)] if own in layers else layers
        assert not {*re.findall(r"(?:from|import) mpiga\.(\w+)", path.read_text())} & {*above}, path
