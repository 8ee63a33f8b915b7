"""What `mpirun` or `srun` says in the environment, which is known before MPI starts."""

import os

# The innermost launcher's names come first.
_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
_RANKS = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID")


def _first(names: tuple[str, ...]) -> int | None:
    return next((int(os.environ[n]) for n in names if os.environ.get(n, "").isdigit()), None)


def launched() -> bool:
    return _first(_SIZES + _RANKS) is not None


def launcher_size() -> int | None:
    return _first(_SIZES)


def launcher_rank() -> int:
    """So that what every rank finds wrong is said only once."""
    return _first((*_RANKS, "SLURM_PROCID")) or 0
