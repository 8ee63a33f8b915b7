"""Score single designs outside any run, and print what each call did."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

from mpiga.analysis.summary import gene_lines, result_text, section
from mpiga.disk import remove_tree
from mpiga.errors import MpigaError
from mpiga.execution.messages import Finished, Loaded, Quit, Sealed, Start
from mpiga.execution.placement import locate_rank, share_out
from mpiga.execution.report import Report
from mpiga.execution.runner import make_runner, make_setup
from mpiga.fitness.answers import not_saved
from mpiga.fitness.call_folders import FAILED
from mpiga.fitness.calls import Fitness, Task
from mpiga.fitness.command import Command
from mpiga.signals import SIGNALS
from mpiga.table import Array, under
from mpiga.words import duration, shown


class TrialCall(NamedTuple):
    """What one call gave."""

    task: Task
    values: Array  # that the goal needs
    failure: str  # its cause, if the call failed
    seconds: float
    scratch: set[str]


class Trial:
    """Makes one fitness's calls, as a rank would. Their folders stay in `folder`."""

    def __init__(self, fitness: Fitness, cores: int, folder: Path) -> None:
        self._folder = folder / fitness.owner
        self._calls = 0
        self._explained = False
        for old in [self._folder / "call", *self._folder.glob("call-[0-9]")]:
            remove_tree(old)
        if folders := fitness.folders:
            in_the_run = folders.scratch.startswith(str(folders.files))
            scratch = f"{self._folder if in_the_run else folders.scratch}/busy"
            folders = dataclasses.replace(folders, keep="all", kept=self._folder, scratch=scratch)
        self.fitness = dataclasses.replace(fitness, folders=folders)
        share = share_out([locate_rank(launched=False)], cores)[0]
        self._runner = make_runner(make_setup([self.fitness], share))

    def close(self) -> None:
        self._runner.send(Quit())
        while self._runner.busy:
            self._runner.receive(0.1)

    def score(self, task: Task, title: str) -> TrialCall:
        """Make the call of a task of one design, and print what it did."""
        self._calls += 1
        genome = self.fitness.genome
        design = genome.designs(genome.unpack(task.genomes))[0]
        print(f"Call {self._calls}, of {title}:")
        print(*section("Design", gene_lines(design)), sep="\n", flush=True)
        report = self._call(task)
        folder = self._keep_folder(task)
        lines = section("Files", [shown(folder)] if folder else [])
        if failure := report.failures.get(0):
            lines += section("Failed", [failure.cause, *failure.detail.splitlines()])
        else:
            lines += self._result_lines(report, folder)
        seconds = float(report.calls["end"][0] - report.calls["start"][0])
        print(*lines, *section("Time", [duration(seconds)]), sep="\n", flush=True)
        values = self.fitness.goal.values(under("results", report.calls), 1)[0]
        scratch = {file.path for file in report.scratch if not file.content}
        return TrialCall(task, values, failure.cause if failure else "", seconds, scratch)

    def _call(self, task: Task) -> Report:
        with SIGNALS.caught():
            if self._runner.busy:  # with loading
                self._await_reply(Loaded)
            self._runner.send(Start(Sealed(task)))
            report = self._await_reply(Finished).report.open()
        if report.error:
            raise report.error
        return report

    def _await_reply[T](self, kind: type[T]) -> T:
        while not isinstance(reply := self._runner.receive(0.1), kind):
            if isinstance(reply, MpigaError):
                raise reply
            if kind is Loaded:
                SIGNALS.check()
            if SIGNALS.received:
                raise KeyboardInterrupt
        return reply

    def _keep_folder(self, task: Task) -> Path | None:
        """Name the call's folder after its number, and give it if there is one."""
        key = task.keys.tobytes().hex()
        name = "call" if self._calls == 1 else f"call-{self._calls}"
        for folder in (self._folder / key, self._folder / (FAILED + key)):
            if folder.exists():
                return folder.rename(self._folder / name)
        return None

    def _result_lines(self, report: Report, folder: Path | None) -> list[str]:
        """List a call's results. The first time, add where each was read and what is not saved."""
        outputs = self.fitness.outputs if isinstance(self.fitness, Command) else {}
        goal = self.fitness.goal
        results = under("results", report.calls)
        lines = []
        for name, column in results.items():
            lines.append(f"{name} = {result_text(column[0].tolist())}")
            if not self._explained and folder and name in outputs:
                lines += [f"    {line}" for line in outputs[name].explain(folder)]
        if goal.judge(goal.values(results, 1))["violation"][0]:
            lines.append("(outside the limits, as a random design may well be)")
        unsaved = [not_saved(report.unsaved)] if report.unsaved and not self._explained else []
        self._explained = True
        return section("Results", lines) + section("Not saved", unsaved)
