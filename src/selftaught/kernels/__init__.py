"""What compiled kernels share: how they are compiled, and vectors of sixteen lanes."""
