"""Finding numbers in the text that simulators write: after labels, in tables, under keys."""
