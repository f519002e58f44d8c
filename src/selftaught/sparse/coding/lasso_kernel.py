"""The lasso's kernel: it takes a block's signals through the search, one after another."""

from typing import Any

import numpy as np

from selftaught.base.rows import Array
from selftaught.sparse.coding.active_set import ActiveSet, append, settle, solve
from selftaught.sparse.coding.bound_search import SMALLEST_ALPHA, aim, bound_on_residual, first_penalty, meet_bound
from selftaught.sparse.coding.correlations import Correlations, correlations_of
from selftaught.sparse.coding.lasso_search import Problem, drift, minimise
from selftaught.sparse.coding.packed import PackedCodes, SearchResult, write_code, write_empty_code
from selftaught.sparse.kernels.jit import kernel, stage, step
from selftaught.sparse.kernels.lanes import keep_loops_plain, load, narrowed, splat, store
from selftaught.sparse.kernels.pointers import Pointer, pointers, shifted


@step
def _pose(block: Problem, correlations: Pointer, row: int, weights_stride: int) -> Problem:
    """One signal's problem, out of the block's."""
    for at in range(0, block.width, 8):
        store(block.correlations32, at, narrowed(load(correlations, at)))
    return Problem(
        block.products.of_signal(row),
        shifted(block.weights, row * weights_stride),
        shifted(block.weights32, row * weights_stride),
        correlations,
        block.correlations32,
        block.excess32,
        block.nominees32,
        block.width,
        block.atom_bits,
        block.positive,
        block.noise,
    )


@stage
def _adopt(problem: Problem, active: ActiveSet, start: PackedCodes, row: int, alpha: float) -> int:
    """Take the atoms of a warm start that add to the span, and make the code optimal on them."""
    size: Any = np.int64(0)
    if alpha >= 1:  # the code is zero
        return size
    for place in range(start.starts[row], start.starts[row + 1]):
        atom, value = np.int64(start.atoms[place]), start.values[place]
        if size + 1 >= active.capacity or problem.weights[atom] == np.inf or (problem.positive and value < 0):
            continue
        own_product = problem.products.fill_column(active, size, atom)
        pivot = own_product - solve(active, size)
        if pivot >= 1e-8 and abs(value) < 1e8:
            append(active, size, atom, value, np.copysign(problem.weights[atom], value), pivot)
            size += 1
    drift(problem, active, size, alpha)
    solve(active, size)
    return settle(active, size, 1.0)


@step
def _hand_over(active: ActiveSet, size: int, violation: float, noise: float, result: SearchResult, row: int) -> None:
    """Write down the code, and leave the active set empty for the next signal."""
    dust = write_code(result, row, active.atoms, active.values, size, noise)
    result.violations[row] = violation + dust
    for at in range(0, size if violation < np.inf else active.capacity, 8):  # a failure may leave NaN anywhere
        store(active.values, at, splat(0.0))
        store(active.slopes, at, splat(0.0))
        store(active.right_side, at, splat(0.0))
    for place in range(size):
        active.atoms[place] = 0  # gathers run past the set's size, and should all fetch one cache line


@kernel
def solve_signals(
    block: Problem,
    correlations: Correlations,
    active_set: ActiveSet,
    alphas: Array,
    bounds: Array | None,
    finish: bool,
    start: PackedCodes | None,
    results: SearchResult,
) -> None:
    """Code each signal. `block` has a row of weights for each, or one for all.

    With `bounds`, `alphas` are the penalties' floors, `results` may come with guesses at the
    penalties, and `finish` allows the last step toward zero penalty. Numba compiles no branch for
    an argument that is None.
    """
    keep_loops_plain()
    weights_stride = block.width if len(block.weights) > 1 else 0
    problems, active, result = pointers(block), pointers(active_set), pointers(results)
    n_passes = 200 + 20 * active.capacity
    turn = np.int64(0)
    for row in range(len(alphas)):
        if bounds is not None:  # noqa: SIM102 (Numba prunes only a bare test for None)
            if bounds[row] >= 1:
                write_empty_code(result, row, np.inf)
                continue
        problem = _pose(problems, correlations_of(pointers(correlations), row, turn), row, weights_stride)
        turn += 1
        size, penalty, floor = np.int64(0), alphas[row], alphas[row]
        if bounds is not None:
            top = first_penalty(problem)
            if top <= floor:
                write_empty_code(result, row, floor)
                continue
            floor = max(floor, SMALLEST_ALPHA * top)
            penalty = max(floor, min(0.7 * top, result.penalties[row] or np.inf))
        if start is not None:
            size = _adopt(problem, active, pointers(start), row, penalty)
        if bounds is None:
            size, violation = minimise(problem, active, size, penalty, n_passes)
        else:
            size, penalty, violation = meet_bound(problem, active, size, penalty, bounds[row], floor, n_passes)
            if finish and penalty <= floor:
                size, penalty = aim(problem, active, size, penalty, bounds[row], alphas[row], penalty)
            result.residuals[row] = bound_on_residual(problem, active, size, penalty, bounds[row], violation)
        result.penalties[row] = penalty
        _hand_over(active, size, violation, problem.noise, result, row)
