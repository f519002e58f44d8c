"""One signal's error-bounded problem: the search for the penalty whose code uses up the bound."""

import numpy as np

from selftaught.sparse.coding.active_set import ActiveSet, advance, dot, remove, solve
from selftaught.sparse.coding.lasso_search import Problem, l1_norm, minimise
from selftaught.sparse.kernels.jit import stage, step

SMALLEST_ALPHA = 1e-8  # where the search stops, relative to where it starts
SMALLEST_BOUND = 3e-7  # a Gram matrix cannot tell a smaller residual from none


@step
def first_penalty(problem: Problem) -> float:
    """The penalty at which the first atom enters."""
    top = 0.0
    for atom in range(problem.width):
        correlation = problem.correlations[atom]
        top = max(top, (correlation if problem.positive else abs(correlation)) / problem.weights[atom])
    return top


@step
def _squared_residual(problem: Problem, active: ActiveSet, size: int, alpha: float) -> float:
    explained = alpha * dot(active.slopes, active.values, size)
    for i in range(size):
        explained += problem.correlations[active.atoms[i]] * active.values[i]
    return max(1 - explained, 0.0)


@step
def bound_on_residual(
    problem: Problem, active: ActiveSet, size: int, alpha: float, bound: float, violation: float
) -> float:
    """The most that the residual's length can be; infinite if it may leave part of the bound unused."""
    squared, rounding = _squared_residual(problem, active, size, alpha), violation * (1 + l1_norm(active, size))
    uses_the_bound = squared - rounding >= (bound - 1e-7) ** 2
    return np.sqrt(squared + rounding) if uses_the_bound else np.inf


@stage
def aim(
    problem: Problem, active: ActiveSet, size: int, alpha: float, bound: float, low: float, high: float
) -> tuple[int, float]:
    """Move to the penalty in [low, high] at which these atoms leave a residual of `bound`.

    On fixed atoms the squared residual is linear in the squared penalty.
    """
    while True:
        for i in range(size):
            active.right_side[i] = active.slopes[i]
        curvature = max(solve(active, size), 1e-300)
        squared = alpha * alpha + (bound * bound - _squared_residual(problem, active, size, alpha)) / curvature
        target = min(max(np.sqrt(max(squared, 0.0)), low), high) if bound >= SMALLEST_BOUND else low
        place, fraction = advance(active, size, alpha - target)
        if place < 0:
            return size, target
        alpha += fraction * (target - alpha)
        remove(active, size, place)
        size -= 1


@stage
def meet_bound(
    problem: Problem, active: ActiveSet, size: int, alpha: float, bound: float, floor: float, n_passes: int
) -> tuple[int, float, float]:
    """Find the penalty, no lower than `floor`, whose code leaves a residual of `bound`."""
    for _ in range(60):  # come near by single passes: a code on the way need not be optimal
        size, violation = minimise(problem, active, size, alpha, 1)
        before = alpha
        size, alpha = aim(problem, active, size, alpha, bound, max(floor, 0.7 * alpha), np.inf if size else alpha)
        if abs(alpha - before) < 0.003 * alpha:
            break
    low, high = 0.0, np.inf
    for _ in range(200):
        size, violation = minimise(problem, active, size, alpha, n_passes)
        surplus = _squared_residual(problem, active, size, alpha) - bound * bound
        too_loose = surplus > 0 or bound < SMALLEST_BOUND
        low, high = (low, alpha) if too_loose else (alpha, high)
        met = bound >= SMALLEST_BOUND and abs(surplus) <= 1e-9 * bound * bound + 1e-15
        if met or high <= max(floor, low * (1 + 1e-9)) or violation == np.inf:
            return size, alpha, violation
        middle = np.sqrt(low * high) if low > 0 else 0.0  # going at most halfway keeps the bracket shrinking
        least, most = (max(floor, middle, alpha / 4), alpha) if too_loose else (alpha, min(middle, 4 * alpha))
        size, alpha = aim(problem, active, size, alpha, bound, least, most)
    return size, alpha, np.inf
