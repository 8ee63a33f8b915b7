"""What each command does.

Each imports what it needs when it runs: `--help` and 64 ranks should not pay for it all.
"""

import argparse
import contextlib
import sys
import time
from pathlib import Path

import mpiga
from mpiga.errors import BadInput, MpigaError, cannot_write


def tell(error: MpigaError) -> int:
    with contextlib.suppress(OSError):
        print(f"mpiga: {error}", file=sys.stderr, flush=True)
    return error.status


def run(given: argparse.Namespace) -> int:
    began = time.time()
    from mpiga.signals import SIGNALS

    with SIGNALS.caught():
        from mpiga.engine.launch import Wishes, take_part
        from mpiga.scoring.world import World

        world = World()
        wishes = Wishes(given.fresh, given.keep_scores, given.time_limit, True, began)
        end = take_part(world, given.file, wishes)
        if world.rank:
            return 0
        status = tell(end.error) if end.error else 0
        if not end.error:
            show(argparse.Namespace(run=end.output, json=False))
        elif world.stuck:
            world.abort(status)
        return status


def show(given: argparse.Namespace) -> None:
    from mpiga.analysis.summary import as_json, as_text
    from mpiga.batch.submission import Submission

    result = mpiga.load(given.run)
    submission = Submission.find(result.saved.paths)
    jobs = submission.summary() if submission else None
    print((as_json if given.json else as_text)(result, jobs), flush=True)


def export(given: argparse.Namespace) -> None:
    from mpiga.analysis.choosing import chosen, population
    from mpiga.analysis.export import write_csv

    result = population(mpiga.load(given.run), given.population)
    only = chosen(
        result,
        **{name: getattr(given, name) for name in ("generation", "best", "front", "non_dominated")},
    )
    if not given.output:
        return write_csv(result, sys.stdout, only)
    start = result.settings["algorithm"].get("start")
    own = [result.path, result.path.parent / (start if isinstance(start, str) else "")]
    if given.output.suffix.lower() in (".h5", ".toml", ".py") or given.output.resolve() in map(
        Path.resolve, own
    ):
        raise BadInput(f"{given.output} may be one of the run's own files. Choose another name.")
    try:
        with given.output.open("w", encoding="utf-8", newline="") as file:
            write_csv(result, file, only)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise cannot_write(given.output, error) from None


def init(given: argparse.Namespace) -> None:
    from mpiga.cli.init import write_starters

    write_starters(given.folder, given.ranks, given.command)


def check(given: argparse.Namespace) -> None:
    from mpiga.cli.check import check_run

    check_run(given.file, given.ranks)


def submit(given: argparse.Namespace) -> None:
    from mpiga.batch.submit import submit
    from mpiga.engine.opening import Flags

    if not submit(given.file, Flags(given.fresh, given.keep_scores), given.dry_run):
        show(argparse.Namespace(run=given.file, json=False))


def cancel(given: argparse.Namespace) -> None:
    from mpiga.analysis.loading import head_of
    from mpiga.batch.submit import cancel
    from mpiga.store.paths import RunPaths

    cancel(RunPaths(head_of(given.run)))


def job(given: argparse.Namespace) -> int:
    from mpiga.batch.tasks import perform

    goes_on = perform(
        given.file, given.scheduler, given.token, given.kind, given.turn, given.number
    )
    if goes_on and given.kind == "finish":
        show(argparse.Namespace(run=given.file, json=False))
    return int(not goes_on)
