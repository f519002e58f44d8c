"""Coding through gross errors: a few pixels may hold anything at all."""

import numpy as np

from selftaught.base.rows import Array

ROUNDS = (30, *[8] * 8)  # ADMM steps between reweightings
CODE_STIFFNESS = 0.03  # ADMM's penalty on the code, relative to that on the pixels


class RobustCoder:
    """Minimises `||z||_1 + sum(w*|e|)` subject to `x = zD + e`, for a block of signals at once, by ADMM.

    It starts with `w = 1`, which is Wright's problem over `[D; identity]`; the identity is never
    built. It then lowers the weight of pixels with large errors, so that they stop pulling at `z`.
    """

    def __init__(self, atoms: Array, positive: bool) -> None:
        self.atoms, self.positive = atoms.astype(np.float32), positive
        gram = (self.atoms @ self.atoms.T).astype(np.float64)
        self.inverse = np.linalg.inv(gram + CODE_STIFFNESS * np.eye(len(atoms))).astype(np.float32)

    def solve(self, X: Array) -> tuple[Array, Array]:
        """Codes, and the weight that each pixel ended with, for signals of unit length."""
        X = X.astype(np.float32)
        cut = np.float32(0.1 / np.sqrt(X.shape[1]))  # a tenth of a typical pixel
        code_cut = cut / CODE_STIFFNESS
        weights, cleaned, pixel_dual = np.ones_like(X), X.copy(), np.zeros_like(X)
        sparse, code_dual = np.zeros((2, len(X), len(self.atoms)), np.float32)
        for n_steps in ROUNDS:
            limit = cut * weights
            for _ in range(n_steps):
                codes = ((cleaned + pixel_dual) @ self.atoms.T + CODE_STIFFNESS * (sparse - code_dual)) @ self.inverse
                rebuilt = codes @ self.atoms
                rebuilt -= pixel_dual
                pixel_dual = np.clip(X - rebuilt, -limit, limit)
                cleaned = rebuilt + pixel_dual
                shifted = codes + code_dual
                code_dual = np.clip(shifted, -np.inf if self.positive else -code_cut, code_cut)
                sparse = shifted - code_dual
            errors = np.abs(X - codes @ self.atoms)
            # A low quantile, since most of the pixels may be corrupted.
            typical = 3 * np.quantile(errors, 0.3, axis=1, keepdims=True).astype(np.float32) + 1e-3 * cut
            weights = 1 / (1 + (errors / typical) ** 2)
        return sparse, weights
