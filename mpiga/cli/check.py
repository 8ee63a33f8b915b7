"""`mpiga check`: find out now what would otherwise show after a day in the queue."""

import contextlib

import numpy as np

from mpiga.analysis.cost import estimate
from mpiga.analysis.summary import section
from mpiga.batch.plan import plan
from mpiga.batch.settings import read_batch
from mpiga.cli.trial import Trial, TrialCall
from mpiga.drivers.opening import Flags, Opening, open_run
from mpiga.errors import BadInput, Edited, RunFailed
from mpiga.execution.vetting import alike
from mpiga.fitness.builtin import Builtin
from mpiga.fitness.calls import Task
from mpiga.settings.file import RunFile, read_run_file
from mpiga.store.paths import RunPaths
from mpiga.strategies.rehearsal import alone
from mpiga.strategies.search import Search
from mpiga.table import byte_rows, take
from mpiga.usercode.code import loaded_afresh
from mpiga.usercode.scratch import clash, is_fixed_name
from mpiga.words import counted, first_few

MOST_DESIGNS, MOST_FAILURES = 5, 3  # for each fitness


@loaded_afresh()
def check_run(file: str, ranks: int) -> None:
    """Read a run file, try each of its fitnesses on a few designs, and estimate its cost."""
    run_file = read_run_file(file)
    (settings, saved), advice = _open(run_file)
    folder = RunPaths(run_file.output).folder.with_suffix(".check")
    seconds = []
    try:
        if "batch" in run_file.table:
            plan(read_batch(run_file.table["batch"]), settings, 0)
        print(f"{file} is valid. Its algorithm is {settings.algorithms}.", *advice, sep="\n")
        for fitness, search in zip(settings.fitnesses, settings.graph.searches, strict=True):
            whose = f" of the population {fitness.owner}" if len(settings.fitnesses) > 1 else ""
            print(f"Trying the fitness{whose}: mostly 3 calls, at most {MOST_DESIGNS + 1}.")
            with contextlib.closing(Trial(fitness, settings.policy.cores, folder)) as trial:
                seconds.append(_examine(trial, search, ranks))
    except BadInput as error:
        raise run_file.refusal(error) from None
    done = (saved.state.generations, saved.rows("designs")) if saved else (0, 0)
    print(f"On {counted(ranks, 'rank')}, if every call takes that long:")
    print(*estimate(settings, ranks, seconds, *done), sep="\n")


def _open(run_file: RunFile) -> tuple[Opening, list[str]]:
    """Open the run as it would start, and say what the user must know about an earlier one."""
    try:
        opening = open_run(run_file, Flags())
    except Edited as edit:
        flags = Flags(fresh=not edit.scores_only, keep_scores=edit.scores_only)
        flag = "--keep-scores or --fresh" if edit.scores_only else "--fresh"
        return open_run(run_file, flags), [f"It will need {flag}. {edit}"]
    changed = first_few(opening.settings.library.watch.unexplained)
    advice = f"{changed} may have changed, so the next start will score a saved design again."
    return opening, [advice] if changed else []


def _examine(trial: Trial, search: Search, ranks: int) -> float:
    """Time a call in seconds, and raise if the fitness cannot guide a search."""
    tried: list[TrialCall] = []
    for task in _designs(search):
        tried.append(trial.score(task, "another design" if tried else "the first design"))
        scored = [call for call in tried if np.isfinite(call.values).all()]
        failed = [call for call in tried if call.failure]
        if len(failed) >= MOST_FAILURES or (len(scored) > 1 and not _sameness(scored, search)):
            break
    if len(failed) == len(tried):
        raise RunFailed(f"every call failed. The first: {tried[0].failure}")
    may_be_flat = isinstance(trial.fitness, Builtin) or search.sampling.opponents
    if len(scored) < 2:
        print(*section("Note", ["too few designs have a score to show that their genes matter"]))
    elif not may_be_flat and (complaint := _sameness(scored, search)):
        raise RunFailed(complaint)
    _check_scratch(tried, ranks)
    if scored and not search.sampling.noisy:
        _check_repeats(scored[0], trial.score(scored[0].task, "a scored design again"), search)
    return float(np.mean([call.seconds for call in scored or tried]))


def _designs(search: Search) -> list[Task]:
    """Make a task of the run's first design, and of a few random others in that one's context."""
    (request,) = alone(search).ask()
    random = search.strategy.random_designs(4 * MOST_DESIGNS, 1)["genome"]
    genomes = np.concatenate((request.designs["genome"][:1], search.genome.pack(random)))
    designs = take(request.designs, np.zeros(len(genomes), int)) | {"genome": genomes}
    keys = search.keys(designs)
    task = search.task(byte_rows(keys), designs)._replace(fitness=0)
    rows = [keys.index(key) for key in dict.fromkeys(keys)][:MOST_DESIGNS]
    return [task.part(slice(row, row + 1)) for row in rows]


def _sameness(scored: list[TrialCall], search: Search) -> str | None:
    """Complain of the first goal that has one value for all of these designs, if any has."""
    for column, name in enumerate(search.goal.directions):
        values = {call.values[column] for call in scored}
        if len(values) == 1:
            fault = f"{name} is the same, {values.pop():.10g}, for {len(scored)} different designs"
            advice = "See that the genes reach the simulation, and that the right number is read."
            return f"{fault}. {advice}"
    return None


def _check_scratch(tried: list[TrialCall], ranks: int) -> None:
    """Object to a file that every call wrote, since calls on several ranks would share it."""
    shared = set.intersection(*(call.scratch for call in tried))
    path = min(filter(is_fixed_name, shared), default=None)
    if path and len(tried) > 1:
        if ranks > 1:
            raise clash(path)
        print(*section("Note", [f"on several ranks, {clash(path)}"]))


def _check_repeats(first: TrialCall, again: TrialCall, search: Search) -> None:
    if again.failure:
        raise RunFailed(f"a design that had been scored failed when run again: {again.failure}")
    for name, before, now in zip(search.goal.needed, first.values, again.values, strict=True):
        if not alike(before, now):
            fault = f"one design gave {name} = {before:.10g}, and then {now:.10g}"
            advice = "If the fitness is random, set noisy = true under [fitness]"
            raise RunFailed(f"{fault}. {advice}, or draw from the seed that each call is given.")
