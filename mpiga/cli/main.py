"""Parse the command line, run the command, and turn an error into one message and a status."""

import argparse
import os
import sys
from pathlib import Path
from typing import NoReturn

import mpiga
from mpiga.cli import handlers
from mpiga.errors import BadInput, MpigaError, suggestion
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

    run = command("run", handlers.run, "start or resume a run (the word run may be left out)")
    submit = command("submit", handlers.submit, "hand a run to Slurm or PBS, as its [batch] says")
    submit.add_argument(
        "--dry-run", action="store_true", help="only print the plan and the scripts"
    )
    for starter in (run, submit):
        starter.add_argument("file", metavar="RUN.toml")
        starter.add_argument(
            "--fresh", action="store_true", help="move the earlier run aside, and start again"
        )
        starter.add_argument(
            "--keep-scores", action="store_true", help="resume although the fitness was edited"
        )
    run.add_argument(
        "--time-limit", metavar="TIME", help="this job's time, such as 4h; then exit 75"
    )

    cancel = command("cancel", handlers.cancel, "end the jobs that submit has queued")
    cancel.add_argument("run", metavar="RUN", help="the run file or the .h5")

    job = commands.add_parser(
        "job", description="One step of a job script that submit has written."
    )
    job.set_defaults(handler=handlers.job)
    for name in ("file", "scheduler", "token", "kind", "turn", "number"):
        job.add_argument(name, type=int if name in ("turn", "number") else str)

    init = command("init", handlers.init, "write a run file and a fitness that work as they are")
    init.add_argument("folder", nargs="?", default=".", type=Path)
    init.add_argument("--ranks", type=_count, default=4, help="suit the population to this many")
    init.add_argument("--command", action="store_true", help="for a program, not a Python function")

    check = command(
        "check", handlers.check, "validate a run file, score one design, and estimate the cost"
    )
    check.add_argument("file", metavar="RUN.toml")
    check.add_argument("--ranks", type=_count, default=1, help="estimate for this many")

    show = command(
        "show", handlers.show, "print a run's state, best design, failures and use of ranks"
    )
    show.add_argument("run", metavar="RUN", help="the run file or the .h5")
    show.add_argument("--json", action="store_true", help="as one JSON object")

    export = command("export", handlers.export, "write every design that the search scored, as CSV")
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
        if launcher_rank() and given.handler is not handlers.run:
            return 0  # one rank is enough
        return given.handler(given) or 0
    except MpigaError as error:
        # Only rank 0 fails: a launcher kills the others when one does, perhaps before it speaks.
        return 0 if launcher_rank() else handlers.tell(error)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
