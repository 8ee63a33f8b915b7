"""Present a run. Nothing here needs MPI or calls the fitness."""
