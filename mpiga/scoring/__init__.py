"""Turn designs into results on any number of ranks, and never score one twice."""
