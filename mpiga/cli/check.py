"""`mpiga check`: find out now what would otherwise show after a day in the queue."""

import contextlib
import dataclasses
import shutil
from pathlib import Path

from mpiga.analysis.cost import estimate
from mpiga.analysis.summary import gene_lines, section
from mpiga.batch.plan import plan
from mpiga.batch.settings import read_batch
from mpiga.engine.opening import Flags, open_run
from mpiga.errors import BadInput, RunFailed
from mpiga.fitness.call_folders import FAILED
from mpiga.fitness.calls import Fitness, Job
from mpiga.scoring.placement import own_seat, share_out
from mpiga.scoring.report import Report
from mpiga.scoring.runner import make_runner
from mpiga.settings.file import read_given
from mpiga.settings.read import Settings
from mpiga.signals import SIGNALS
from mpiga.store.paths import RunPaths
from mpiga.strategies.rehearsal import alone
from mpiga.strategies.search import Search
from mpiga.table import byte_rows, under
from mpiga.words import counted, duration, shown


def check_run(file: str, ranks: int) -> None:
    given = read_given(file)
    settings, saved = open_run(given, Flags())
    folder = RunPaths(given.output).folder.with_suffix(".check")
    try:
        if "batch" in given.table:
            plan(read_batch(given.table["batch"]), settings, 0)
        jobs = [_first_design(search) for search in settings.graph.searches]
        print(f"{file} is valid. Scoring one design{' for each fitness' * bool(jobs[1:])}:")
        seconds = [
            _try(*each, settings, folder) for each in zip(settings.fitnesses, jobs, strict=True)
        ]
    except BadInput as error:
        raise given.refusal(error) from None
    done = (saved.state["generations"], saved.rows("designs")) if saved else (0, 0)
    print(f"On {counted(ranks, 'rank')}, if every call takes that long:")
    print(*estimate(settings, ranks, seconds, *done), sep="\n")


def _first_design(search: Search) -> Job:
    (request,) = alone(search).ask()
    return search.job(byte_rows(request.keys), request.designs).part(slice(1))._replace(fitness=0)


def _try(fitness: Fitness, job: Job, settings: Settings, folder: Path) -> float:
    """Score the design, say what came of it, and give the seconds that it took."""
    folder /= fitness.owner
    if own := fitness.folders:
        shutil.rmtree(folder / "call", ignore_errors=True)
        scratch = str(folder) if own.scratch.startswith(str(own.files)) else own.scratch
        own = dataclasses.replace(own, keep="all", kept=folder, scratch=f"{scratch}/busy")
        fitness = dataclasses.replace(fitness, folders=own)
    design = fitness.genome.designs(fitness.genome.unpack(job.genomes))[0]
    lines = [f"of the population {fitness.owner}"] * bool(settings.fitnesses[1:]) + gene_lines(
        design
    )
    print(*section("Design", lines), sep="\n", flush=True)
    report, key = _call(fitness, job, settings), job.keys.tobytes().hex()
    for kept in (folder / key, folder / (FAILED + key)):
        if kept.exists():
            print(*section("Files", [shown(kept.rename(folder / "call"))]))
    if failure := report.failures.get(0):
        raise RunFailed(f"the call failed: {failure.cause}\n{failure.detail}".strip())

    results = under("results", report.calls)
    lines = [f"{name} = {value[0]:.10g}" for name, value in results.items()]
    if fitness.goal.judge(fitness.goal.values(results, 1))["violation"][0]:
        lines.append("(outside the limits, as a first design may well be)")
    seconds = float(report.calls["end"][0] - report.calls["start"][0])
    print(*section("Results", lines), *section("Time", [duration(seconds)]), sep="\n")
    return seconds


def _call(fitness: Fitness, job: Job, settings: Settings) -> Report:
    place = share_out([own_seat(launched=False)], settings.policy.cores)[0]
    runner = make_runner(0, [fitness], place)
    with SIGNALS.caught(), contextlib.closing(runner):
        runner.load()
        runner.start(job)
        while not (report := runner.poll(0.1)):
            if SIGNALS.received:
                runner.cancel()
                raise KeyboardInterrupt
    if report.error:
        raise report.error
    return report
