"""How Numba's kernels are compiled, and vector lanes."""
