"""What each command does.

Each imports what it needs when it runs: `--help` and 64 ranks should not pay for it all.
"""

import contextlib
import json
import sys
import time
from argparse import Namespace
from collections.abc import Callable

import mpiga
from mpiga.errors import BadInput, MpigaError
from mpiga.launcher import launcher_rank
from mpiga.signals import SIGNALS


def tell(error: MpigaError) -> int:
    """Print the error, and give its exit status."""
    with contextlib.suppress(OSError):
        print(f"mpiga: {error}", file=sys.stderr, flush=True)
    return error.status


def _take_part(
    args: Namespace, print_result: Callable[[str], None], command: str, samples: int = 0
) -> int:
    """Do this rank's part of a job. On rank 0, `print_result` then gets the output's path."""
    began = time.time()
    with SIGNALS.caught():
        from mpiga.entry import RunOptions, take_part
        from mpiga.execution.world import World

        world = World()
        flags = args.fresh, args.keep_scores, args.time_limit, not args.json
        end = take_part(world, args.run, RunOptions(*flags, began, command, samples))
    if world.rank:
        return 0
    if end.error:
        status = tell(end.error)
        world.abort_if_stuck(status)
        return status
    print_result(end.output)
    return 0


def _print_summary(path: str, as_json: bool = False) -> None:
    from mpiga.analysis import summary
    from mpiga.batch.submission import jobs_of

    result = mpiga.load(path)
    describe = summary.as_json if as_json else summary.as_text
    print(describe(result, jobs_of(result.saved.paths)), flush=True)


def run(args: Namespace) -> int:
    return _take_part(args, _print_summary, "run")


def sweep(args: Namespace) -> int:
    def print_comparison(output: str) -> None:
        from mpiga.analysis.comparison import as_text, compare
        from mpiga.settings.file import read_run_file
        from mpiga.settings.variants import read_sweep

        comparison = compare(read_sweep(read_run_file(args.run)))
        print(json.dumps(comparison) if args.json else as_text(comparison))

    return _take_part(args, print_comparison, "sweep")


def landscape(args: Namespace) -> int:
    def print_measures(output: str) -> None:
        from mpiga.cli.landscape import print_landscape

        print_landscape(args)

    samples = args.samples
    if not samples:
        from mpiga.cli.landscape import free_samples

        samples = free_samples(args.run)
    if samples:
        return _take_part(args, print_measures, "landscape", samples)
    if not launcher_rank():
        print_measures(args.run)
    return 0


ON_ALL_RANKS = (run, sweep, landscape)


def show(args: Namespace) -> None:
    _print_summary(args.run, args.json)


def export(args: Namespace) -> None:
    from mpiga.analysis.choosing import chosen, population
    from mpiga.analysis.export import write_csv
    from mpiga.cli.output import writing

    if args.output and args.output.suffix.lower() in (".xls", ".xlsx", ".ods", ".json"):
        raise BadInput(f"export writes CSV, so name the file {args.output.with_suffix('.csv')}.")
    result = population(mpiga.load(args.run), args.population)
    ids = chosen(result, args.generation, args.best, args.front, args.non_dominated)
    if args.output:
        with writing(args.output, result) as file:
            write_csv(result, file, ids)
    else:
        write_csv(result, sys.stdout, ids)


def report(args: Namespace) -> None:
    from mpiga.cli.report import write_report

    write_report(args.run, args.output, args.draw, args.figures, args.format)


def init(args: Namespace) -> None:
    from mpiga.cli.init import write_starters

    write_starters(args.folder, args.ranks, args.command)


def check(args: Namespace) -> None:
    from mpiga.cli.check import check_run

    check_run(args.run, args.ranks)


def submit(args: Namespace) -> None:
    from mpiga.batch.submit import submit
    from mpiga.drivers.opening import Flags

    if not submit(args.run, Flags(args.fresh, args.keep_scores), args.dry_run):
        _print_summary(args.run)


def cancel(args: Namespace) -> None:
    from mpiga.analysis.loading import head_of
    from mpiga.batch.submit import cancel
    from mpiga.store.paths import RunPaths

    cancel(RunPaths(head_of(args.run)))


def job(args: Namespace) -> int:
    from mpiga.batch.steps import perform

    goes_on = perform(args.run, args.scheduler, args.token, args.kind, args.turn, args.number)
    if goes_on and args.kind == "finish":
        _print_summary(args.run)
    return 0 if goes_on else 1
