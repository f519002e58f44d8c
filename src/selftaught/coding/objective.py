"""The two sparse-coding problems, and how far a code is from solving them."""

from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array, dots

TOLERANCE = {np.dtype(np.float64): 1e-8, np.dtype(np.float32): 1e-4}  # of |signal| * |atom|
BOUND_TOLERANCE = {np.dtype(np.float64): 1e-6, np.dtype(np.float32): 1e-4}  # of |signal|


class Objective(NamedTuple):
    """With `epsilon`, the error-bounded problem, whose penalty stops at the floor `alpha`."""

    alpha: float = 0.0
    epsilon: float | None = None
    l2: float = 0.0
    positive: bool = False

    def pull(self, correlations: Array) -> Array:
        """What the penalty must outweigh for an atom to stay at zero."""
        return correlations if self.positive else np.abs(correlations)

    def penalised_value(self, X: Array, dictionary: Array, codes: Array) -> Array:
        residuals = X - codes @ dictionary
        penalty = self.alpha * np.abs(codes).sum(axis=1) + 0.5 * self.l2 * dots(codes, codes)
        return 0.5 * dots(residuals, residuals) + penalty

    def violation(self, X: Array, dictionary: Array, codes: Array, alphas: Array) -> Array:
        """Each code's worst breach of the optimality conditions, relative to |signal| * |atom|."""
        codes, dictionary = codes.astype(np.float64), dictionary.astype(np.float64)
        gradients = (X - codes @ dictionary) @ dictionary.T - self.l2 * codes
        alphas = alphas[:, None]
        breach = np.where(codes != 0, np.abs(gradients - np.copysign(alphas, codes)), self.pull(gradients) - alphas)
        scale = np.sqrt(np.outer(dots(X, X), dots(dictionary, dictionary) + self.l2))
        return np.divide(breach, scale, out=np.zeros_like(breach), where=scale > 0).max(axis=1)
