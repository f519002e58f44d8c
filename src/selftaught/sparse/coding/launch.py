"""Arrays laid out as the lasso's kernel wants them, and the call itself."""

from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.sparse.coding.active_set import empty_active_set
from selftaught.sparse.coding.correlations import Correlations, given_correlations
from selftaught.sparse.coding.lasso_kernel import solve_signals
from selftaught.sparse.coding.lasso_search import Problem
from selftaught.sparse.coding.objective import Objective
from selftaught.sparse.coding.packed import PackedCodes, SearchResult, room_for
from selftaught.sparse.coding.products import GramProducts, MaskedProducts
from selftaught.sparse.coding.units import penalty_weights, to_unit_length
from selftaught.sparse.kernels.lanes import WIDEST_FLOATS, aligned_zeros, float32_table, padded

HEAVIEST32 = 1e30  # too light a weight only nominates an atom in vain


class Tables(NamedTuple):
    """All that the kernel knows of a dictionary, or of one for each signal."""

    products: GramProducts | MaskedProducts
    weights: Array  # (1, width) or (n_signals, width)
    positive: bool
    rank: int  # no code has more atoms

    def solve(
        self,
        correlations: Correlations,
        alphas: Array,
        bounds: Array | None = None,
        start: PackedCodes | None = None,
        *,
        noise: float = 8 * np.finfo(np.float64).eps,
        guesses: Array | float = 0.0,
        finish: bool = True,
    ) -> SearchResult:
        """`guesses` are at the penalties that meet the bounds. See `solve_signals` for the rest."""
        width = correlations.width
        capped_weights = np.where(np.isinf(self.weights), np.inf, np.minimum(self.weights, HEAVIEST32))
        correlations32, excess32 = aligned_zeros((2, padded(width, WIDEST_FLOATS)), np.float32)
        block = Problem(
            self.products,
            self.weights,
            float32_table(capped_weights),
            correlations.products,
            correlations32,
            excess32,
            aligned_zeros((16,), np.float32),
            width,
            2 ** (width - 1).bit_length() - 1,
            bool(self.positive),
            float(noise),
        )
        active = empty_active_set(min(self.rank, width) + 8)
        result = room_for(len(alphas), active.capacity)
        result.penalties[:] = guesses
        solve_signals(block, correlations, active, alphas, bounds, finish, start, result)
        return result.trimmed()


def gram_products(grams: Array) -> GramProducts:
    """`grams` is `(1, width, width)`, or has a matrix for each signal."""
    width = grams.shape[1]
    return GramProducts(grams, float32_table(grams), width, stride=width * width if len(grams) > 1 else 0)


def code_over_own_atoms(X: Array, atoms: Array, objective: Objective) -> Array:
    """Code each signal over a small dictionary of its own. `atoms` is `(n, n_atoms, n_features)`."""
    n_rows, n_atoms, _ = atoms.shape
    atoms, width = atoms.astype(np.float64), padded(n_atoms)
    signals, norms = to_unit_length(X.astype(np.float64))
    products = atoms @ atoms.transpose(0, 2, 1)
    lengths = np.sqrt(np.einsum("ijj->ij", products) + objective.l2)
    weights, longest = penalty_weights(lengths, width)
    lengths[lengths == 0] = 1

    grams, correlations = np.zeros((n_rows, width, width)), np.zeros((n_rows, width))
    grams[:, :n_atoms, :n_atoms] = products / lengths[:, :, None] / lengths[:, None, :]
    np.einsum("ijj->ij", grams)[:] = 1
    correlations[:, :n_atoms] = (atoms @ signals[:, :, None])[:, :, 0] / lengths
    tables = Tables(gram_products(grams), weights, objective.positive, rank=width)
    penalties = objective.alpha / np.where(norms > 0, norms, 1) / longest
    result = tables.solve(given_correlations(correlations), penalties)
    return result.codes.to_sparse(n_atoms).toarray() * norms[:, None] / lengths
