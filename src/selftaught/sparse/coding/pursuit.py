"""The greedy coder: orthogonal matching pursuit, in its order-recursive form."""

import numpy as np

from selftaught.base.rows import Array
from selftaught.sparse.coding import certified
from selftaught.sparse.coding.certified import CertifiedCoder
from selftaught.sparse.coding.coder import Solution
from selftaught.sparse.coding.correlations import correlate
from selftaught.sparse.coding.objective import Objective
from selftaught.sparse.coding.packed import PackedCodes, SearchResult, room_for
from selftaught.sparse.coding.pursuit_kernel import GramRows, MaskedRows, empty_basis, pursue_signals
from selftaught.sparse.coding.units import UnitSignals
from selftaught.sparse.kernels.lanes import aligned_zeros


class Pursuit(CertifiedCoder):
    """Takes the atom that most lowers the residual, and again. Certifies a least-squares fit on those taken."""

    _advice = "If the atoms are nearly dependent, use float64, fewer non-zeros or a larger epsilon."

    def __init__(self, dictionary: Array, objective: Objective, masked: bool = False, n_jobs: int | None = 1) -> None:
        """`masked` says that every block will come with a mask. `n_jobs` is for the Gram matrix."""
        super().__init__(dictionary, objective)
        self.capacity = int(min(*dictionary.shape, objective.max_atoms or self.n_atoms))
        self.gram = None
        if masked or self.n_atoms > certified.MAX_GRAM_ATOMS:
            self.squared_columns = self.atoms.columns**2 if masked else None
        else:
            self.gram = self.atoms.gram(n_jobs)

    @property
    def block_rows(self) -> int:
        step_work = self.n_atoms * (self.capacity if self.gram is not None else self.n_features)
        work = 2**33 if self.objective.epsilon is None else 2**35  # a bound is mostly met long before the capacity
        return self._rows_within(work // (step_work * self.capacity))

    def _solve_posed(self, signals: UnitSignals, start: PackedCodes | None) -> Solution:
        result = self._search(signals, start)
        stopped_by_count = np.diff(result.codes.starts) == self.objective.max_atoms
        result.residuals[stopped_by_count] = 0  # so there is no bound to prove
        solution = self._certify(signals, result)
        solution.shortfall[stopped_by_count] = 0
        return solution

    def _search(self, signals: UnitSignals, start: PackedCodes | None) -> SearchResult:
        n_rows, width = len(signals.lengths), self.atoms.width
        squared_lengths = np.isfinite(self.atoms.weights)[None].astype(np.float64)
        source: GramRows | MaskedRows
        if self.gram is not None:
            source = GramRows(self.gram, width)
        else:
            mask = np.ones((n_rows, self.n_features), bool) if signals.mask is None else signals.mask
            known, products = np.zeros(self.n_features, np.int32), aligned_zeros((width,), np.float64)
            source = MaskedRows(self.atoms.columns, mask.view(np.uint8), known, products, self.n_features, width)
            if self.squared_columns is not None:
                squared_lengths = mask.astype(np.float64) @ self.squared_columns
        bounds = np.zeros(n_rows) if signals.bounds is None else signals.bounds
        result = room_for(n_rows, self.capacity)
        correlations = correlate(signals, self.atoms)
        pursue_signals(
            source, empty_basis(self.capacity, width), correlations, squared_lengths, bounds, signals.noise, result
        )
        return result.trimmed()

    def _breaches(self, gradients: Array, codes: Array, penalties: Array) -> Array:
        return np.where(codes != 0, np.abs(gradients), 0)
