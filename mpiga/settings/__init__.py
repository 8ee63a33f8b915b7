"""Read a run file, and tell what has been edited since the run began."""
