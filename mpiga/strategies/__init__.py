"""The search. It is pure: no MPI, files, clock or global random state."""
