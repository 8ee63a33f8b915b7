"""One page of plots about a run."""
