"""`mpiga report`."""

import contextlib
from pathlib import Path

from mpiga.analysis.loading import load
from mpiga.analysis.report import plots
from mpiga.analysis.report.page import all_plots, page
from mpiga.batch.submission import jobs_of
from mpiga.cli.output import writing
from mpiga.errors import BadInput, writing_to
from mpiga.fitness.builtin import problem_of
from mpiga.store.result import Result
from mpiga.usercode.library import Library
from mpiga.words import shown


def write_report(
    run: str, output: Path | None, draw: str | None, figures: Path | None, file_format: str
) -> None:
    result = load(run)
    output = output or result.path.with_suffix(".html")
    with plots.styled():
        drawn = list(all_plots(result, _drawing(result, draw, Path(run).absolute().parent)))
        text = page(result, drawn, jobs_of(result.saved.paths))
        with writing(output, result) as file:
            file.write(text)
        print(f"Wrote {shown(output)}.")
        if figures:
            with writing_to(figures):
                figures.mkdir(parents=True, exist_ok=True)
            for plot in drawn:
                with writing(figures / f"{plot.name}.{file_format}", result, binary=True) as file:
                    file.write(plots.rendered(plot.figure, file_format))
            print(f"Wrote {len(drawn)} figures in {shown(figures)}.")


def _drawing(result: Result, draw: str | None, folder: Path) -> plots.Draw | None:
    """Find what draws a design. Only the command line may name code: no file can start any."""
    if draw:
        here = Path(draw.rpartition(":")[0]).exists()
        code = Library(Path.cwd() if here else folder).find(draw, "--draw")
        return code.guarded(code.load())
    with contextlib.suppress(BadInput):  # its file of cities may have stayed behind
        if builtin := result.settings["fitness"].get("builtin"):
            return problem_of(builtin, folder).draw
    return None
