"""Selection, crossover and mutation, on whole arrays.

An operator's keyword-only parameters are its options in the run file. What it draws must not
depend on scores or on genes: it draws for every row first, and then lets the data pick. A child
then changes only when its own parents change, which is what look-ahead feeds on.
"""
