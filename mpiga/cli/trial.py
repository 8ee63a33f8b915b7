"""Score single designs outside any run, and print what each call did."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

from mpiga.analysis.summary import gene_lines, result_text, section
from mpiga.disk import remove_tree
from mpiga.execution.placement import locate_rank, share_out
from mpiga.execution.report import Report
from mpiga.execution.runner import make_runner
from mpiga.fitness.answers import not_saved
from mpiga.fitness.call_folders import FAILED
from mpiga.fitness.calls import Fitness, Task
from mpiga.fitness.command import Command
from mpiga.signals import SIGNALS
from mpiga.table import Array, under
from mpiga.words import duration, shown


class Tried(NamedTuple):
    task: Task
    values: Array  # that the goal needs
    failure: str  # its cause, if the call failed
    seconds: float
    scratch: set[str]


class Trial:
    """Makes one fitness's calls, as a rank would. Their folders stay in `folder`."""

    def __init__(self, fitness: Fitness, cores: int, folder: Path) -> None:
        self._folder, self._calls, self._explained = folder / fitness.owner, 0, False
        for old in [self._folder / "call", *self._folder.glob("call-[0-9]")]:
            remove_tree(old)
        if folders := fitness.folders:
            in_the_run = folders.scratch.startswith(str(folders.files))
            scratch = f"{self._folder if in_the_run else folders.scratch}/busy"
            folders = dataclasses.replace(folders, keep="all", kept=self._folder, scratch=scratch)
        self.fitness = dataclasses.replace(fitness, folders=folders)
        place = share_out([locate_rank(launched=False)], cores)[0]
        self._runner, self._loaded = make_runner(0, [self.fitness], place), False

    def close(self) -> None:
        self._runner.close()

    def score(self, task: Task, title: str) -> Tried:
        self._calls += 1
        genome, goal = self.fitness.genome, self.fitness.goal
        design = genome.designs(genome.unpack(task.genomes))[0]
        print(f"Call {self._calls}, of {title}:")
        print(*section("Design", gene_lines(design)), sep="\n", flush=True)
        report = self._call(task)
        folder, failure = self._keep_folder(task), report.failures.get(0)
        lines = section("Files", [shown(folder)] if folder else [])
        if failure:
            lines += section("Failed", [failure.cause, *failure.detail.splitlines()])
        else:
            lines += self._results(report, folder)
        seconds = float(report.calls["end"][0] - report.calls["start"][0])
        print(*lines, *section("Time", [duration(seconds)]), sep="\n", flush=True)
        values = goal.values(under("results", report.calls), 1)[0]
        scratch = {file.path for file in report.scratch if not file.content}
        return Tried(task, values, failure.cause if failure else "", seconds, scratch)

    def _call(self, task: Task) -> Report:
        with SIGNALS.caught():
            if not self._loaded:
                self._runner.load()
                self._loaded = True
            self._runner.start(task)
            while not (report := self._runner.poll(0.1)):
                if SIGNALS.received:
                    self._runner.cancel()
                    raise KeyboardInterrupt
        if report.error:
            raise report.error
        return report

    def _keep_folder(self, task: Task) -> Path | None:
        key, name = task.keys.tobytes().hex(), "call" + f"-{self._calls}" * (self._calls > 1)
        for made in (self._folder / key, self._folder / (FAILED + key)):
            if made.exists():
                return made.rename(self._folder / name)
        return None

    def _results(self, report: Report, folder: Path | None) -> list[str]:
        """The first time, also where each was read and what is not saved."""
        first, self._explained = not self._explained, True
        outputs = self.fitness.outputs if isinstance(self.fitness, Command) else {}
        goal, results, lines = self.fitness.goal, under("results", report.calls), []
        for name, column in results.items():
            lines.append(f"{name} = {result_text(column[0].tolist())}")
            if first and folder and name in outputs:
                lines += [f"    {line}" for line in outputs[name].explain(folder)]
        if goal.judge(goal.values(results, 1))["violation"][0]:
            lines.append("(outside the limits, as a random design may well be)")
        unsaved = [not_saved(report.unsaved)] if first and report.unsaved else []
        return section("Results", lines) + section("Not saved", unsaved)
