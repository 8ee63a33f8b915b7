"""Guesses at the designs that a run will ask for, to keep idle ranks at work."""
