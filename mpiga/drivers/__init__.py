"""The ways to take a run from its first ask to its end, and the chores around that."""
