"""The lasso without a Gram matrix: solve over each signal's active atoms and worst violators, and repeat."""

import numpy as np

from selftaught.base.rows import Array
from selftaught.sparse.coding.correlations import given_correlations
from selftaught.sparse.coding.launch import Tables, gram_products
from selftaught.sparse.coding.objective import Objective
from selftaught.sparse.coding.packed import PackedCodes, SearchResult, pack
from selftaught.sparse.coding.units import UnitAtoms, UnitSignals
from selftaught.sparse.kernels.lanes import padded

MAX_WORKING_SETS = 200
MIN_NEW_ATOMS = 96  # in a working set, beside the active ones


def solve_by_working_sets(
    signals: UnitSignals, start: PackedCodes | None, atoms: UnitAtoms, objective: Objective, rank: int, damping: float
) -> SearchResult:
    rows = np.arange(len(signals.lengths))
    X = signals.unit_values()
    codes = np.zeros((len(rows), atoms.width)) if start is None else start.to_sparse(atoms.width).toarray()
    codes[~(np.abs(codes) < 1e8)] = 0  # too wild a start to be of use
    violations, penalties = np.zeros((2, len(rows)))
    present = np.isfinite(atoms.weights)
    weights = np.where(present, atoms.weights, 1)

    def solve_row(row: int, excess: Array, support: Array, n_new: int, finish: bool) -> None:
        excess[support] = np.inf
        size = min(padded(len(support) + n_new), len(excess))
        subset = np.argpartition(excess, -size)[-size:]
        chosen, this_row = atoms.rows[subset], slice(row, row + 1)
        gram = chosen @ chosen.T
        np.fill_diagonal(gram, 1 + damping)
        result = Tables(gram_products(gram[None]), atoms.weights[subset][None], objective.positive, rank).solve(
            given_correlations(X[this_row] @ chosen.T),
            signals.penalties[this_row],
            None if signals.bounds is None else signals.bounds[this_row],
            pack(codes[row, subset][None]),
            guesses=penalties[row],
            finish=finish,
        )
        codes[row, subset] = 0
        codes[row, subset[result.codes.atoms]] = np.nan_to_num(result.codes.values, posinf=0, neginf=0)
        violations[row], penalties[row] = result.violations[0], result.penalties[0]

    for turn in range(MAX_WORKING_SETS):
        used = np.flatnonzero(codes[rows].any(axis=0))
        residuals = X[rows] - codes[np.ix_(rows, used)] @ atoms.rows[used]
        excesses = objective.pull(residuals @ atoms.rows.T) - penalties[rows, None] * weights
        excesses[:, ~present] = -np.inf
        pending = []
        for row, excess in zip(rows.tolist(), excesses):
            support = np.flatnonzero(codes[row])
            excess[support] = -np.inf
            if turn == 0 or excess.max() > 2 * violations[row]:
                pending.append(row)
                solve_row(row, excess, support, max(MIN_NEW_ATOMS, len(support) // 2), finish=False)
            elif signals.bounds is not None:
                solve_row(row, excess, support, 1, finish=True)
        rows = np.array(pending, dtype=int)
        if not pending:
            break
    violations[rows] = np.inf
    return SearchResult(pack(codes), violations, np.abs(codes).sum(axis=1), penalties, np.full(len(codes), np.inf))
