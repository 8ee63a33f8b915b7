"""Parse the command line, run the command, and turn an error into one message and a status.

Each command imports what it needs when it runs: `--help` and 64 ranks should not pay for it all.
"""

import argparse
import contextlib
import os
import sys
import time
from pathlib import Path
from typing import NoReturn

import mpiga
from mpiga.errors import BadInput, MpigaError, cannot_write, suggestion
from mpiga.launcher import launcher_rank

_EPILOG = """\
Start or resume a run with:  mpirun -n 64 python -m mpiga run.toml
Exit status: 0 finished, 1 the run failed, 2 bad input, 75 stopped early with all saved."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}. See: {self.prog} --help")


def _count(text: str) -> int:
    if not (text.isdigit() and 1 <= int(text) <= 1_000_000):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 1,000,000")
    return int(text)


def parser() -> tuple[argparse.ArgumentParser, list[str]]:
    """The parser, and the names of its commands."""
    top = _Parser(
        prog="mpiga",
        description=mpiga.__doc__,
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"mpiga {mpiga.__version__}")
    commands = top.add_subparsers(required=True, metavar="RUN.toml | COMMAND")

    def command(name: str, handler: object, purpose: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=purpose)
        added.set_defaults(handler=handler)
        return added

    run = command("run", _run, "start or resume a run (the word run may be left out)")
    run.add_argument("file", metavar="RUN.toml")
    run.add_argument(
        "--fresh", action="store_true", help="move the earlier run aside, and start again"
    )
    run.add_argument(
        "--keep-scores", action="store_true", help="resume although the fitness was edited"
    )
    run.add_argument(
        "--time-limit", metavar="TIME", help="this job's time, such as 4h; then exit 75"
    )

    init = command("init", _init, "write a run file and a fitness that work as they are")
    init.add_argument("folder", nargs="?", default=".", type=Path)
    init.add_argument("--ranks", type=_count, default=4, help="suit the population to this many")
    init.add_argument("--command", action="store_true", help="for a program, not a Python function")

    check = command("check", _check, "validate a run file, score one design, and estimate the cost")
    check.add_argument("file", metavar="RUN.toml")
    check.add_argument("--ranks", type=_count, default=1, help="estimate for this many")

    show = command("show", _show, "print a run's state, best design, failures and use of ranks")
    show.add_argument("run", metavar="RUN", help="the run file or the .h5")
    show.add_argument("--json", action="store_true", help="as one JSON object")

    export = command("export", _export, "write every design that the search scored, as CSV")
    export.add_argument("run", metavar="RUN", help="the run file or the .h5")
    export.add_argument(
        "-o", "--output", metavar="FILE", type=Path, help="default: standard output"
    )
    export.add_argument("--population", metavar="NAME", help="only this population's")
    which = export.add_mutually_exclusive_group()
    which.add_argument(
        "--generation", type=int, metavar="N", help="only its members; -1 is the last"
    )
    which.add_argument("--best", type=_count, metavar="N", help="only the best N, the best first")
    which.add_argument("--front", action="store_true", help="only the last population's front")
    which.add_argument("--non-dominated", action="store_true", help="only the whole run's front")
    return top, list(commands.choices)


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    top, commands = parser()
    try:
        if words and words[0] not in (*commands, "-h", "--help", "--version"):
            if words[0].isalpha() and not os.path.exists(words[0]):
                raise BadInput(f"{words[0]} is not a command. {suggestion(words[0], commands)}")
            words = ["run", *words]
        given = top.parse_args(words or ["--help"])
        if launcher_rank() and given.handler is not _run:
            return 0  # one rank is enough
        return given.handler(given) or 0
    except MpigaError as error:
        # Only rank 0 fails: a launcher kills the others when one does, perhaps before it speaks.
        return 0 if launcher_rank() else _tell(error)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def _tell(error: MpigaError) -> int:
    with contextlib.suppress(OSError):
        print(f"mpiga: {error}", file=sys.stderr, flush=True)
    return error.status


def _run(given: argparse.Namespace) -> int:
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
        status = _tell(end.error) if end.error else 0
        if not end.error:
            _show(argparse.Namespace(run=end.output, json=False))
        elif world.stuck:
            world.abort(status)
        return status


def _show(given: argparse.Namespace) -> None:
    from mpiga.analysis.summary import as_json, as_text

    print((as_json if given.json else as_text)(mpiga.load(given.run)), flush=True)


def _export(given: argparse.Namespace) -> None:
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


def _init(given: argparse.Namespace) -> None:
    from mpiga.cli.init import init

    init(given.folder, given.ranks, given.command)


def _check(given: argparse.Namespace) -> None:
    from mpiga.cli.check import check

    check(given.file, given.ranks)
