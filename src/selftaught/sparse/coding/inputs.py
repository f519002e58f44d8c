"""Checks on what is to be coded: the problem's settings, and signals with their masks, starts and levels."""

from typing import Any

import numpy as np
from scipy import sparse

from selftaught.base.errors import InputError
from selftaught.base.rows import Array, LazyRows, Rows, float_type, is_dask, is_lazy, read_rows
from selftaught.base.validation import check_choice, check_count, check_matrix, check_number
from selftaught.sparse.coding.coder import Signals
from selftaught.sparse.coding.objective import Objective
from selftaught.sparse.coding.units import dense


class SparseRows(LazyRows):
    """A SciPy matrix, whose rows are made dense only as they are read."""

    def __init__(self, matrix: Any, name: str) -> None:
        if matrix.ndim != 2:
            raise InputError(f"{name} must have 2 dimensions, got shape {matrix.shape}.")
        self.matrix = sparse.csr_array(matrix)
        if self.matrix.dtype.kind not in "biuf":
            raise InputError(f"{name} must hold real numbers, got {self.matrix.dtype}.")
        if not np.isfinite(self.matrix.data).all():
            raise InputError(f"Input {name} contains NaN or infinity.")
        super().__init__(self._fetch, matrix.shape, matrix.dtype)

    def sparse_block(self, rows: slice) -> sparse.csr_array:
        block = self.matrix[rows].astype(float_type(self))
        block.sum_duplicates()
        return block

    def _fetch(self, rows: Array) -> Array:
        return self.matrix[rows].toarray()


def check_objective(
    alpha: Any,
    epsilon: Any,
    l2: float,
    positive: bool,
    algorithm: str = "lasso",
    n_nonzero_coefs: int | None = None,
    *,
    by_row: bool = False,
) -> Objective:
    """With `by_row`, `alpha` or `epsilon` may be an array, which it is for `check_signals` to check."""
    check_choice("algorithm", algorithm, ["lasso", "omp"])
    check_number("l2", l2)
    check_count("n_nonzero_coefs", n_nonzero_coefs, optional=True)
    if algorithm == "omp":
        if alpha is not None or l2 or positive:
            raise InputError('algorithm="omp" takes n_nonzero_coefs or epsilon; alpha, l2 and positive need "lasso".')
        if n_nonzero_coefs is None and epsilon is None:
            raise InputError('algorithm="omp" needs n_nonzero_coefs (a count), epsilon (a bound on the error) or both.')
    elif n_nonzero_coefs is not None:
        raise InputError('n_nonzero_coefs goes with algorithm="omp".')
    elif (alpha is None) == (epsilon is None):
        raise InputError("Give exactly one of alpha (a penalty) and epsilon (a bound on the error).")
    elif l2 and epsilon is not None:
        raise InputError("l2 goes with alpha, not with epsilon.")

    name, level = ("alpha", alpha) if epsilon is None else ("epsilon", epsilon)
    varies_by_row = by_row and np.ndim(level) > 0
    if level is None or varies_by_row:
        level = 0.0
    check_number(name, level)
    objective = Objective(0.0, None, l2, positive, algorithm == "omp", n_nonzero_coefs, varies_by_row)
    return objective._replace(alpha=float(level)) if epsilon is None else objective._replace(epsilon=float(level))


def check_signals(
    X: Any, dictionary: Any, objective: Objective, mask: Any = None, levels: Any = None
) -> tuple[Signals, Array]:
    """The signals, and the dictionary in memory. `levels` count only if the objective varies by row."""
    X, mask = hide_unknown(X, mask)
    X = check_matrix(X, "X")
    dictionary = read_rows(check_matrix(wrap_sparse(dictionary, "dictionary"), "dictionary"))
    if X.shape[1] != dictionary.shape[1]:
        raise InputError(f"X has {X.shape[1]} features, but the dictionary's atoms have {dictionary.shape[1]}.")
    name = "alpha" if objective.epsilon is None else "epsilon"
    own_levels = _check_levels(levels, name, len(X)) if objective.varies_by_row else None
    return Signals(X, mask=mask, levels=own_levels), dictionary


def check_codes(codes: Any, name: str, shape: tuple[int, int]) -> Rows:
    codes = check_matrix(wrap_sparse(codes, name), name)
    if codes.shape != shape:
        raise InputError(f"{name} must have shape {shape}, got {codes.shape}.")
    return codes


def wrap_sparse(X: Any, name: str = "X") -> Any:
    """A SciPy matrix, or a Dask array of them, as lazy dense rows. Anything else as it is."""
    if is_dask(X) and sparse.issparse(X._meta):
        return X.map_blocks(dense, meta=np.empty((0, 0), X.dtype))
    return SparseRows(X, name) if sparse.issparse(X) else X


def hide_unknown(X: Any, mask: Any) -> tuple[Any, Rows | None]:
    """`X` with zeros for its unknown values, which may be NaN, and the mask in the shape of `X`."""
    X = wrap_sparse(X)
    if mask is None:
        return X, None
    if hasattr(X, "columns"):  # a DataFrame keeps its names
        mask = _check_mask(mask, X.shape)
        return X.where(np.asarray(mask), 0), mask
    if not is_lazy(X):
        X = _as_numbers(X, "X")
    mask = _check_mask(mask, X.shape)
    if is_dask(X):
        mask = as_dask(mask, X.chunks)
        return np.where(mask, X, X.dtype.type(0)), mask
    return LazyRows(lambda rows: np.where(mask[rows], X[rows], X.dtype.type(0)), X.shape, X.dtype), mask


def as_dask(rows: Rows, chunks: Any) -> Rows:
    import dask.array as da

    if is_dask(rows):
        return rows.rechunk(chunks)
    # Without a name of its own, which would take a pass over all the data.
    return da.from_array(rows, chunks, name=False, meta=np.empty((0,) * rows.ndim, rows.dtype))


def _as_numbers(given: Any, name: str) -> Array:
    try:
        array = np.asarray(given)
        array = array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not usable: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, got {array.dtype}.")
    return array


def _check_mask(mask: Any, shape: tuple[int, ...]) -> Rows:
    if np.isnan(shape).any():
        raise InputError("X has blocks of unknown size: call X.compute_chunk_sizes() first.")
    mask = wrap_sparse(mask, "mask")
    if is_dask(mask):
        mask = mask.map_blocks(_as_booleans, dtype=bool)
    elif not isinstance(mask, LazyRows):
        mask = _as_booleans(_as_numbers(mask, "mask"))
    elif mask.shape == shape:
        return LazyRows(lambda rows: _as_booleans(mask[rows]), shape, bool)
    try:
        return np.broadcast_to(mask, shape)
    except ValueError:
        raise InputError(f"mask must have the shape of X, {shape}, or of one sample; got {mask.shape}.") from None


def _as_booleans(mask: Array) -> Array:
    if mask.dtype != bool and not np.isin(mask, (0, 1)).all():
        raise InputError("mask must be true or 1 where a value is known, and false or 0 elsewhere.")
    return mask.astype(bool, copy=False)


def _check_levels(levels: Any, name: str, n_rows: int) -> Rows:
    if not is_dask(levels):
        levels = _as_numbers(levels, name)
    if levels.shape != (n_rows,):
        raise InputError(f"{name} must be one number, or one for each of the {n_rows} rows; got shape {levels.shape}.")
    if is_dask(levels):
        return levels.map_blocks(_as_levels, name, meta=np.empty(0))[:, None]
    return _as_levels(levels, name)[:, None]


def _as_levels(levels: Array, name: str) -> Array:
    if not (np.isfinite(levels) & (levels >= 0)).all():
        raise InputError(f"{name} must be finite and at least 0 in every row.")
    return levels.astype(np.float64)


def read_block(signals: Signals, rows: slice) -> Signals:
    """Some rows of checked signals, in memory. Sparse ones stay sparse."""

    def read_numbers(X: Rows) -> Any:
        return X.sparse_block(rows) if isinstance(X, SparseRows) else read_rows(X, rows)

    values, start, mask, levels = signals
    block = read_numbers(values)
    n_rows = block.shape[0]
    return Signals(
        block if block.ndim == 2 else block.reshape(n_rows, -1),
        None if start is None else read_numbers(start),
        None if mask is None else np.array(mask[rows], order="C").reshape(n_rows, -1),
        None if levels is None else np.asarray(levels[rows]),
    )
