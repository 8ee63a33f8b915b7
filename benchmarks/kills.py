"""Kill whole jobs with SIGKILL at random moments, and count what is lost."""

import argparse
import random
import sys
import tempfile
import time
from pathlib import Path

import mpiga
from mpiga.store.calls import SCORED
from mpiga.store.journal import replay
from mpiga.table import row_bytes

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support import Project, kill, wait_until

# Designs are so long that parts are sealed, and runs so short that the packing is hit too.
RUN = """
seed = 1
fitness = { function = "model.py:score", goal = "minimize" }
genome = { kind = "real", length = 400, low = -5, high = 5 }
algorithm.population = 40
stop.generations = 60
"""
MODEL = "import time\ndef score(x):\n    time.sleep(0.002)\n    return (x * x).sum()"


def durable(project: Project) -> list[bytes]:
    """The key of every result that is on disk. Reading them checks the files."""
    if not project.output.exists():
        return []
    result = mpiga.load(project.output)
    paths, first = result.saved.paths, result.saved.state.journal
    journals = [path for path in paths.journals() if path >= paths.journal(first)]
    blocks = [*result.blocks("calls"), *(calls for path in journals for calls in replay(path))]
    return [key for calls in blocks for key in row_bytes(calls["key"][calls["outcome"] == SCORED])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    wanted, rng = parser.parse_args().kills, random.Random(0)
    kills = runs = lost = repeated = differing = 0
    with tempfile.TemporaryDirectory() as folder:

        def new(name: str) -> Project:
            return Project(Path(folder) / name).write("run.toml", RUN).write("model.py", MODEL)

        unbroken = new("unbroken")
        unbroken.run()
        while kills < wanted:
            project, before, runs = new(str(runs)), [], runs + 1
            while True:
                job = project.start(ranks=rng.choice([0, 0, 2, 3]))
                wait_until(lambda: project.files.exists() or job.poll() is not None)  # noqa: B023
                time.sleep(rng.uniform(0, 2))
                if job.poll() is None and kills < wanted:
                    kill(job)
                    kills += 1
                status, now = job.wait(), durable(project)
                lost, before = lost + len({*before} - {*now}), now
                if status >= 0:
                    break
            if status:
                sys.exit(f"a start failed with status {status}:\n{job.communicate()[1]}")
            repeated += len(before) - len({*before})
            differing += project.outcome() != unbroken.outcome()
    print(f"{kills} kills in {runs} runs: every file opened; {lost} journalled results lost,")
    print(f"{repeated} repeated; {differing} runs differ from the unbroken one.")
    sys.exit(bool(lost or repeated or differing))


if __name__ == "__main__":
    main()
