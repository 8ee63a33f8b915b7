#!/bin/bash
# Submit it until `mpiga show run.toml` says that the run is finished: sbatch job.slurm
#SBATCH --ntasks=64
#SBATCH --time=04:00:00

# module load openmpi python
# . ~/mpiga-env/bin/activate
mpirun python -m mpiga run.toml --time-limit 3h55m
