"""Bounds on how far a code is from optimal, in plain NumPy."""

from typing import Any

import numpy as np

from selftaught.base.rows import Array, dots, float_type, read_rows
from selftaught.base.threads import blocks
from selftaught.sparse.coding.coder import Signals
from selftaught.sparse.coding.inputs import check_codes, check_objective, check_signals, read_block
from selftaught.sparse.coding.lasso import Lasso
from selftaught.sparse.coding.objective import BOUND_TOLERANCE, Objective
from selftaught.sparse.coding.units import dense, to_unit_length


def duality_gap(
    X: Any,
    dictionary: Any,
    codes: Any,
    *,
    alpha: Any = None,
    epsilon: Any = None,
    l2: float = 0.0,
    positive: bool = False,
    mask: Any = None,
) -> Array:
    """For each code, an upper bound on how far its objective lies above the minimum.

    The problem and the arguments are those of `sparse_encode`'s lasso; the codes, `(n_samples,
    n_atoms)`, may come from any solver. The gap is the objective less the dual objective at a feasible
    point made from the residual. It is infinite for a code that breaks its bound or its signs.

    Returns:
        Gaps, `(n_samples,)`, in the objective's units.

    Examples:
        >>> import numpy as np
        >>> duality_gap([[3.0, 0.0]] * 2, np.eye(2), [[2.5, 0.0], [2.0, 0.0]], alpha=0.5)
        array([0.   , 0.125])
    """
    objective = check_objective(alpha, epsilon, l2, positive, by_row=True)
    signals, dictionary = check_signals(X, dictionary, objective, mask, alpha if epsilon is None else epsilon)
    codes = check_codes(codes, "codes", (len(signals.values), len(dictionary)))
    # Gaps are found with signals and the longest atom near length 1, where no square can overflow.
    longest = _rough_lengths(dictionary[dictionary.any(axis=1)] if dictionary.any() else dictionary).max()
    atoms = dictionary.astype(float) / longest
    gaps = []
    for rows in blocks(len(codes), 1024):
        block, Z = read_block(signals, rows), read_rows(codes, rows)
        lengths = _rough_lengths(block.values)
        X = dense(block.values) / lengths[:, None]
        unit_codes = Z.astype(float) * longest / lengths[:, None]
        alphas, epsilons = objective.levels(block.levels)
        if epsilons is None:
            penalties, ridge = alphas / lengths / longest, l2 / longest / longest
            gap = _penalised_gap(X, block.mask, atoms, unit_codes, penalties, objective._replace(l2=ridge))
            units = lengths
        else:
            slack = BOUND_TOLERANCE[float_type(Z)]
            gap = _bounded_gap(X, block.mask, atoms, unit_codes, epsilons / lengths, slack, objective)
            units = np.full(len(X), 1 / longest)
        with np.errstate(over="ignore"):
            gaps.append(np.where(positive & (Z < 0).any(axis=1), np.inf, np.maximum(gap, 0) * lengths * units))
    return np.concatenate(gaps)


def _rough_lengths(X: Any) -> Array:
    """Powers of two, since dividing by them rounds nothing."""
    return np.ldexp(0.5, np.frexp(to_unit_length(X.astype(float))[1])[1])


def _residuals(X: Array, mask: Array | None, atoms: Array, codes: Array) -> Array:
    residuals = X - codes @ atoms
    return residuals if mask is None else residuals * mask


def _penalised_gap(
    X: Array, mask: Array | None, atoms: Array, codes: Array, alphas: Array, objective: Objective
) -> Array:
    residuals = _residuals(X, mask, atoms, codes)
    errors = dots(residuals, residuals)
    primal = 0.5 * errors + alphas * np.abs(codes).sum(axis=1) + 0.5 * objective.l2 * dots(codes, codes)
    pull = objective.pull(residuals @ atoms.T)
    if objective.l2:  # every point is feasible; what passes alpha is paid for instead
        scale, price = np.ones(len(X)), (np.maximum(pull - alphas[:, None], 0) ** 2).sum(axis=1) / objective.l2
    else:
        allowed = alphas + 1e-13  # for rounding
        scale, price = allowed / np.maximum(pull.max(axis=1), allowed), 0.0
    dual = scale * dots(residuals, X) - 0.5 * (scale**2 * errors + price)
    return primal - dual


def _bounded_gap(
    X: Array, mask: Array | None, atoms: Array, codes: Array, bounds: Array, slack: float, objective: Objective
) -> Array:
    residuals = _residuals(X, mask, atoms, codes)
    lengths = np.linalg.norm(X, axis=1)
    broken = np.linalg.norm(residuals, axis=1) > bounds + slack * lengths
    tiny = bounds < 1e-5 * lengths
    if tiny.any():  # so small a residual has no direction to speak of: take that of a looser bound
        known = None if mask is None else mask[tiny]
        looser = Lasso(atoms, Objective(epsilon=1e-5, positive=objective.positive), masked=mask is not None)
        residuals[tiny] = _residuals(X[tiny], known, atoms, looser.solve(Signals(X[tiny], mask=known)).codes)
    dual = dots(residuals, X) - bounds * np.linalg.norm(residuals, axis=1)
    pull = objective.pull(residuals @ atoms.T).max(axis=1)
    dual = np.divide(np.maximum(dual, 0), pull, out=np.zeros(len(X)), where=pull > 0)
    return np.where(broken, np.inf, np.abs(codes).sum(axis=1) - dual)
