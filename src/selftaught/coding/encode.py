"""`sparse_encode`: the solver's front door, and its guarantee."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from selftaught.base.errors import InputError
from selftaught.base.rows import Array, Rows, float_type, is_dask, map_dask_rows, read_rows
from selftaught.base.threads import blocks, thread_map
from selftaught.base.validation import check_matrix, check_number
from selftaught.coding.lasso import Lasso
from selftaught.coding.objective import BOUND_TOLERANCE, TOLERANCE, Objective


def sparse_encode(
    X: Any,
    dictionary: Any,
    *,
    alpha: float | None = None,
    epsilon: float | None = None,
    l2: float = 0.0,
    positive: bool = False,
    init: Any = None,
    sparse_output: bool = False,
    n_jobs: int | None = None,
) -> Any:
    """Write each row `x` of `X` as a sparse mix `z` of the rows of the dictionary `D`.

    - With `alpha`: minimise `0.5*||x - zD||^2 + alpha*||z||_1 + 0.5*l2*||z||^2`.
    - With `epsilon`: minimise `||z||_1` subject to `||x - zD|| <= epsilon`.

    Every code meets the optimality conditions to within `1e-8 * ||x|| * ||atom||` and its bound to
    within `1e-6 * ||x||` (both `1e-4` in float32), or a `ConvergenceWarning` says how many did
    not, and by how much. Where no code can meet the bound, the closest is returned.

    Args:
        X: Signals, `(n_samples, n_features)`. A memory map is read in blocks; a Dask array gives a
            lazy result.
        dictionary: Atoms, `(n_atoms, n_features)`, of any length. They may repeat or be zero.
        alpha: The L1 penalty. Give exactly one of `alpha` and `epsilon`.
        epsilon: The bound on each residual's length; 0 is exact basis pursuit.
        l2: The elastic net's L2 penalty, with `alpha` only.
        positive: Allow no negative coefficient.
        init: Codes to start from, dense or sparse. They change the time taken, not the objective.
        sparse_output: Return a SciPy CSR array.
        n_jobs: Threads. None uses every usable core, but obeys `OMP_NUM_THREADS`.

    Returns:
        Codes, `(n_samples, n_atoms)`: float32 for float32 or uint8 signals, otherwise float64.

    Examples:
        >>> import numpy as np
        >>> sparse_encode([[3.0, 3.0, 0.0]], np.eye(3), alpha=0.5)
        array([[2.5, 2.5, 0. ]])
    """
    objective = check_objective(alpha, epsilon, l2, positive)
    X, dictionary = check_problem(X, dictionary)
    if init is not None:
        init = check_codes(init, "init", X, dictionary)
    return encode(X, Lasso(dictionary, objective), init, sparse_output=sparse_output, n_jobs=n_jobs)


def check_objective(alpha: float | None, epsilon: float | None, l2: float, positive: bool) -> Objective:
    if (alpha is None) == (epsilon is None):
        raise InputError("Give exactly one of alpha (a penalty) and epsilon (a bound on the error).")
    check_number(*(("alpha", alpha) if epsilon is None else ("epsilon", epsilon)))
    check_number("l2", l2)
    if l2 and epsilon is not None:
        raise InputError("l2 goes with alpha, not with epsilon.")
    return Objective(alpha or 0.0, epsilon, l2, positive)


def check_problem(X: Any, dictionary: Any) -> tuple[Rows, Array]:
    X, dictionary = check_matrix(X, "X"), read_rows(check_matrix(dictionary, "dictionary"))
    if X.shape[1] != dictionary.shape[1]:
        raise InputError(f"X has {X.shape[1]} features, but the dictionary's atoms have {dictionary.shape[1]}.")
    return X, dictionary


def check_codes(codes: Any, name: str, X: Rows, dictionary: Array) -> Rows:
    if sparse.issparse(codes):
        codes = sparse.csr_array(codes)
        if not np.isfinite(codes.data).all():
            raise InputError(f"Input {name} contains NaN or infinity.")
    else:
        codes = check_matrix(codes, name)
    if codes.shape != (len(X), len(dictionary)):
        raise InputError(f"{name} must have shape {(len(X), len(dictionary))}, got {codes.shape}.")
    return codes


def encode(X: Rows, lasso: Lasso, init: Any = None, *, sparse_output: bool = False, n_jobs: int | None = None) -> Any:
    """Code checked signals on the thread pool, and warn of any that miss the guarantee."""
    dtype = float_type(X)
    if is_dask(X):
        if sparse_output:
            raise InputError("sparse_output does not go with a Dask array; convert its blocks instead.")
        like = np.empty((1, lasso.n_atoms), dtype)
        return map_dask_rows(partial(_encode_block, lasso), X, like, *([] if init is None else [init]))
    codes = None if sparse_output else np.zeros((len(X), lasso.n_atoms), dtype)

    def solve(rows: slice) -> tuple[Any, Array, Array]:
        start = None if init is None else init[rows].toarray() if sparse.issparse(init) else init[rows]
        signals = read_rows(X, rows).reshape(-1, lasso.n_features)
        found, violation, shortfall = lasso.solve(signals, start, None if codes is None else codes[rows])
        piece = sparse.csr_array(found) if sparse_output else None
        return piece, violation[violation > TOLERANCE[dtype]], shortfall[shortfall > BOUND_TOLERANCE[dtype]]

    pieces, violations, shortfalls = zip(*thread_map(solve, blocks(len(X), lasso.block_rows), n_jobs))
    _warn(np.concatenate(violations), np.concatenate(shortfalls), len(X), dtype, lasso.objective)
    return sparse.vstack(pieces, format="csr") if sparse_output else codes


def _encode_block(lasso: Lasso, X: Array, init: Array | None = None) -> Array:
    return encode(X, lasso, init)


def _warn(violations: Array, shortfalls: Array, n_rows: int, dtype: Any, objective: Objective) -> None:
    if len(violations):
        warnings.warn(
            f"{len(violations)} of {n_rows} codes miss the optimality conditions, by up to "
            f"{violations.max():.2g} where the tolerance is {TOLERANCE[dtype]:g}. The atoms are nearly "
            "dependent: use float64, a larger alpha or a small l2. duality_gap tells how far off each code is.",
            ConvergenceWarning,
            stacklevel=4,
        )
    if len(shortfalls) and not objective.alpha:  # stopping at a floor is no failure
        warnings.warn(
            f"{len(shortfalls)} of {n_rows} signals cannot be coded within epsilon={objective.epsilon:g}, by up "
            f"to {shortfalls.max():.2g} of their length; they get the closest code instead. Raise epsilon, "
            "add atoms, or use alpha.",
            ConvergenceWarning,
            stacklevel=4,
        )
