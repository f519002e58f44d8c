"""Codes as kernels read and write them: compressed rows, without SciPy's checks."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from selftaught.base.rows import Array
from selftaught.sparse.kernels.jit import kernel, step
from selftaught.sparse.kernels.lanes import keep_loops_plain
from selftaught.sparse.kernels.pointers import Pointer, pointers

DUST = 1e-12  # over unit signals and atoms, a smaller value is a zero that rounding has moved


class PackedCodes(NamedTuple):
    starts: Pointer  # where each row begins in the other two, and where the last ends
    atoms: Pointer
    values: Pointer

    @classmethod
    def of(cls, codes: sparse.csr_array) -> "PackedCodes":
        return cls(codes.indptr, codes.indices, codes.data)

    def rows(self) -> Array:
        """The row of each value."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def scatter(self, zeros: Array) -> None:
        """Write the values into dense codes. SciPy would clear them first, which takes longer."""
        _scatter(*self, zeros)

    def rescaled(self, row_factors: Array, atom_divisors: Array, dtype: Any) -> tuple["PackedCodes", Array]:
        """Scaled codes of a type, with zeros for what it cannot hold; and each row's sum of those, unscaled."""
        values, lost = np.empty(len(self.values), dtype), np.zeros(len(row_factors))
        limits = np.finfo(dtype)
        _rescale(*self, row_factors, atom_divisors, float(limits.tiny), float(limits.max), values, lost)
        return self._replace(values=values), lost

    def to_sparse(self, n_atoms: int) -> sparse.csr_array:
        return sparse.csr_array((self.values, self.atoms, self.starts), shape=(len(self.starts) - 1, n_atoms))


class SearchResult(NamedTuple):
    """What a kernel says of each signal, with signals and atoms at unit length."""

    codes: PackedCodes
    violations: Pointer  # a bound on the breach of the optimality conditions; infinite if the search failed
    norms: Pointer  # each code's L1 norm
    penalties: Pointer  # at which the code is optimal
    residuals: Pointer  # a bound on the residual's length; infinite if none is known

    def trimmed(self) -> "SearchResult":
        starts, atoms, values = self.codes
        return self._replace(codes=PackedCodes(starts, atoms[: starts[-1]], values[: starts[-1]]))


def pack(codes: Array | sparse.csr_array) -> PackedCodes:
    rows, atoms = codes.nonzero()
    starts = np.searchsorted(rows, np.arange(codes.shape[0] + 1))
    values = codes[codes != 0] if isinstance(codes, np.ndarray) else codes.data[codes.data != 0]
    return PackedCodes(starts.astype(np.int32), atoms.astype(np.int32), values.astype(np.float64))


def room_for(n_rows: int, max_values: int) -> SearchResult:
    size = n_rows * max_values
    codes = PackedCodes(np.zeros(n_rows + 1, np.int32), np.empty(size, np.int32), np.empty(size))
    return SearchResult(codes, np.zeros(n_rows), np.zeros(n_rows), np.zeros(n_rows), np.full(n_rows, np.inf))


@kernel
def _scatter(starts: Array, atoms: Array, values: Array, dense: Array) -> None:
    keep_loops_plain()
    for row in range(len(dense)):
        for i in range(starts[row], starts[row + 1]):
            dense[row, pointers(atoms)[i]] = pointers(values)[i]


@kernel
def _rescale(
    starts: Array,
    atoms: Array,
    values: Array,
    row_factors: Array,
    atom_divisors: Array,
    least: float,
    most: float,
    scaled: Array,
    lost: Array,
) -> None:
    keep_loops_plain()
    for row in range(len(lost)):
        for i in range(starts[row], starts[row + 1]):
            given = pointers(values)[i]
            value = given * row_factors[row] / atom_divisors[pointers(atoms)[i]]
            if not least <= abs(value) <= most:
                lost[row] += abs(given) if abs(given) < np.inf else np.inf
                value = 0.0
            pointers(scaled)[i] = value


@step
def write_empty_code(result: SearchResult, row: int, penalty: float) -> None:
    result.codes.starts[row + 1] = result.codes.starts[row]
    result.penalties[row], result.residuals[row] = penalty, 1.0


@step
def write_code(result: SearchResult, row: int, atoms: Pointer, values: Pointer, size: int, noise: float) -> float:
    """Add the next row, less its dust. Returns the sum of what was left out."""
    codes = result.codes
    end, norm, dropped = np.int64(codes.starts[row]), 0.0, 0.0
    for i in range(size):
        codes.atoms[end], codes.values[end] = atoms[i], values[i]
        norm += abs(values[i])
        if abs(values[i]) <= DUST + noise:
            dropped += abs(values[i])
        else:
            end += 1
    codes.starts[row + 1], result.norms[row] = end, norm
    return dropped
