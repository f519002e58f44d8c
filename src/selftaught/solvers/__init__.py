"""Arrays in, arrays out: the L1 solver, optimality checks and graph solves."""
