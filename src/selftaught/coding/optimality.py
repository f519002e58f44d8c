"""Certificates of how good a code is, in plain NumPy."""

from typing import Any

import numpy as np
from scipy import sparse

from selftaught.base.rows import Array, dots, float_type, read_rows
from selftaught.base.threads import blocks
from selftaught.coding.encode import check_codes, check_objective, check_problem
from selftaught.coding.lasso import Lasso
from selftaught.coding.objective import BOUND_TOLERANCE, Objective


def duality_gap(
    X: Any,
    dictionary: Any,
    codes: Any,
    *,
    alpha: float | None = None,
    epsilon: float | None = None,
    l2: float = 0.0,
    positive: bool = False,
) -> Array:
    """For each code, an upper bound on how far its objective lies above the minimum.

    The problem and the arguments are `sparse_encode`'s; the codes, `(n_samples, n_atoms)`, may come
    from any solver. The gap is the objective less the dual objective at a feasible point made from
    the residual. It is infinite for a code that breaks its bound or its signs.

    Returns:
        Gaps, `(n_samples,)`, in the objective's units.

    Examples:
        >>> import numpy as np
        >>> duality_gap([[3.0, 0.0]] * 2, np.eye(2), [[2.5, 0.0], [2.0, 0.0]], alpha=0.5)
        array([0.   , 0.125])
    """
    objective = check_objective(alpha, epsilon, l2, positive)
    X, dictionary = check_problem(X, dictionary)
    codes = check_codes(codes, "codes", X, dictionary)
    gap = _penalised_gap if epsilon is None else _bounded_gap
    gaps = []
    for rows in blocks(len(X), 1024):
        Z = codes[rows].toarray() if sparse.issparse(codes) else read_rows(codes, rows)
        found = gap(read_rows(X, rows).astype(float), dictionary.astype(float), Z, objective)
        gaps.append(np.where(positive & (Z < 0).any(axis=1), np.inf, np.maximum(found, 0)))
    return np.concatenate(gaps)


def _penalised_gap(X: Array, dictionary: Array, codes: Array, objective: Objective) -> Array:
    codes = codes.astype(float)
    primal, residuals = objective.penalised_value(X, dictionary, codes), X - codes @ dictionary
    pull = objective.pull(residuals @ dictionary.T)
    if objective.l2:  # every point is feasible; what passes alpha is paid for instead
        scale, price = np.ones(len(X)), (np.maximum(pull - objective.alpha, 0) ** 2).sum(axis=1) / objective.l2
    else:
        rounding = 1e-13 * np.linalg.norm(X, axis=1) * np.linalg.norm(dictionary, axis=1).max()
        allowed, price = np.maximum(objective.alpha + rounding, 1e-300), 0.0
        scale = allowed / np.maximum(pull.max(axis=1), allowed)
    dual = scale * dots(residuals, X) - 0.5 * (scale**2 * dots(residuals, residuals) + price)
    return primal - dual


def _bounded_gap(X: Array, dictionary: Array, codes: Array, objective: Objective) -> Array:
    epsilon, norms = objective.epsilon or 0.0, np.linalg.norm(X, axis=1)
    residuals = X - codes @ dictionary
    broken = np.linalg.norm(residuals, axis=1) > epsilon + BOUND_TOLERANCE[float_type(codes)] * norms
    tiny = epsilon < 1e-5 * norms
    if tiny.any():  # so small a residual has no direction to speak of: take that of a looser bound
        signals = X[tiny] / norms[tiny, None]
        looser = Lasso(dictionary, objective._replace(epsilon=1e-5)).solve(signals).codes
        residuals[tiny] = signals - looser @ dictionary
    dual = dots(residuals, X) - epsilon * np.linalg.norm(residuals, axis=1)
    pull = objective.pull(residuals @ dictionary.T).max(axis=1)
    dual = np.divide(np.maximum(dual, 0), pull, out=np.zeros(len(X)), where=pull > 0)
    return np.where(broken, np.inf, np.abs(codes).sum(axis=1, dtype=float) - dual)
