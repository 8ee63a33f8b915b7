"""The cluster workload on Propulate, which is asynchronous. It has an environment of its own."""

import json
import random
import sys
import time

import numpy as np
import propulate
from mpi4py import MPI

from benchmarks.workload import BOUND, GENES, simulate


def main(seed: int, calls: int, folder: str) -> None:
    """Print the time and the fitness of each call."""
    comm, ended = MPI.COMM_WORLD, []
    rng = random.Random(1000 * seed + comm.rank)
    limits = {f"x{gene}": (-BOUND, BOUND) for gene in range(GENES)}

    def loss(design: dict[str, float]) -> float:
        value = simulate(np.array([design[name] for name in limits]))
        ended.append((time.time() - began, value))
        return value

    propagator = propulate.get_default_propagator(2 * comm.size, limits, rng=rng)
    search = propulate.Propulator(
        loss, propagator, rng, generations=calls // comm.size, checkpoint_path=folder
    )
    comm.barrier()
    began = time.time()
    search.propulate(logging_interval=10**9, debug=0)
    if everyone := comm.gather(ended):
        print(json.dumps(sorted(call for own in everyone for call in own)))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
