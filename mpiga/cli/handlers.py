"""What each command does.

Each imports what it needs when it runs: `--help` and 64 ranks should not pay for it all.
"""

import argparse
import contextlib
import json
import sys
import time
from collections.abc import Callable

import mpiga
from mpiga.errors import BadInput, MpigaError
from mpiga.launcher import launcher_rank


def tell(error: MpigaError) -> int:
    with contextlib.suppress(OSError):
        print(f"mpiga: {error}", file=sys.stderr, flush=True)
    return error.status


def _on_all_ranks(
    given: argparse.Namespace, then: Callable[[str], None], job: str, samples: int = 0
) -> int:
    """Rank 0 `then` tells of the output."""
    began = time.time()
    from mpiga.signals import SIGNALS

    with SIGNALS.caught():
        from mpiga.entry import RunOptions, take_part
        from mpiga.execution.world import World

        world = World()
        run_options = RunOptions(
            given.fresh, given.keep_scores, given.time_limit, not given.json, began, job, samples
        )
        end = take_part(world, given.run, run_options)
    if world.rank:
        return 0
    status = tell(end.error) if end.error else 0
    if not end.error:
        then(end.output)
    elif world.stuck:
        world.abort(status)
    return status


def run(given: argparse.Namespace) -> int:
    return _on_all_ranks(
        given, lambda output: show(argparse.Namespace(run=output, json=False)), "run"
    )


def sweep(given: argparse.Namespace) -> int:
    def then(output: str) -> None:
        from mpiga.analysis.comparison import as_text, compare
        from mpiga.settings.file import read_run_file
        from mpiga.settings.variants import read_sweep

        comparison = compare(read_sweep(read_run_file(given.run)))
        print(json.dumps(comparison) if given.json else as_text(comparison))

    return _on_all_ranks(given, then, "sweep")


def landscape(given: argparse.Namespace) -> int:
    def then(output: str) -> None:
        from mpiga.cli.landscape import print_landscape

        print_landscape(given)

    if not given.samples:
        from mpiga.cli.landscape import free_samples

        given.samples = free_samples(given.run)
    if given.samples:
        return _on_all_ranks(given, then, "landscape", given.samples)
    if not launcher_rank():
        then(given.run)
    return 0


def show(given: argparse.Namespace) -> None:
    from mpiga.analysis.summary import as_json, as_text
    from mpiga.batch.submission import jobs_of

    result = mpiga.load(given.run)
    print((as_json if given.json else as_text)(result, jobs_of(result.saved.paths)), flush=True)


def export(given: argparse.Namespace) -> None:
    from mpiga.analysis.choosing import chosen, population
    from mpiga.analysis.export import write_csv
    from mpiga.cli.output import writing

    if given.output and given.output.suffix.lower() in (".xls", ".xlsx", ".ods", ".json"):
        raise BadInput(f"export writes CSV, so name the file {given.output.with_suffix('.csv')}.")
    result = population(mpiga.load(given.run), given.population)
    choices = {
        name: getattr(given, name) for name in ("generation", "best", "front", "non_dominated")
    }
    only = chosen(result, **choices)
    with (
        writing(given.output, result)
        if given.output
        else contextlib.nullcontext(sys.stdout) as file
    ):
        write_csv(result, file, only)


def report(given: argparse.Namespace) -> None:
    from mpiga.cli.report import write_report

    write_report(given.run, given.output, given.draw, given.figures, given.format)


def init(given: argparse.Namespace) -> None:
    from mpiga.cli.init import write_starters

    write_starters(given.folder, given.ranks, given.command)


def check(given: argparse.Namespace) -> None:
    from mpiga.cli.check import check_run

    check_run(given.run, given.ranks)


def submit(given: argparse.Namespace) -> None:
    from mpiga.batch.submit import submit
    from mpiga.drivers.opening import Flags

    if not submit(given.run, Flags(given.fresh, given.keep_scores), given.dry_run):
        show(argparse.Namespace(run=given.run, json=False))


def cancel(given: argparse.Namespace) -> None:
    from mpiga.analysis.loading import head_of
    from mpiga.batch.submit import cancel
    from mpiga.store.paths import RunPaths

    cancel(RunPaths(head_of(given.run)))


def job(given: argparse.Namespace) -> int:
    from mpiga.batch.steps import perform

    goes_on = perform(given.run, given.scheduler, given.token, given.kind, given.turn, given.number)
    if goes_on and given.kind == "finish":
        show(argparse.Namespace(run=given.run, json=False))
    return int(not goes_on)
