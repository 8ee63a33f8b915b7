"""What `mpirun` or `srun` says in the environment, which is known before MPI starts."""

import os

# The innermost launcher's names come first.
_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
_RANKS = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID")


def _first_number(names: tuple[str, ...]) -> int | None:
    for name in names:
        if os.environ.get(name, "").isdigit():
            return int(os.environ[name])
    return None


def launched() -> bool:
    return _first_number(_SIZES + _RANKS) is not None


def launcher_size() -> int | None:
    return _first_number(_SIZES)


def launcher_rank() -> int:
    """This process's rank, by which a fault that every rank finds is told only once."""
    return _first_number((*_RANKS, "SLURM_PROCID")) or 0
