"""What the lasso and the pursuit share: a search at unit length, and the check of what it finds."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np
from scipy import sparse

from selftaught.base.rows import Array, dots
from selftaught.base.threads import blocks
from selftaught.sparse.coding.coder import Coder, Signals, Solution
from selftaught.sparse.coding.objective import BOUND_TOLERANCE, TOLERANCE, Objective
from selftaught.sparse.coding.packed import PackedCodes, SearchResult, pack
from selftaught.sparse.coding.units import UnitAtoms, UnitSignals, with_unit_scales

MAX_GRAM_ATOMS = 4096  # 200 MB of Gram matrix, in its two precisions
MAX_BLOCK_VALUES = 2**22  # of signals, or of their correlations
MAX_BLOCK_ROWS = 8192


class CheckedCoder(Coder):
    """A subclass gives `_search`, and `_breaches`, which says how far a code is from solving its problem."""

    def __init__(self, dictionary: Array, objective: Objective) -> None:
        self.objective = objective
        self.n_atoms, self.n_features = dictionary.shape
        self.atoms = UnitAtoms(dictionary, objective.l2)

    def split(self, n_rows: int) -> list[slice]:
        """Blocks of equal size, so that threads finish together."""
        shares = 4 if self.block_rows > 1024 else 8  # where rows are cheap, a block's set-up counts for more
        n_blocks = math.ceil(shares * n_rows / self.block_rows)
        if n_blocks > shares:
            n_blocks = shares * math.ceil(n_blocks / shares**2)
        return blocks(n_rows, max(math.ceil(n_rows / n_blocks), min(4, self.block_rows)))

    def _rows_within(self, affordable: int) -> int:
        """A block's rows, given how many can be solved before Ctrl-C would seem to hang."""
        fitting = MAX_BLOCK_VALUES // max(self.n_features, self.n_atoms)
        return max(4, min(affordable, fitting, MAX_BLOCK_ROWS))

    def solve(self, block: Signals) -> Solution:
        dtype = block.values.dtype
        signals = self._pose(block)
        start = None if block.start is None else self._to_unit_codes(pack(block.start), signals.lengths)
        codes, violation, shortfall, _ = self._solve_posed(signals, start)
        stops_at_floor = self.objective.alpha > 0  # which is no failure
        violation[violation <= TOLERANCE[dtype]] = 0
        shortfall[(shortfall <= BOUND_TOLERANCE[dtype]) | stops_at_floor] = 0
        return Solution(codes, violation, shortfall)

    def describe_misses(self, violation: Array, shortfall: Array) -> list[str]:
        messages = []
        if violation.any():
            double, single = TOLERANCE[np.dtype(np.float64)], TOLERANCE[np.dtype(np.float32)]
            messages.append(
                f"{np.count_nonzero(violation)} of {len(violation)} codes miss the optimality conditions, by up to "
                f"{violation.max():.2g} where the tolerance is {double:g} ({single:g} in float32). {self._advice} "
                "If the codes are too large or too small for their type, rescale the atoms."
            )
        if shortfall.any():
            bound = "their epsilon" if self.objective.varies_by_row else f"epsilon={self.objective.epsilon:g}"
            messages.append(
                f"{np.count_nonzero(shortfall)} of {len(shortfall)} signals cannot be coded within {bound}, by up "
                f"to {shortfall.max():.2g} of their length; they get the closest code instead. Raise epsilon or "
                "add atoms."
            )
        return messages

    _advice: str

    @abstractmethod
    def _search(self, signals: UnitSignals, start: PackedCodes | None) -> SearchResult: ...

    @abstractmethod
    def _breaches(self, gradients: Array, codes: Array, penalties: Array) -> Array:
        """By how much each atom breaks the optimality conditions of each unit problem."""

    def _working_type(self, block: Signals) -> Any:
        return np.float64

    def _solve_posed(self, signals: UnitSignals, start: PackedCodes | None) -> Solution:
        """Codes, with each one's violation and shortfall, however small."""
        return self._check(signals, self._search(signals, start))

    def _pose(self, block: Signals) -> UnitSignals:
        is_bounded = self.objective.epsilon is not None
        values, scales, lengths = with_unit_scales(block.values.astype(self._working_type(block), copy=False))
        alpha, epsilon = self.objective.levels(block.levels)
        divisors = np.where(lengths > 0, lengths, 1)
        with np.errstate(over="ignore", under="ignore"):
            penalties = np.minimum(alpha / divisors / self.atoms.longest, 2)  # from 1 up, the code is zero
            bounds = np.where(lengths > 0, np.minimum(epsilon / divisors, 1), 1) if is_bounded else None
        return UnitSignals(values, scales, divisors, block.mask, penalties, bounds, block.values.dtype)

    def _to_unit_codes(self, codes: PackedCodes, lengths: Array) -> PackedCodes:
        with np.errstate(over="ignore", under="ignore"):
            return codes._replace(values=codes.values * self.atoms.lengths[codes.atoms] / lengths[codes.rows()])

    def _check(self, signals: UnitSignals, result: SearchResult) -> Solution:
        """Scale the codes back, and measure from the atoms themselves whatever the kernel could not vouch for."""
        dtype = signals.dtype
        scaled, lost = result.codes.rescaled(signals.lengths, self.atoms.lengths, dtype)
        # Rounding a code to its type moves the gradient too.
        violation = result.violations + np.finfo(dtype).eps / 2 * result.norms
        shortfall = np.zeros(len(violation)) if signals.bounds is None else result.residuals - signals.bounds
        margin = 1 if signals.values.dtype == np.float32 else 4  # a search in float32 counts its rounding at the worst
        vouched_for = (violation <= TOLERANCE[dtype] / margin) & (shortfall <= BOUND_TOLERANCE[dtype] / margin)
        vouched_for &= lost == 0
        codes = scaled.to_sparse(self.n_atoms)
        doubtful = np.flatnonzero(~vouched_for)
        if len(doubtful):
            codes.eliminate_zeros()
            measured = self._measure(signals.take(doubtful), codes[doubtful], result.penalties[doubtful])
            violation[doubtful], shortfall[doubtful] = measured
        return Solution(codes, np.maximum(violation, lost), shortfall)

    def _measure(self, signals: UnitSignals, codes: sparse.csr_array, penalties: Array) -> tuple[Array, Array]:
        unit_codes = self._to_unit_codes(pack(codes), signals.lengths).to_sparse(self.atoms.width)
        with np.errstate(all="ignore"):
            residuals = signals.unit_values() - unit_codes @ self.atoms.rows
            if signals.mask is not None:
                residuals *= signals.mask
            unit_codes = unit_codes.toarray()
            gradients = residuals @ self.atoms.rows.T - self.atoms.ridges * unit_codes
            breaches = self._breaches(gradients, unit_codes, penalties)[:, np.isfinite(self.atoms.weights)]
            violation = np.nan_to_num(breaches.max(axis=1, initial=0), nan=np.inf, posinf=np.inf)
            if signals.bounds is None:
                return violation, np.zeros(len(violation))
            return violation, np.sqrt(dots(residuals, residuals)) - signals.bounds


def mended(solution: Solution, rows: Array, again: Solution) -> Solution:
    """With each of these rows as it was solved `again`, if that is the better."""
    codes, violation, shortfall, _ = solution
    better = np.flatnonzero((again.violation < violation[rows]) | np.isinf(violation[rows]))
    violation[rows[better]], shortfall[rows[better]] = again.violation[better], again.shortfall[better]
    sources = np.arange(len(violation))
    sources[rows[better]] = len(violation) + better
    return Solution(sparse.vstack([codes, again.codes], format="csr")[sources], violation, shortfall)
