"""The problems that a code may solve, and how nearly it must."""

from typing import Any, NamedTuple

import numpy as np

from selftaught.base.rows import Array

TOLERANCE = {np.dtype(np.float64): 1e-8, np.dtype(np.float32): 1e-4}  # of |signal| * |atom|
BOUND_TOLERANCE = {np.dtype(np.float64): 1e-6, np.dtype(np.float32): 1e-4}  # of |signal|


class Objective(NamedTuple):
    """With `epsilon`, the error-bounded problem, whose penalty stops at the floor `alpha`."""

    alpha: float = 0.0
    epsilon: float | None = None
    l2: float = 0.0
    positive: bool = False
    greedy: bool = False  # orthogonal matching pursuit, in place of the L1 norm
    max_atoms: int | None = None  # in a greedy code
    varies_by_row: bool = False  # each signal brings its own `epsilon`, or else its own `alpha`

    def pull(self, correlations: Array) -> Array:
        """What the penalty must outweigh for an atom to stay at zero."""
        return correlations if self.positive else np.abs(correlations)

    def levels(self, own: Array | None) -> tuple[Any, Any]:
        """`alpha` and `epsilon`, given the signals' own levels if they have any."""
        if own is None:
            return self.alpha, self.epsilon
        return (own[:, 0], None) if self.epsilon is None else (self.alpha, own[:, 0])
