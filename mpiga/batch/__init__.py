"""Hand a run to Slurm or PBS: as one MPI job that resumes, or as a chain of short ones."""
