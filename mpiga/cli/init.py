"""`mpiga init`: write a start that works as it is."""

import shlex
from importlib.resources import files
from pathlib import Path

from mpiga.errors import BadInput, cannot_write


def write_starters(folder: Path, ranks: int, command: bool) -> None:
    starters = files("mpiga.cli") / "starters"
    fitness = (starters / ("command.toml" if command else "function.toml")).read_text()
    run = (starters / "run.toml").read_text().replace("@fitness@\n", fitness)
    population = max(20, 2 * ranks)
    texts = {
        "run.toml": run.replace("@population@", str(population)).replace("@ranks@", str(ranks))
    }
    for name in ("deck.template", "simulate.sh") if command else ("model.py",):
        texts[name] = (starters / f"{name}.txt").read_text()
    for name in texts:
        if (folder / name).exists():
            raise BadInput(
                f"{folder / name} exists already, so nothing was written. Name a new folder."
            )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            (folder / name).write_text(text)
            if text.startswith("#!"):
                (folder / name).chmod(0o755)
    except OSError as error:
        raise cannot_write(folder, error) from None
    run_file = shlex.quote(str(folder / "run.toml"))
    print(f"Wrote {', '.join(str(folder / name) for name in texts)}. Next:")
    print(f"  mpiga check {run_file} --ranks {ranks}")
    print(f"  mpirun -n {ranks} python -m mpiga {run_file}")
