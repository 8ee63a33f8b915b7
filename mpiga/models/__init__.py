"""Models of a fitness, fitted to the results that it has given."""
