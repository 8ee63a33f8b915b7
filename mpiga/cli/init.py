"""`mpiga init`: write a start that works as it is."""

import shlex
from importlib.resources import files
from pathlib import Path

from mpiga.errors import BadInput, writing_to

LEAST_POPULATION = 16  # the default for the can


def write_starters(folder: Path, ranks: int, command: bool) -> None:
    starters = files("mpiga.cli") / "starters"
    fitness = (starters / ("command.toml" if command else "function.toml")).read_text()
    run = (starters / "run.toml").read_text().replace("@fitness@\n", fitness)
    population = max(LEAST_POPULATION, ranks)
    run = run.replace("@population@", str(population)).replace("@ranks@", str(ranks))
    texts = {folder / "run.toml": run}
    for name in ("deck.template", "simulate.sh") if command else ("model.py",):
        texts[folder / name] = (starters / f"{name}.txt").read_text()
    for path in texts:
        if path.exists():
            raise BadInput(f"{path} exists already, so nothing was written. Name a new folder.")
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in texts.items():
            path.write_text(text)
            if text.startswith("#!"):
                path.chmod(0o755)
    run_file = shlex.quote(str(folder / "run.toml"))
    print(f"Wrote {', '.join(map(str, texts))}.")
    print(f"Its population is {population}. On more ranks, raise it too, or they stand idle. Next:")
    print(f"  mpiga check {run_file} --ranks {ranks}")
    print(f"  mpirun -n {ranks} python -m mpiga {run_file}")
