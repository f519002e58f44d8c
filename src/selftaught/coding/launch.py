"""Arrays laid out as the kernel wants them, and the call itself."""

import numpy as np

from selftaught.base.rows import Array, dots
from selftaught.coding.active_set import empty_active_set
from selftaught.coding.lasso_kernel import solve_signals
from selftaught.coding.objective import Objective
from selftaught.kernels.lanes import aligned_zeros, padded


def atom_weights(squared_lengths: Array) -> Array:
    """Unit atoms make the kernel blind to scale; one over each length weighs the penalty instead."""
    *batch, n_atoms = squared_lengths.shape
    weights = np.full((*batch, padded(n_atoms)), np.inf)
    np.divide(1, np.sqrt(squared_lengths), out=weights[..., :n_atoms], where=squared_lengths > 0)
    return weights


class GramTables:
    """Gram matrices of unit atoms, `(n, width, width)`: one for all signals, or one for each."""

    def __init__(self, grams: Array, weights: Array, objective: Objective, rank: int) -> None:
        np.einsum("ijj->ij", grams)[:] = 1  # an L2 term counts toward an atom's length, and shows only here
        grams32 = aligned_zeros(grams.shape, np.float32)
        grams32[:] = grams
        self.tables = (grams, grams32, weights, weights.astype(np.float32))
        self.objective, self.rank = objective, min(rank, grams.shape[1])

    def solve(
        self,
        correlations: Array,
        norms: Array,
        start: Array | None,
        codes: Array,
        report: Array,
        finish: bool = True,
    ) -> None:
        width, (alpha, epsilon, _, positive) = correlations.shape[1], self.objective
        solve_signals(
            self.tables,
            (aligned_zeros((width,), np.float64), *aligned_zeros((2, width), np.float32)),
            empty_active_set(self.rank + 8),
            correlations,
            norms,
            float(alpha),
            None if epsilon is None else float(epsilon),
            bool(positive),
            finish,
            8 * float(np.finfo(correlations.dtype).eps),
            start,
            codes,
            report,
        )


def code_over_own_atoms(X: Array, atoms: Array, objective: Objective) -> Array:
    """Code each signal over a small dictionary of its own. `atoms` is `(n, n_atoms, n_features)`."""
    n_rows, n_atoms, _ = atoms.shape
    atoms, X, width = atoms.astype(np.float64), X.astype(np.float64), padded(n_atoms)
    grams = np.zeros((n_rows, width, width))
    grams[:, :n_atoms, :n_atoms] = atoms @ atoms.transpose(0, 2, 1)
    weights = atom_weights(np.einsum("ijj->ij", grams)[:, :n_atoms] + objective.l2)
    scales = np.where(np.isfinite(weights), weights, 0)
    grams *= scales[:, :, None]
    grams *= scales[:, None, :]
    correlations, codes = np.zeros((2, n_rows, width))
    correlations[:, :n_atoms] = (atoms @ X[:, :, None])[:, :, 0] * scales[:, :n_atoms]
    tables = GramTables(grams, weights, objective, rank=width)
    tables.solve(correlations, np.sqrt(dots(X, X)), None, codes, np.zeros((n_rows, 2)))
    return codes[:, :n_atoms]
