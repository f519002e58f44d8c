"""The coder of the penalised and the error-bounded problems."""

import numpy as np
from scipy import sparse

from selftaught.base.rows import Array
from selftaught.sparse.coding import checked
from selftaught.sparse.coding.checked import CheckedCoder, mended
from selftaught.sparse.coding.coder import Solution
from selftaught.sparse.coding.correlations import correlate
from selftaught.sparse.coding.launch import Tables, gram_products
from selftaught.sparse.coding.objective import BOUND_TOLERANCE, TOLERANCE, Objective
from selftaught.sparse.coding.packed import PackedCodes, SearchResult
from selftaught.sparse.coding.products import GramProducts, MaskedProducts
from selftaught.sparse.coding.units import UnitSignals
from selftaught.sparse.coding.working_sets import solve_by_working_sets
from selftaught.sparse.kernels.lanes import aligned_zeros, float32_table, padded, padded_copy

RETRY_DAMPING = 1e-11


class Lasso(CheckedCoder):
    """Solves an `Objective` exactly, and checks each code."""

    _advice = (
        "If the atoms are nearly dependent, use float64, a larger alpha or a small l2; duality_gap tells how far "
        "off each code is."
    )

    def __init__(self, dictionary: Array, objective: Objective, masked: bool = False, n_jobs: int | None = 1) -> None:
        """`masked` says that every block will come with a mask. `n_jobs` is for the Gram matrix."""
        super().__init__(dictionary, objective)
        self.dictionary = dictionary
        self.rank = self.n_atoms if objective.l2 else min(dictionary.shape)
        self.gram: GramProducts | None = None
        if masked:
            self.padded_atoms = padded_copy(self.atoms.rows, padded(self.n_features, 8))
            self.columns32 = float32_table(self.padded_atoms.T)
        elif self.n_atoms <= checked.MAX_GRAM_ATOMS:
            self.gram = gram_products(self.atoms.gram(n_jobs)[None])

    @property
    def block_rows(self) -> int:
        if self.n_atoms > checked.MAX_GRAM_ATOMS:
            return int(np.clip(2**21 // max(self.n_atoms, self.n_features), 4, 64))
        work = 2**28 if self.objective.epsilon is None else 2**25  # a bound takes several penalties' work
        return self._rows_within(work // (self.n_atoms * self.rank))

    def _solve_posed(self, signals: UnitSignals, start: PackedCodes | None) -> Solution:
        solution = super()._solve_posed(signals, start)
        if not len(failed := np.flatnonzero(solution.violation > TOLERANCE[signals.dtype])):
            return solution
        again = signals.take(failed)  # all but dependent atoms: a little damping holds the factor together
        result = self._search(again, None, RETRY_DAMPING)
        result.violations[:] = np.inf  # the kernel vouches only for the damped problem
        return mended(solution, failed, self._check(again, result))

    def _search(self, signals: UnitSignals, start: PackedCodes | None, damping: float = 0.0) -> SearchResult:
        """`damping` is an L2 term on the unit problem."""
        rank = self.n_atoms if damping else self.rank
        products: GramProducts | MaskedProducts
        if signals.mask is not None:
            products = self._masked_products(signals.mask, damping)
        elif self.gram is None:
            return solve_by_working_sets(signals, start, self.atoms, self.objective, rank, damping)
        elif damping:
            products = self.gram._replace(gram=self.gram.gram + damping * np.eye(self.atoms.width))
        else:
            products = self.gram
        tables = Tables(products, self.atoms.weights[None], self.objective.positive, rank)
        correlations = correlate(signals, self.atoms)
        return tables.solve(correlations, signals.penalties, signals.bounds, start, noise=signals.noise)

    def _masked_products(self, mask: Array, damping: float) -> MaskedProducts:
        depth = self.padded_atoms.shape[1]
        known, scratch = np.zeros(depth, np.int32), aligned_zeros((depth,), np.float64)
        ridges = self.atoms.ridges + damping
        return MaskedProducts(
            self.padded_atoms, self.columns32, ridges, padded_copy(mask, depth), known, scratch, depth, 0
        )

    def _breaches(self, gradients: Array, codes: Array, penalties: Array) -> Array:
        limits = penalties[:, None] * self.atoms.weights
        off_balance = np.abs(gradients - np.copysign(limits, codes))
        return np.where(codes != 0, off_balance, self.objective.pull(gradients) - limits)

    def _measure(self, signals: UnitSignals, codes: sparse.csr_array, penalties: Array) -> tuple[Array, Array]:
        violation, shortfall = super()._measure(signals, codes, penalties)
        is_used = np.diff(codes.indptr) > 0
        wasteful = is_used & (shortfall < -BOUND_TOLERANCE[codes.dtype])  # an optimum uses all its bound
        violation[wasteful] = np.maximum(violation, -shortfall)[wasteful]
        return violation, shortfall
