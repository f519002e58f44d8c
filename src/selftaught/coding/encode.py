"""`sparse_encode`: the solver's front door, and its guarantee."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from selftaught.base.errors import InputError
from selftaught.base.rows import Array, Rows, is_dask, join_records, map_dask_rows, read_rows
from selftaught.base.threads import blocks, thread_map
from selftaught.base.validation import check_matrix, check_number
from selftaught.coding.coder import Coder, Solution
from selftaught.coding.lasso import Lasso
from selftaught.coding.objective import Objective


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
    if epsilon is None:
        check_number("alpha", alpha)
    else:
        check_number("epsilon", epsilon)
    check_number("l2", l2)
    if l2 and epsilon is not None:
        raise InputError("l2 goes with alpha, not with epsilon.")
    return Objective(alpha or 0.0, epsilon, l2, positive)


def check_problem(X: Any, dictionary: Any) -> tuple[Rows, Array]:
    X = check_matrix(X, "X")
    dictionary = read_rows(check_matrix(dictionary, "dictionary"))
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


def encode(X: Rows, coder: Coder, init: Any = None, *, sparse_output: bool = False, n_jobs: int | None = None) -> Any:
    """The codes of checked signals, with a warning if any miss the guarantee. Lazy for a Dask array."""
    if is_dask(X):
        if sparse_output:
            raise InputError("sparse_output does not go with a Dask array; convert its blocks instead.")
        like = np.empty((1, coder.n_atoms), coder.code_type(X))
        aligned = [] if init is None else [init]
        return map_dask_rows(partial(_encode_chunk, coder), X, like, *aligned)
    solution = solve_rows(X, coder, init, sparse_output=sparse_output, n_jobs=n_jobs)
    warn_of_misses(coder, solution.violation, solution.shortfall, stacklevel=3)
    return solution.codes


def solve_rows(
    X: Rows, coder: Coder, init: Any = None, *, sparse_output: bool = False, n_jobs: int | None = None
) -> Solution:
    """Code checked signals block by block on the thread pool. It is for the caller to warn of misses."""
    dense_codes = None if sparse_output else np.zeros((len(X), coder.n_atoms), coder.code_type(X))

    def solve_block(rows: slice) -> Solution:
        signals = read_rows(X, rows).reshape(-1, coder.n_features)
        start = None if init is None else _dense_rows(init, rows)
        if dense_codes is None:
            solution = coder.solve(signals, start)
            return solution._replace(codes=sparse.csr_array(solution.codes))
        # Written in place, since joining the blocks' codes would double the memory.
        return coder.solve(signals, start, dense_codes[rows])._replace(codes=None)

    solution = join_records(thread_map(solve_block, blocks(len(X), coder.block_rows), n_jobs))
    return solution if sparse_output else solution._replace(codes=dense_codes)


def warn_of_misses(coder: Coder, violation: Array, shortfall: Array, *, stacklevel: int) -> None:
    """`stacklevel` counts as if the caller itself had called `warnings.warn`."""
    for message in coder.describe_misses(violation, shortfall):
        warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel + 1)


def _dense_rows(codes: Any, rows: slice) -> Array:
    return codes[rows].toarray() if sparse.issparse(codes) else codes[rows]


def _encode_chunk(coder: Coder, X: Array, init: Array | None = None) -> Array:
    return encode(X, coder, init)
