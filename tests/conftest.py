import itertools
import os

import pytest
from hypothesis import settings
from support import REALS, Project, kill

import mpiga

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# For a bare `pytest`. run_scripts/test.sh also makes Open MPI start faster.
for name, value in {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}.items():
    os.environ.setdefault(name, value)


@pytest.fixture
def projects(tmp_path):
    """Makes a project of each name, and leaves none of their jobs running."""
    made = []

    def make(name):
        made.append(Project(tmp_path / name))
        return made[-1]

    yield make
    for job in (job for project in made for job in project.jobs if job.poll() is None):
        kill(job)


@pytest.fixture
def project(projects):
    return projects("project")


@pytest.fixture
def twin(projects):
    """For the unbroken run to compare with."""
    return projects("twin")


@pytest.fixture
def still_cpu_clock(monkeypatch):
    """On virtual ranks, look-ahead then plans alike however fast the machine is."""
    monkeypatch.setattr("mpiga.lookahead.planner.process_time", lambda: 0.0)


@pytest.fixture
def run(tmp_path):
    """Runs a callable in this process."""
    names = itertools.count()

    def run(function, genome=REALS, stop=None, algorithm=None, seed=1, **fitness):
        settings = {
            "seed": seed,
            "output": tmp_path / f"{next(names)}.h5",
            "fitness": {"function": function, "goal": "minimize"} | fitness,
            "genome": genome,
            "algorithm": algorithm,
            "stop": stop or {"generations": 20},
        }
        return mpiga.run(settings, progress=False)

    return run
