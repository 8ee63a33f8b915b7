"""A strategy with no breeder, a memory and the adopted designs needs only a line in STRATEGIES."""

import json
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
from support import REALS, designs, outcome, sphere

import mpiga
from mpiga.cli.main import main
from mpiga.operators.ranking import ranks
from mpiga.options import Positive
from mpiga.settings.file import read_run_file
from mpiga.settings.read import read_settings
from mpiga.strategies.read import STRATEGIES
from mpiga.strategies.step import SearchState
from mpiga.strategies.strategy import State, Strategy, new_designs
from mpiga.streams import stream
from mpiga.table import concat, take

ISLANDS = {"islands": {"count": 3, "every": 2}}


@dataclass(frozen=True, kw_only=True)
class Gaussian(Strategy):
    """Draws around the best design ever scored, with a covariance that it learns."""

    width: Positive = 1.0
    remembers = 1000

    def step_with_memory(self, state, generation, adopted):
        best = adopted.genomes[ranks(self.goal.judge(adopted.values)).argsort(kind="stable")[:8]]
        shape = state.memory.get("model/shape", np.eye(self.genome.length)) / 2 + np.cov(best.T) / 2
        steps = stream(self.seed, generation).normal(size=(self.population, self.genome.length))
        genomes = self.genome.snap(best[0] + self.width * steps @ np.linalg.cholesky(shape).T)
        both = concat([state.population, (yield new_designs(genomes, 0))])
        survivors = take(both, ranks(both).argsort(kind="stable")[: self.population])
        return State(survivors, {"model/shape": shape} | self.notes(state.memory, adopted))

    def notes(self, memory, adopted):
        """Arrays of awkward shapes, and all that it has seen."""
        return {
            "steps": memory.get("steps", 0) + np.array(1),
            "model/none/at/all": np.empty((0, 3)),
            "flags": np.zeros((2, 0), bool),
            **adopted._asdict(),
        }


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(STRATEGIES, "gaussian", Gaussian)


def score(x, opponent=0, generation=0, seed=0):
    return sphere(x - opponent) + seed % 3 + generation if int(x[1] * 1e6) % 5 else None


def table_of(algorithm=(), fitness=(), **tables):
    return {
        "seed": 2,
        "fitness": {"function": score, "goal": "minimize"} | dict(fitness),
        "genome": REALS,
        "algorithm": {"kind": "gaussian", "population": 7} | dict(algorithm),
        "stop": {"generations": 9},
    } | tables


def search_of(**tables):
    return SearchState(read_settings(read_run_file(table_of(**tables))).graph)


def complete(step, ids, offset=0.0):
    """Score its designs, numbering the new ones in `ids`."""
    while requests := step.ask():
        ((_, keys, asked),) = requests
        told = np.array([ids.setdefault(key, len(ids)) for key in keys])
        step.tell([(told, ((asked["genome"] - offset) ** 2).sum(axis=1, keepdims=True))])
    return step


@pytest.mark.parametrize(
    "tables",
    [
        {},
        ISLANDS,
        ISLANDS | {"populations": {"2": {"fitness": {"dynamic": True}, "final": True}}},
        {"fitness": {"noisy": True}},
        {"fitness": {"opponents": 2}},
        {"algorithm": {"width": {"by": "generation", "points": [[1, 1], [8, 0.2]]}}},
    ],
    ids=["plain", "islands", "two fitnesses", "noisy", "contests", "schedule"],
)
def test_it_resumes_with_the_same_memory_and_adopted_designs(tmp_path, tables):
    def run(name, **stop):
        table = table_of(**tables) | {"output": tmp_path / name, "stop": {"generations": 9} | stop}
        return mpiga.run(table, progress=False)

    whole = run("whole.h5")
    for share in (0.05, 0.4, 0.8):
        run("parts.h5", evaluations=round(share * whole.evaluations))
    parts = run("parts.h5")
    assert outcome(parts) == outcome(whole) and whole.failures
    for name in whole.populations or [""]:
        memory, resumed = (result.saved.strategy_state(name)[1] for result in (whole, parts))
        np.testing.assert_equal(resumed, memory)
        assert len(memory["ids"]) > 40 and memory["steps"] == 8
        shapes = {key: memory[key].shape for key in ("steps", "model/none/at/all", "flags")}
        assert shapes == {"steps": (), "model/none/at/all": (0, 3), "flags": (2, 0)}


def test_it_sees_what_all_islands_adopted_in_earlier_generations(tmp_path):
    table = table_of(**ISLANDS, populations={"1": {"algorithm": {"kind": "generational"}}})
    result = mpiga.run(table | {"output": tmp_path / "run.h5"}, progress=False)
    seen, stored = result.saved.strategy_state("2")[1], designs(result)
    earlier = np.flatnonzero(stored["generation"] < 8)
    assert np.array_equal(seen["ids"], earlier) and np.isnan(seen["values"]).any()
    assert np.array_equal(seen["genomes"], stored["genome"][earlier])
    np.testing.assert_array_equal(seen["values"][:, 0], stored["results/fitness"][earlier])


@pytest.mark.parametrize("tables", [{}, ISLANDS, {"fitness": {"noisy": True}}], ids=str)
def test_a_fork_sees_its_imagined_designs_and_leaves_no_trace(tables):
    plain, forked, plain_ids, forked_ids = search_of(**tables), search_of(**tables), {}, {}
    for _ in range(6):
        futures = []
        for offset in (0.0, 3.0):
            ids, step = dict(forked_ids), forked.step().fork()
            futures.append((complete(step, ids, offset).following(), ids, len(ids)))
        plain.close(complete(plain.step(), plain_ids))
        forked.close(complete(forked.step(), forked_ids))
        np.testing.assert_equal(forked.states, plain.states)
        (right, ids, _), (wrong, wrong_ids, count) = futures
        truth = complete(plain.step().fork(), dict(plain_ids))
        np.testing.assert_equal(complete(right, ids).states, truth.states)
        imagined = complete(wrong, wrong_ids).states[0].memory
        assert imagined["ids"].tolist() == list(range(count))
        assert imagined["values"][-1] == sphere(imagined["genomes"][-1] - 3)


@pytest.mark.parametrize("name", ["memory", "adopted"])
def test_it_cannot_write_to_what_forks_share(monkeypatch, name):
    def notes(self, memory, adopted):
        if memory:
            {"memory": memory["model/shape"], "adopted": adopted.values}[name][0] = 0
        return {}

    monkeypatch.setattr(Gaussian, "notes", notes)
    step, ids = search_of().step(), {}
    with pytest.raises(ValueError, match="read-only"):
        for _ in range(3):
            step = complete(step, ids).following()


@pytest.mark.parametrize(("kind", "kept"), [("gaussian", True), ("screened", False)])
def test_designs_are_kept_only_for_a_strategy_that_reads_them(kind, kept):
    search = search_of(algorithm={"kind": kind})
    genomes, ids = np.zeros((50_000, 3)), np.arange(50_000)
    tracemalloc.start()
    search.recall(search.graph.final, {"genome": genomes}, ids, genomes[:, :1])
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (held > genomes.nbytes) == kept and held < 4 * genomes.nbytes


def test_its_table_has_no_keys_for_breeding():
    resolved = read_settings(read_run_file(table_of())).resolved["algorithm"]
    assert resolved == {"kind": "gaussian", "population": 7, "width": 1}
    with pytest.raises(mpiga.BadInput, match=r"algorithm\.selection is not a setting"):
        search_of(algorithm={"selection": "rank"})
    breeding = {"kind": "generational", "selection": "rank"}
    search = search_of(algorithm=breeding, populations={"a": {"algorithm": {"kind": "gaussian"}}})
    assert search.graph.slots(0) == 7


@pytest.mark.parametrize("islands", ["", "[islands]\ncount = 2\nevery = 1"], ids=bool)
def test_the_commands_work_with_it(project, monkeypatch, capsys, islands):
    def command(*words):
        assert not main(list(words))
        return capsys.readouterr().out

    monkeypatch.chdir(project.sphere(algorithm=f'kind = "gaussian"\n{islands}').folder)
    assert "run.toml is valid" in command("check", "run.toml")
    result = project.run()
    assert json.loads(command("show", "run.toml", "--json"))["evaluations"] == result.evaluations
    assert len(command("export", "run.toml").splitlines()) == result.evaluations + 1
    assert "Takeover" in command("landscape", "run.toml")
    command("report", "run.toml")
    assert "gaussian" in (project.folder / "run.html").read_text()
