"""Parse the command line, run the command, and turn an error into one message and a status."""

import argparse
import contextlib
import io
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


def _positive(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 1e-100 < float(text) < 1e100:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")


def _make_parser() -> tuple[argparse.ArgumentParser, list[str]]:
    """The parser, and the names of its commands."""
    as_written = argparse.RawDescriptionHelpFormatter
    top = _Parser("mpiga", description=mpiga.__doc__, epilog=_EPILOG, formatter_class=as_written)
    top.add_argument("--version", action="version", version=f"mpiga {mpiga.__version__}")
    commands = top.add_subparsers(required=True, metavar="RUN.toml | COMMAND")

    def command(name: str, purpose: str, takes: str | None = "RUN") -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=purpose, description=purpose)
        subparser.set_defaults(handler=getattr(handlers, name), json=False)
        if takes:
            meaning = "the run file or the .h5" if takes == "RUN" else "the run file"
            subparser.add_argument("run", metavar=takes, help=meaning)
        return subparser

    def flag(parser: argparse._ActionsContainer, name: str, purpose: str) -> None:
        parser.add_argument(name, action="store_true", help=purpose)

    run = command("run", "start or resume a run (the word run may be left out)", "RUN.toml")

    init = command("init", "write a run file and a fitness that work as they are", None)
    init.add_argument("folder", nargs="?", default=".", type=Path)
    init.add_argument("--ranks", type=_count, default=4, help="suit the population to this many")
    flag(init, "--command", "for a program, not a Python function")

    purpose = "validate a run file, try a few designs, and estimate the cost"
    check = command("check", purpose, "RUN.toml")
    check.add_argument("--ranks", type=_count, default=1, help="estimate for this many")

    submit = command("submit", "hand a run to Slurm or PBS, as its [batch] says", "RUN.toml")
    flag(submit, "--dry-run", "only print the plan and the scripts")
    command("cancel", "end the jobs that submit has queued")

    show = command("show", "print a run's state, best design, failures and use of ranks")

    export = command("export", "write designs as CSV: by default, all that the search scored")
    export.add_argument("--population", metavar="NAME", help="only this population's")
    which = export.add_mutually_exclusive_group()
    which.add_argument("--generation", type=int, metavar="N", help="only its members; -1: the last")
    which.add_argument("--best", type=_count, metavar="N", help="only the best N, the best first")
    flag(which, "--front", "only the last population's front")
    flag(which, "--non-dominated", "only the whole run's front")

    report = command("report", "write one page of plots")
    report.add_argument("--draw", metavar="FILE.py:NAME", help="a function that draws a design")
    report.add_argument("--figures", metavar="FOLDER", type=Path, help="for each plot as a file")
    report.add_argument("--format", choices=("png", "pdf", "svg"), default="png", help="of those")

    sweep = command("sweep", "compare the settings of [sweep] over many seeds", "RUN.toml")

    landscape = command("landscape", "measure how hard a problem is")
    landscape.add_argument("--samples", type=_count, metavar="N", help="score N random designs")
    landscape.add_argument("--optimum", metavar="DESIGN", help="default: the best design found")
    landscape.add_argument("--order", type=_count, default=1, help="genes in a building block")
    landscape.add_argument("--signal", type=_positive, help="by which the best block leads")

    for parser in (run, submit, sweep, landscape):
        flag(parser, "--fresh", "move the earlier run aside, and start again")
        flag(parser, "--keep-scores", "resume although the fitness was edited")
    for parser in (run, sweep, landscape):
        meaning = "this job's, such as 4h; then exit 75"
        parser.add_argument("--time-limit", metavar="TIME", help=meaning)
    for parser in (show, sweep, landscape):
        flag(parser, "--json", "print one JSON object")
    outputs = {export: "standard output", report: "RUN.html", landscape: "RUN.landscape.png"}
    for parser, default in outputs.items():
        parser.add_argument("-o", "--output", metavar="FILE", type=Path, help=f"default: {default}")

    job = commands.add_parser("job", description="One step of a script that submit has written.")
    job.set_defaults(handler=handlers.job)
    for name in ("run", "scheduler", "token", "kind", "turn", "number"):
        job.add_argument(name, type=int if name in ("turn", "number") else str)
    return top, list(commands.choices)


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    top, commands = _make_parser()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a job's locale is often plain ASCII
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        if words and words[0] not in (*commands, "-h", "--help", "--version"):
            if words[0].isalpha() and not os.path.exists(words[0]):
                raise BadInput(f"{words[0]} is not a command. {suggestion(words[0], commands)}")
            words = ["run", *words]
        args = top.parse_args(words or ["--help"])
        if launcher_rank() and args.handler not in handlers.ON_ALL_RANKS:
            return 0  # one rank is enough
        return args.handler(args) or 0
    except MpigaError as error:
        # Only rank 0 fails: a launcher kills the others when one does, perhaps before it speaks.
        return 0 if launcher_rank() else handlers.tell(error)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
