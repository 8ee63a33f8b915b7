"""A run: all that decides its result."""
