"""What has been edited since a run was saved, and whether the run can go on."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from mpiga import options
from mpiga.fitness.read import CommandTable
from mpiga.settings.read import Settings
from mpiga.store.result import Result
from mpiga.store.saved import Saved, populations_of
from mpiga.usercode.resuming import Span

# The keys of [fitness] that define the search, and those that decide what a call gives.
_SEARCH = ("builtin", "goal", "limits", "weights", "feasible", "noisy", "dynamic", "opponents")
_SCORES = ("function", "parameters", "templates", "link", "copy", *options.declared(CommandTable))
_OWN = ("genome", "algorithm", "generations", "cache")  # what else defines a population


def search_edit(settings: Settings, saved: Saved) -> str | None:
    """The first edit that would make it another run."""

    def own(table: dict[str, Any]) -> dict[str, Any]:
        fitness = {name: table["fitness"].get(name) for name in _SEARCH}
        return {"fitness": fitness} | {name: table.get(name) for name in _OWN}

    def defining(resolved: dict[str, Any]) -> dict[str, Any]:
        whole = {name: resolved.get(name) for name in ("seed", "islands", "edges", "final")}
        if "populations" not in resolved:
            return whole | own(resolved)
        tables = {name: own(table) for name, table in resolved["populations"].items()}
        for name in _free_lengths(settings, saved) & tables.keys():
            del tables[name]["generations"]
        return whole | {"populations": tables}

    for edit in _differences(defining(saved.settings), defining(settings.resolved), ""):
        return edit
    for population in settings.graph.populations:
        if not np.array_equal(saved.start(population.name), population.search.start):  # type: ignore[arg-type]
            return "algorithm.start now gives other designs"
    return None


def _free_lengths(settings: Settings, saved: Saved) -> set[str]:
    """Populations whose length has had no effect so far, and on whose end no other waits."""
    populations, before = settings.graph.populations, populations_of(saved.settings)
    awaited = {
        n for own in populations for edge in own.edges if not edge.every for n in edge.sources
    }
    return {
        own.name
        for number, own in enumerate(populations)
        if number not in awaited
        and own.name in before
        and min(own.ends, own.begins + (before[own.name].get("generations") or math.inf))
        >= saved.state.generations
    }


def score_edits(settings: Settings, saved: Saved, span: Span) -> list[str]:
    """The keys and files whose edits may have changed what a design scores.

    This begins the watch, which keeps the changes that only a call can judge as its doubts.
    """
    pairs = zip(
        *(populations_of(own).values() for own in (saved.settings, settings.resolved)), strict=False
    )
    keys = [
        f"fitness.{name}"
        for before, now in pairs
        for name in _SCORES
        if before["fitness"].get(name) != now["fitness"].get(name)
    ]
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
