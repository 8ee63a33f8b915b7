"""What has been edited since a run was saved, and whether the run can go on."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from mpiga import options
from mpiga.fitness.read import FITNESS_OPTIONS
from mpiga.options import Edit, Options
from mpiga.settings.populations import SECTIONS
from mpiga.settings.read import RunTable, Settings
from mpiga.store.result import Result
from mpiga.store.saved import Saved, populations_of
from mpiga.usercode.resuming import Span


def search_edit(settings: Settings, saved: Saved) -> str | None:
    """The first edit that would make it another run."""
    free_lengths = _free_lengths(settings, saved)
    before, now = _search(saved.settings, free_lengths), _search(settings.resolved, free_lengths)
    if edit := next(_differences(before, now, ""), None):
        return edit
    for population in settings.graph.populations:
        start = saved.start(population.name)
        if start is None or not np.array_equal(start, population.search.start):
            return "algorithm.start now gives other designs"
    return None


def _search(resolved: Options, free_lengths: set[str]) -> Options:
    """The settings that define the search: all that are not declared to be anything else."""
    run = options.with_edit(options.declared(RunTable), Edit.SEARCH, resolved)
    sections = {name: run.pop(name) for name in (*SECTIONS, "populations")}
    run["final"] = resolved.get("final")
    populations = {}
    for name, table in (sections.pop("populations") or {"": sections}).items():
        fitness = options.with_edit(FITNESS_OPTIONS, Edit.SEARCH, table["fitness"])
        populations[name] = table | {"fitness": fitness}
        if name in free_lengths:
            populations[name].pop("generations", None)
    if "" in populations:
        return run | populations[""]
    return run | {"populations": populations}


def _free_lengths(settings: Settings, saved: Saved) -> set[str]:
    """Populations whose length has had no effect so far, and on whose end no other waits."""
    populations, before = settings.graph.populations, populations_of(saved.settings)
    edges = [edge for population in populations for edge in population.edges]
    awaited = {source for edge in edges if not edge.every for source in edge.sources}
    free = set()
    for number, population in enumerate(populations):
        if number not in awaited and population.name in before:
            ended = population.begins + (before[population.name].get("generations") or math.inf)
            if min(population.ends, ended) >= saved.state.generations:
                free.add(population.name)
    return free


def score_edits(settings: Settings, saved: Saved, span: Span) -> list[str]:
    """The keys and files whose edits may have changed what a design scores.

    This begins the watch, which keeps the changes that only a call can judge as unexplained.
    """
    keys = []
    populations = (
        populations_of(saved.settings).values(),
        populations_of(settings.resolved).values(),
    )
    for old, new in zip(*populations, strict=False):
        old_values = options.with_edit(FITNESS_OPTIONS, Edit.SCORES, old["fitness"])
        new_values = options.with_edit(FITNESS_OPTIONS, Edit.SCORES, new["fitness"])
        keys += [f"fitness.{name}" for name in new_values if old_values[name] != new_values[name]]
    library, digests, notes = settings.library, saved.state.digests, saved.watched()
    files = library.resume_watch(notes, span)
    if notes:
        now = library.digests
        files += [name for name in digests | now if digests.get(name) != now.get(name)]
    else:
        from mpiga.settings import first_release  # which imports all readers of outputs

        files += first_release.edited_files(digests, library)
        keys = keys or first_release.misread_outputs(Result(saved.paths.head), settings.fitnesses)
    return list(dict.fromkeys(keys + files))


def _differences(before: Any, now: Any, where: str) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for name in before | now:
            yield from _differences(before.get(name), now.get(name), f"{where}.{name}".lstrip("."))
    elif (
        where.endswith(("operations", "edges"))
        and type(before) is type(now) is list
        and len(before) == len(now)
    ):
        for number, pair in enumerate(zip(before, now, strict=True)):
            yield from _differences(*pair, f"{where}[{number}]")
    elif before != now:
        yield f"{where} is {_brief(now)}, but was {_brief(before)} when the run began"


def _brief(value: Any) -> str:
    text = "not set" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."


def another_run(edit: str, output: str, final: str | None) -> str:
    return (
        f"{edit}, so {output} cannot go on. Undo the edit, or use --fresh to move that run aside "
        f'and start again. To begin from its best designs, also set start = "{output}" under '
        f"[{f'populations.{final}.' if final else ''}algorithm]."
    )


def other_scores(edits: list[str], output: str) -> str:
    more = f" and {len(edits) - 5} more" if len(edits) > 5 else ""
    return (
        f"{', '.join(edits[:5])}{more} changed since {output} was saved, so its scores may no "
        "longer hold. If they do, go on with --keep-scores. If not, start again with --fresh."
    )
