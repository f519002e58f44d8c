"""SciPy's sparse matrices as samples, never made dense whole."""

from typing import Any

import numpy as np
from scipy import sparse
from xxhash import xxh3_64_intdigest

from selftaught.base.errors import InputError
from selftaught.base.rows import Array, LazyRows, float_type
from selftaught.data.kind import kind_named
from selftaught.data.samples import HeldSamples


class SparseSamples(HeldSamples):
    def __init__(self, rows: Any) -> None:
        super().__init__(rows, rows.shape[1:], None, kind_named("sparse"))

    def _find_digests(self) -> Array:
        columns, values, starts = self.rows.indices.astype(np.int64), self.rows.data, self.rows.indptr
        rows = map(slice, starts[:-1], starts[1:])
        return np.fromiter(
            (xxh3_64_intdigest(columns[row].tobytes() + values[row].tobytes()) for row in rows), np.uint64
        )


def check_sparse(X: Any) -> Any:
    """A CSR array of finite floats."""
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
        raise InputError(
            f"X must be a matrix of real numbers, with rows and columns; got {X.dtype} of shape {X.shape}."
        )
    rows = sparse.csr_array(X, dtype=float_type(X))
    if not np.isfinite(rows.data).all():
        raise InputError("Input X contains NaN or infinity.")
    return rows


def dense_on_demand(rows: Any) -> LazyRows:
    return LazyRows(lambda some: rows[some].toarray(), rows.shape, rows.dtype)
