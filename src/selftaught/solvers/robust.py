"""Coding through gross errors: a few pixels may hold anything at all."""

import numpy as np

from selftaught.base.rows import Array

CFG = dict(first=30, rounds=8, steps=8, q=0.3, c=3.0, rho=1.0, gamma=0.03, lam=1.0)


class RobustCoder:
    """Minimises `||z||_1 + sum(w*|e|)` subject to `x = zD + e`, for a block of signals at once, by ADMM.

    It starts with `w = 1`, which is Wright's problem over `[D; identity]`; the identity is never
    built. It then lowers the weight of pixels with large errors, so that they stop pulling at `z`.
    """

    def __init__(self, atoms: Array, positive: bool, reweight: bool = True) -> None:
        self.atoms, self.positive, self.reweight = atoms.astype(np.float32), positive, reweight
        gram = (self.atoms @ self.atoms.T).astype(np.float64)
        self.inverse = np.linalg.inv(gram + CFG["gamma"] * np.eye(len(atoms))).astype(np.float32)

    def solve(self, X: Array) -> tuple[Array, Array]:
        """Codes, and the weight that each pixel ended with, for signals of unit length."""
        X, gamma = X.astype(np.float32), CFG["gamma"]
        cut = np.float32(0.1 / CFG["rho"] / np.sqrt(X.shape[1]))  # a tenth of a typical pixel
        code_cut = CFG["lam"] * cut / gamma
        weights, cleaned, pixel_dual = np.ones_like(X), X.copy(), np.zeros_like(X)
        sparse, code_dual = np.zeros((2, len(X), len(self.atoms)), np.float32)
        for n_steps in [CFG["first"], *[CFG["steps"]] * CFG["rounds"]]:
            limit = cut * weights
            for _ in range(n_steps):
                codes = ((cleaned + pixel_dual) @ self.atoms.T + gamma * (sparse - code_dual)) @ self.inverse
                rebuilt = codes @ self.atoms
                rebuilt -= pixel_dual
                pixel_dual = np.clip(X - rebuilt, -limit, limit)
                cleaned = rebuilt + pixel_dual
                shifted = codes + code_dual
                code_dual = np.clip(shifted, -np.inf if self.positive else -code_cut, code_cut)
                sparse = shifted - code_dual
            if self.reweight:
                errors = np.abs(X - codes @ self.atoms)
                typical = CFG["c"] * np.quantile(errors, CFG["q"], axis=1, keepdims=True).astype(np.float32) + 1e-3 * cut
                weights = 1 / (1 + (errors / typical) ** 2)
        return sparse, weights
