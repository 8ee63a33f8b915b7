"""`mpiga.run` as a script under mpirun calls it: on every rank at once."""

from pathlib import Path

import pytest
from support import outcome

import mpiga

pytestmark = pytest.mark.mpi(min_size=2)


@pytest.fixture
def comm():
    from mpi4py import MPI

    return MPI.COMM_WORLD


@pytest.fixture
def settings(comm, tmp_path):
    return {
        "seed": 5,
        "output": Path(comm.bcast(tmp_path)) / "run.h5",
        "genome": {"kind": "integer", "length": 5, "low": -9, "high": 9},
        "algorithm": {"population": 12},
        "stop": {"generations": 5},
    }


def test_every_rank_gets_the_result_of_a_closure(comm, settings):
    import time

    scored = []

    def score(x):
        time.sleep(0.006)
        scored.append(x)
        return abs(x).sum()

    result = mpiga.run(settings | {"fitness": {"function": score, "goal": "minimize"}})
    counts = comm.allgather(len(scored))
    assert all(each == outcome(result) for each in comm.allgather(outcome(result)))
    assert sum(counts) == result.evaluations
    assert counts[0] == 0 and min(counts[1:]) > 0  # a slow call inside rank 0 would stall the rest
    assert result.best.fitness == abs(result.best.genome).sum()


def test_a_run_goes_on_in_a_second_call(comm, settings):
    del settings["genome"]
    settings["fitness"] = {"builtin": {"kind": "onemax", "length": 40}}
    first = mpiga.run(settings).history
    comm.barrier()
    longer = mpiga.run(settings | {"stop": {"generations": 8}}).history
    assert len(longer) == 8 and longer[:5] == first


def test_every_rank_gets_the_error(settings):
    with pytest.raises(mpiga.BadInput, match=r"fitness\.goal is missing"):
        mpiga.run(settings | {"fitness": {"function": sum}})
    with pytest.raises(mpiga.RunFailed, match="ZeroDivisionError"):
        mpiga.run(settings | {"fitness": {"function": lambda x: 1 // 0, "goal": "minimize"}})


def test_the_scripts_own_messages_are_left_alone(comm, settings):
    sending = comm.isend("mine", (comm.rank + 1) % comm.size)
    mpiga.run(settings | {"fitness": {"function": sum, "goal": "maximize"}})
    assert comm.recv() == "mine"
    sending.wait()


def test_a_callable_that_would_wait_for_the_other_ranks_is_refused(comm, settings):
    fitness = {"function": lambda x: comm.allreduce(x.sum()), "goal": "minimize"}
    with pytest.raises(mpiga.BadInput, match="calls MPI's allreduce"):
        mpiga.run(settings | {"fitness": fitness})
