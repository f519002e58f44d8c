"""`sparse_encode`: the solver's front door, and its guarantee."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from selftaught.base.errors import InputError
from selftaught.base.rows import Array, Rows, is_dask, join_records, map_dask_rows
from selftaught.base.threads import thread_map
from selftaught.sparse.coding.coder import Coder, Signals, Solution
from selftaught.sparse.coding.inputs import (
    as_dask,
    check_codes,
    check_objective,
    check_signals,
    read_block,
    wrap_sparse,
)
from selftaught.sparse.coding.lasso import Lasso
from selftaught.sparse.coding.objective import Objective
from selftaught.sparse.coding.packed import PackedCodes
from selftaught.sparse.coding.pursuit import Pursuit


def sparse_encode(
    X: Any,
    dictionary: Any,
    *,
    alpha: Any = None,
    epsilon: Any = None,
    l2: float = 0.0,
    positive: bool = False,
    algorithm: str = "lasso",
    n_nonzero_coefs: int | None = None,
    mask: Any = None,
    init: Any = None,
    sparse_output: bool = False,
    n_jobs: int | None = None,
) -> Any:
    """Write each row `x` of `X` as a sparse mix `z` of the rows of the dictionary `D`.

    - With `alpha`: minimise `0.5*||x - zD||^2 + alpha*||z||_1 + 0.5*l2*||z||^2`.
    - With `epsilon`: minimise `||z||_1` subject to `||x - zD|| <= epsilon`.
    - With `algorithm="omp"`: take the atom that most lowers the least-squares residual, and again,
      until there are `n_nonzero_coefs`, or `||x - zD|| <= epsilon`, or no atom helps.

    With a `mask`, `x - zD` counts only where a value is known, and `zD` fills in the rest.

    Every code meets the optimality conditions to within `1e-8 * ||x|| * ||atom||` and its bound to
    within `1e-6 * ||x||` (both `1e-4` in float32), at any scale, or a `ConvergenceWarning` says how
    many did not, and by how much. For a greedy code, the conditions are those of least squares on
    its atoms. Where no code can meet the bound, the closest is returned.

    Args:
        X: Signals, `(n_samples, n_features)`. A SciPy sparse matrix or a memory map is read in
            blocks; a Dask array gives a lazy result.
        dictionary: Atoms, `(n_atoms, n_features)`, of any length. They may repeat or be zero.
        alpha: The L1 penalty: a number, or `(n_samples,)`. The lasso takes exactly one of `alpha`
            and `epsilon`.
        epsilon: The bound on each residual's length: a number, or `(n_samples,)`. For the lasso, 0
            is exact basis pursuit.
        l2: The elastic net's L2 penalty, with `alpha` only.
        positive: Allow no negative coefficient. For the lasso only.
        algorithm: "lasso", or "omp" for orthogonal matching pursuit.
        n_nonzero_coefs: The most atoms in a greedy code. With `epsilon` too, either stops it.
        mask: True where a value is known: shaped like `X`, or `(n_features,)` for all rows. Other
            values of `X` are ignored, and may be NaN.
        init: Codes for the lasso to start from, dense or sparse. They change the time taken, not
            the objective.
        sparse_output: Return a SciPy CSR array.
        n_jobs: Threads. None uses every usable core, but obeys `OMP_NUM_THREADS`.

    Returns:
        Codes, `(n_samples, n_atoms)`: float32 for float32 or uint8 signals, otherwise float64.

    Examples:
        >>> import numpy as np
        >>> sparse_encode([[3.0, 3.0, 0.0]], np.eye(3), alpha=0.5)
        array([[2.5, 2.5, 0. ]])
        >>> sparse_encode([[3.0, 1.0, 2.0]], np.eye(3), algorithm="omp", n_nonzero_coefs=2)
        array([[3., 0., 2.]])
        >>> sparse_encode([[3.0, np.nan]], [[1.0, 1.0]], alpha=0.5, mask=[True, False])
        array([[2.5]])
    """
    objective = check_objective(alpha, epsilon, l2, positive, algorithm, n_nonzero_coefs, by_row=True)
    signals, dictionary = check_signals(X, dictionary, objective, mask, alpha if epsilon is None else epsilon)
    if init is not None:
        if objective.greedy:
            raise InputError('init goes with algorithm="lasso": a greedy code starts from nothing.')
        signals = signals._replace(start=check_codes(init, "init", (len(signals.values), len(dictionary))))
    return encode(signals, dictionary, objective, sparse_output=sparse_output, n_jobs=n_jobs)


def encode(
    signals: Signals, dictionary: Array, objective: Objective, *, sparse_output: bool = False, n_jobs: int | None = None
) -> Any:
    """The codes of checked signals, with a warning if any miss the guarantee. Lazy for a Dask array."""
    X = signals.values
    if is_dask(X) and sparse_output:
        raise InputError("sparse_output does not go with a Dask array; convert its blocks instead.")
    coder = (Pursuit if objective.greedy else Lasso)(dictionary, objective, signals.mask is not None, n_jobs)
    if is_dask(X):
        given = {name: rows for name, rows in signals._asdict().items() if name != "values" and rows is not None}
        aligned = [as_dask(rows, (X.chunks[0], -1)) for rows in given.values()]
        like = np.empty((1, coder.n_atoms), coder.code_type(X))
        return map_dask_rows(partial(_encode_chunk, coder, list(given)), X, like, *aligned)
    solution = solve_blocks(signals, coder, sparse_output=sparse_output, n_jobs=n_jobs)
    warn_of_misses(coder, solution.violation, solution.shortfall, stacklevel=3)
    return solution.codes


def solve_rows(
    X: Rows, coder: Coder, init: Any = None, *, sparse_output: bool = False, n_jobs: int | None = None
) -> Solution:
    """`solve_blocks` for plain signals."""
    return solve_blocks(Signals(X, wrap_sparse(init, "init")), coder, sparse_output=sparse_output, n_jobs=n_jobs)


def solve_blocks(signals: Signals, coder: Coder, *, sparse_output: bool = False, n_jobs: int | None = None) -> Solution:
    """Code checked signals block by block on the thread pool. It is for the caller to warn of misses."""
    n_rows = len(signals.values)
    dense_codes = None if sparse_output else np.zeros((n_rows, coder.n_atoms), coder.code_type(signals.values))

    def solve_block(rows: slice) -> Solution:
        solution = coder.solve(read_block(signals, rows))
        if dense_codes is None:
            codes = sparse.csr_array(solution.codes)
            return solution._replace(codes=codes.sorted_indices())  # a copy, which frees the kernel's spare room
        # Written in place, since joining the blocks' codes would double the memory.
        if sparse.issparse(solution.codes):
            PackedCodes.of(solution.codes).scatter(dense_codes[rows])
        else:
            dense_codes[rows] = solution.codes
        return solution._replace(codes=None)

    solution = join_records(thread_map(solve_block, coder.split(n_rows), n_jobs))
    return solution if sparse_output else solution._replace(codes=dense_codes)


def warn_of_misses(coder: Coder, violation: Array, shortfall: Array, *, stacklevel: int) -> None:
    """`stacklevel` counts as if the caller itself had called `warnings.warn`."""
    for message in coder.describe_misses(violation, shortfall):
        warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel + 1)


def _encode_chunk(coder: Coder, names: list[str], X: Array, *others: Array) -> Array:
    solution = solve_blocks(Signals(X, **dict(zip(names, others))), coder)
    warn_of_misses(coder, solution.violation, solution.shortfall, stacklevel=1)
    return solution.codes
