"""The greedy coder: orthogonal matching pursuit, in its order-recursive form."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from selftaught.base.rows import Array
from selftaught.sparse.coding import checked
from selftaught.sparse.coding.checked import CheckedCoder, mended
from selftaught.sparse.coding.coder import Signals, Solution
from selftaught.sparse.coding.correlations import correlate
from selftaught.sparse.coding.objective import TOLERANCE, Objective
from selftaught.sparse.coding.packed import PackedCodes, SearchResult, room_for
from selftaught.sparse.coding.pursuit_kernel import GramRows, MaskedRows, Precision, empty_basis, pursue_signals
from selftaught.sparse.coding.units import UnitSignals
from selftaught.sparse.kernels.lanes import aligned_copy, aligned_zeros

UNIT32 = 2.0**-24  # float32's relative rounding
MAX_FEATURES32, LEAST32 = 256, 1e-3


class Pursuit(CheckedCoder):
    """Takes the atom that most lowers the residual, and again. Checks a least-squares fit on those taken."""

    _advice = "If the atoms are nearly dependent, use float64, fewer non-zeros or a larger epsilon."

    def __init__(self, dictionary: Array, objective: Objective, masked: bool = False, n_jobs: int | None = 1) -> None:
        """`masked` says that every block will come with a mask. `n_jobs` is for the Gram matrix."""
        super().__init__(dictionary, objective)
        self.capacity = int(min(*dictionary.shape, objective.max_atoms or self.n_atoms))
        self.gram = None
        if masked or self.n_atoms > checked.MAX_GRAM_ATOMS:
            self.squared_columns = self.atoms.columns**2 if masked else None
        else:
            self.gram = self.atoms.gram(n_jobs)

    @property
    def block_rows(self) -> int:
        step_work = self.n_atoms * (self.capacity if self.gram is not None else self.n_features)
        work = 2**33 if self.objective.epsilon is None else 2**35  # a bound is mostly met long before the capacity
        return self._rows_within(work // (step_work * self.capacity))

    @cached_property
    def gram32(self) -> Array:
        assert self.gram is not None
        return aligned_copy(self.gram, np.float32)

    def _working_type(self, block: Signals) -> Any:
        """float32 stays so where its rounding is within the tolerance. Rows that prove hard are done again."""
        is_plain = self.gram is not None and not sparse.issparse(block.values)
        return block.values.dtype if is_plain and self.n_features <= MAX_FEATURES32 else np.float64

    def _solve_posed(self, signals: UnitSignals, start: PackedCodes | None) -> Solution:
        if signals.bounds is not None and np.mean(signals.bounds**2 < LEAST32) > 0.5:
            signals = _widened(signals)
        result = self._search(signals, start)
        stopped_by_count = np.diff(result.codes.starts) == self.objective.max_atoms
        result.residuals[stopped_by_count] = 0  # so there is no bound to prove
        is_given_up = np.isinf(result.violations) & (signals.values.dtype == np.float32)
        result.violations[is_given_up] = result.residuals[is_given_up] = 0  # so that no time goes on measuring them
        solution = self._check(signals, result)
        solution.shortfall[stopped_by_count] = 0
        if signals.values.dtype == np.float64:
            return solution
        is_given_up |= np.maximum(solution.violation, solution.shortfall) > TOLERANCE[signals.dtype]
        if not len(failed := np.flatnonzero(is_given_up)):
            return solution
        solution.violation[failed] = np.inf
        return mended(solution, failed, self._solve_posed(_widened(signals.take(failed)), None))

    def _search(self, signals: UnitSignals, start: PackedCodes | None) -> SearchResult:
        n_rows, width, dtype = len(signals.lengths), self.atoms.width, signals.values.dtype
        squared_lengths = np.isfinite(self.atoms.weights)[None].astype(dtype)
        source: GramRows | MaskedRows
        if self.gram is not None:
            source = GramRows(self.gram if dtype == np.float64 else self.gram32, width)
        else:
            mask = np.ones((n_rows, self.n_features), bool) if signals.mask is None else signals.mask
            known, products = np.zeros(self.n_features, np.int32), aligned_zeros((width,), np.float64)
            source = MaskedRows(self.atoms.columns, mask.view(np.uint8), known, products, self.n_features, width)
            if self.squared_columns is not None:
                squared_lengths = mask.astype(np.float64) @ self.squared_columns
        bounds = np.zeros(n_rows) if signals.bounds is None else signals.bounds
        result, basis = room_for(n_rows, self.capacity), empty_basis(self.capacity, width, dtype)
        precision = (
            Precision(signals.noise, 1e-15, 0.0)
            if dtype == np.float64
            else Precision(signals.noise, 3 * UNIT32, LEAST32)
        )
        pursue_signals(source, basis, correlate(signals, self.atoms), squared_lengths, bounds, precision, result)
        if dtype == np.float32:  # the most that a sum over the features can have lost
            lost = UNIT32 * self.n_features
            result.violations[:] += lost
            result.residuals[:] = np.sqrt(result.residuals**2 + 2 * lost * (1 + result.norms))
        return result.trimmed()

    def _breaches(self, gradients: Array, codes: Array, penalties: Array) -> Array:
        return np.where(codes != 0, np.abs(gradients), 0)


def _widened(signals: UnitSignals) -> UnitSignals:
    return signals._replace(values=signals.values.astype(np.float64, copy=False))
