"""The report, in a real browser where there is one, and what export and pandas give."""

import csv
import io
import shutil

import numpy as np
import pytest
from support import ROOT, designs, kill, sphere

import mpiga
from mpiga.analysis import export
from mpiga.analysis.report import measures
from mpiga.cli.main import main
from mpiga.settings.file import read_run_file

TEXT = "<script>window.hit=1</script>$\\frac{$ =1+1"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )


def opened(browser, path, width=1200):
    """The page and its plots, once all are drawn with no error and no other file."""
    page, trouble = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: trouble.extend({request.url} - {path.as_uri()}))
    page.goto(path.as_uri())
    widths = dict(
        page.evaluate("[...document.images].map(image => [image.id, image.naturalWidth])")
    )
    assert all(widths.values()) and not [text for text in trouble if not text.startswith("data:")]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page, set(widths)


def test_the_root_run_gives_the_chapters_figures(project, browser):
    shutil.copy(ROOT / "run.toml", project.folder)
    project.run()
    project.command(
        "report", "run.toml", "-o", "page.html", "--figures", "figures", "--format", "pdf"
    )
    page, plots = opened(browser, project.folder / "page.html", width=420)
    assert plots >= {
        "best-design",
        "fitness-by-generation",
        "best-by-generation",
        "montage",
        "genes",
    }
    assert {path.stem for path in (project.folder / "figures").iterdir()} == plots
    assert "-0.414214" in page.inner_text("dl") and "one-gene" in page.inner_text("#operations")
    with page.expect_download() as download:
        page.click("#montage + figcaption a")
    assert download.value.path().read_text().count("slot ") == 25


def test_users_text_stays_text(tmp_path, browser):
    def score(design):
        assert design["size"] > -3, TEXT
        return {TEXT: design["size"], "b": -design["size"] + len(design[TEXT])}

    genes = {
        TEXT: {"kind": "choice", "values": [TEXT, "_é"]},
        "size": {"kind": "real", "low": -5, "high": 5},
    }
    fitness = {"function": score, "goal": {TEXT: "minimize", "b": "minimize"}}
    output = tmp_path / "<i>.h5"
    mpiga.run(
        {
            "seed": 1,
            "output": output,
            "fitness": fitness,
            "genome": {"genes": genes},
            "stop": {"generations": 3},
        },
        progress=False,
    )
    assert main(["report", str(output)]) == 0
    page, plots = opened(browser, output.with_suffix(".html"))
    assert "front" in plots and page.inner_text("h1") == "<i>.h5"
    assert TEXT in page.inner_text("#failures") and page.locator("script, i").count() == 0


def test_a_huge_run_gives_a_small_page(tmp_path, browser):
    settings = {
        "fitness": {"builtin": {"kind": "onemax", "length": 400}},
        "algorithm": {"population": 1000},
    }
    result = mpiga.run(
        settings
        | {"output": tmp_path / "run.h5", "islands": {"count": 12}, "stop": {"generations": 25}},
        progress=False,
    )
    assert main(["report", str(result.path)]) == 0 and result.evaluations > 200_000
    assert "populations" in opened(browser, tmp_path / "run.html")[1]
    assert (tmp_path / "run.html").stat().st_size < 1_500_000


def test_reading_commands_work_on_a_live_run_and_call_no_fitness(project):
    job = project.sphere().hung(0)
    for words in (["report"], ["export", "--best", "2"], ["export"]):
        assert main([words[0], str(project.output), *words[1:]]) == 0
    assert "<dd>running</dd>" in (project.folder / "run.html").read_text()
    kill(job)
    project.settings(stop="evaluations = 14").run()
    project.write("model.py", "raise SystemExit('imported')")
    for command in ("show", "export", "report", "landscape"):
        project.command(command, "run.toml")
    assert len(project.calls()) == 14


@pytest.mark.parametrize(
    "example", ["multigrid", "symbolic_regression", "travelling_salesman", "bin_packing"]
)
def test_any_genome_and_an_unfinished_graph_can_be_reported(project, example, monkeypatch):
    shutil.copytree(ROOT / "examples" / example, project.folder, dirs_exist_ok=True)
    monkeypatch.chdir(project.folder)
    settings = read_run_file("run.toml").table
    mpiga.run(settings | {"stop": {"generations": 1}}, progress=False, fresh=True)
    assert main(["report", "run.toml"]) == 0
    page = (project.folder / "run.html").read_text()
    assert ('id="montage"' in page) == (example == "travelling_salesman")
    assert ('id="genes"' in page) == (example != "multigrid")


def test_operations_and_the_timeline_add_up(run):
    ways = [{"mutation": "one-gene"}, {"mutation": lambda genomes, rng: genomes / 2}]
    result = run(sphere, algorithm={"kind": "generational", "operations": ways})
    table = designs(result)
    fitness, mutated = table["results/fitness"], table["operation"] == 0
    better = fitness[mutated] < fitness[table["parents"][mutated, 0]]
    assert measures.operations(result) == [
        ("one-gene", mutated.sum(), better.mean()),
        ("<<lambda>>", (table["operation"] == 1).sum(), 1),
    ]
    calls = measures.Calls(result)
    shares, _ = calls.timeline(calls.table["end"].max())
    assert shares.sum(axis=0).mean() == pytest.approx(result.saved.state.usage.busy)


@pytest.mark.parametrize(
    "genome",
    [
        {"kind": "real", "length": 3, "low": 1e-9, "high": 1e9, "scale": "log"},
        {"kind": "gray", "length": 2, "low": -1, "high": 1, "bits": 30},
        {"kind": "permutation", "length": 9},
        {"kind": "tree", "variables": ["x"], "constants": [-1.5]},
        {
            "length": {"min": 0, "max": 3},
            "genes": {"a": {"kind": "bit"}, "b": {"kind": "real", "low": 0, "high": 1}},
        },
        {
            "genes": {
                "id": {"kind": "choice", "length": 4, "values": ["=1", "'a", 2.5, True, "x;y", [1]]}
            }
        },
    ],
)
def test_start_reads_back_exactly_what_export_writes(run, genome, tmp_path):
    def score(design):
        return sum(repr(np.asarray(design, object).tolist()).encode())

    first = run(score, genome, {"generations": 3}, {"population": 8})
    assert (
        main(["export", str(first.path), "--generation", "-1", "-o", str(tmp_path / "last.csv")])
        == 0
    )
    again = run(
        score, genome, {"generations": 1}, {"population": 8, "start": tmp_path / "last.csv"}, seed=2
    )
    assert (again.genomes(again.generation(0).ids) == first.genomes(first.generation(-1).ids)).all()


def test_export_keeps_each_value_in_its_cell_and_starts_no_formula(run, capsys, monkeypatch):
    cells = ["1", "true", "1.0", "[1, 2]", "null", "", 'a,"b"', "],[\n", "a\r=1", "'=1", "'-1", "é"]
    values = [1, True, 1.0, [1, 2], "null", "", 'a,"b"', "],[\n", "a\r=1", "=1", "-1", "é"]
    genes = {
        "@text": {"kind": "choice", "values": values},
        "size": {"kind": "real", "low": 1e-30, "high": 1e30, "scale": "log"},
        "count": {"kind": "integer", "low": -9, "high": 9},
    }
    result = run(lambda x: x["count"] if x["count"] > 0 else None, {"genes": genes})
    monkeypatch.setattr(export, "ROWS_AT_ONCE", 7)
    main(["export", str(result.path)])
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out, newline="")))
    genomes = result.genomes(result.ids())
    assert [row["'@text"] for row in rows] == [cells[int(place)] for place in genomes[:, 0]]
    assert {row["'@text"] for row in rows} == set(cells)
    assert [[float(row["size"]), int(row["count"])] for row in rows] == genomes[:, 1:].tolist()
    assert [row["fitness"] == "" for row in rows] == (genomes[:, 2] <= 0).tolist()


def test_the_best_few_and_the_frame_agree_with_the_csv(run, capsys):
    result = run(
        lambda x: {"cost": sphere(x), "side": x[0]} if x[1] < 2 else None,
        goal={"cost": "minimize"},
        limits={"side": {"min": 1}},
    )
    frame = result.to_pandas()
    assert (
        len(frame) == result.evaluations and frame["failure"].notna().sum() == result.failures > 0
    )
    main(["export", str(result.path), "--best", "5"])
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    best = frame[frame["violation"] == 0].nsmallest(5, "cost")
    assert (
        list(rows[0]) == list(frame)
        and [float(row["cost"]) for row in rows] == best["cost"].tolist()
    )
    assert main(["export", str(result.path), "--generation", "20"]) == 2


def test_the_best_of_a_noisy_export_is_that_of_show(run, capsys):
    result = run(lambda x, seed: sphere(x) + seed % 101 / 2, noisy=True)
    main(["export", str(result.path), "--best", "2"])
    assert int(next(csv.DictReader(io.StringIO(capsys.readouterr().out)))["id"]) == result.best.id


def test_no_input_of_the_run_is_written_over(project):
    shutil.copytree(ROOT / "examples/cantilever", project.folder, dirs_exist_ok=True)
    project.edit("run.toml", "[stop]", "[stop]\nevaluations = 3").run(fresh=True)
    assert main(["report", str(project.output), "-o", str(project.folder / "deck.template")]) == 2
    assert "{{" in (project.folder / "deck.template").read_text()
