"""The L1 solver's kernel: an active-set method on unit-length signals and atoms.

It minimises `0.5*z'Gz - c'z + alpha*sum(weights*|z|)`. The code is always optimal on its active
atoms. A float32 pass over the Gram matrix nominates atoms that break the optimality conditions,
and each is rechecked in float64 and admitted. While an atom's value grows, the others move so as
to stay optimal, and any that reaches zero leaves. An atom that depends on the active ones thus
swaps in, with no special case. This is Goldfarb and Idnani's method, applied to the dual problem.
"""

from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.coding.active_set import ActiveSet, advance, append, dot, remove, settle, solve
from selftaught.kernels.jit import kernel, stage, step
from selftaught.kernels.lanes import (
    first_greater,
    largest,
    load,
    magnitude,
    ramp,
    splat,
    store,
    where_greater,
)

NOMINEES = 6  # admitted from each stretch of atoms between two passes
SMALLEST_ALPHA = 1e-8  # where the search for an error bound stops, relative to where it starts
SMALLEST_BOUND = 3e-7  # a Gram matrix cannot tell a smaller residual from none
ALPHA, VIOLATION = range(2)  # columns of the report


class Problem(NamedTuple):
    """One signal's problem. Widths are padded to a multiple of 16; a padding atom weighs infinitely."""

    gram: Array
    gram32: Array
    weights: Array
    weights32: Array
    correlations: Array
    correlations32: Array
    excess32: Array  # by how much each atom's gradient passes its penalty, after `_screen`
    positive: bool
    noise: float  # rounding error in the correlations


@step
def _screen(problem: Problem, active: ActiveSet, size: int, alpha: float) -> None:
    gram, excess, atoms, values = problem.gram32, problem.excess32, active.atoms, active.values
    width, source = len(excess), problem.correlations32
    for i in range(0, size, 4):  # values past the end are zero, so any row will do for them
        last = size - 1
        a, b = atoms[i] * width, atoms[min(i + 1, last)] * width
        c, d = atoms[min(i + 2, last)] * width, atoms[min(i + 3, last)] * width
        za, zb = splat(np.float32(values[i])), splat(np.float32(values[i + 1]))
        zc, zd = splat(np.float32(values[i + 2])), splat(np.float32(values[i + 3]))
        for at in range(0, width, 16):
            ab = za * load(gram, a + at) + zb * load(gram, b + at)
            store(excess, at, load(source, at) - (ab + zc * load(gram, c + at) + zd * load(gram, d + at)))
        source = excess
    penalty = splat(np.float32(alpha))
    for at in range(0, width, 16):
        gradient = load(source, at) if problem.positive else magnitude(load(source, at))
        store(excess, at, gradient - penalty * load(problem.weights32, at))
    for i in range(size):
        excess[atoms[i]] = -np.inf


@step
def _gradient(problem: Problem, active: ActiveSet, size: int, atom: int) -> float:
    """The atom's correlation with the residual. Leaves its Gram column in `right_side`."""
    row, gradient = problem.gram[atom], problem.correlations[atom]
    for i in range(size):
        active.right_side[i] = entry = row[active.atoms[i]]
        gradient -= entry * active.values[i]
    return gradient


@step
def _admit(
    problem: Problem, active: ActiveSet, size: int, atom: int, alpha: float, threshold: float
) -> tuple[int, bool]:
    """Bring in an atom if its excess is above the threshold. Returns the new size, and whether it was."""
    gradient = _gradient(problem, active, size, atom)
    sign = 1.0 if problem.positive else np.copysign(1.0, gradient)
    excess = sign * gradient - alpha * problem.weights[atom]
    if not excess > threshold or size == len(active.atoms):
        return size, False
    pivot, value = 1 - solve(active, size), 0.0
    if pivot < 1e-6:  # little is left of the atom, and rounding must not make it nothing
        pivot = max(pivot, 1e-15 * (1 + dot(active.direction, active.direction, size)))
    while True:
        length = sign * excess / pivot
        place, fraction = advance(active, size, -length)
        value += fraction * length
        if place < 0:
            append(active, size, atom, value, sign * problem.weights[atom], pivot)
            return size + 1, True
        excess *= 1 - fraction
        pivot += remove(active, size, place)
        size -= 1


@step
def _admit_nominees(problem: Problem, active: ActiveSet, size: int, alpha: float, tolerance: float) -> tuple[int, bool]:
    """Try the worst violators. Each lane nominates its own worst, which saves a sort."""
    excess, changed = problem.excess32, False
    n_vectors = len(excess) // 16
    n_stretches = min(1 + size // 32, n_vectors)  # the dearer a pass, the more is made of it
    for stretch in range(n_stretches):
        worst = nominee = nothing = splat(np.float32(0))
        for vector in range(stretch, n_vectors, n_stretches):
            here = load(excess, 16 * vector)
            nominee = where_greater(here, worst, ramp(here) + splat(np.float32(16 * vector)), nominee)
            worst = where_greater(here, worst, here, worst)
        for _ in range(NOMINEES):
            top = largest(worst)
            if not top > 0:
                break
            atom = np.int64(largest(where_greater(splat(top), worst, nothing, nominee)))
            worst = where_greater(splat(top), worst, worst, nothing)
            excess[atom] = -np.inf
            # A nominee whose excess has mostly gone to those before it would only leave again.
            threshold = max(tolerance, 0.3 * top * changed)
            size, admitted = _admit(problem, active, size, atom, alpha, threshold)
            changed |= admitted
    return size, changed


@stage
def _admit_doubtful(
    problem: Problem, active: ActiveSet, size: int, alpha: float, tolerance: float, margin: float
) -> tuple[int, bool]:
    """Try every atom that is too near its limit for float32 to clear it."""
    changed = False
    for at in range(0, len(problem.excess32), 16):
        for atom in range(at + first_greater(load(problem.excess32, at), splat(np.float32(-margin))), at + 16):
            if problem.excess32[atom] > -margin:
                size, admitted = _admit(problem, active, size, atom, alpha, tolerance)
                changed |= admitted
    return size, changed


@step
def _drift(problem: Problem, active: ActiveSet, size: int, alpha: float) -> float:
    """The active atoms' worst violation, from the Gram matrix itself. Leaves all in `right_side`."""
    worst = 0.0
    for i in range(size):
        row = problem.gram[active.atoms[i]]
        violation = problem.correlations[active.atoms[i]] - alpha * active.slopes[i]
        for j in range(size):
            violation -= row[active.atoms[j]] * active.values[j]
        active.right_side[i] = violation
        worst = max(worst, abs(violation))
    return worst


@step
def _l1_norm(active: ActiveSet, size: int) -> float:
    norm = 0.0
    for i in range(size):
        norm += abs(active.values[i])
    return norm


@stage
def _minimise(problem: Problem, active: ActiveSet, size: int, alpha: float, n_passes: int) -> tuple[int, float]:
    """Solve at one penalty. Returns the size and a bound on the violation, infinite if passes ran out."""
    rounding = 1e-14
    for done in range(n_passes):
        reach = 1 + _l1_norm(active, size)
        if not reach < 1e12:  # the factor has lost all its digits
            break
        tolerance = problem.noise + rounding * reach
        _screen(problem, active, size, alpha)
        size, changed = _admit_nominees(problem, active, size, alpha, tolerance)
        if not changed:
            margin = 2.0**-24 * (size / 4 + 10) * reach  # the worst that float32 can have rounded away
            size, changed = _admit_doubtful(problem, active, size, alpha, tolerance, margin)
        if not changed or done & 63 == 63:
            drift = _drift(problem, active, size, alpha)
            if drift > tolerance:  # iterative refinement; on ill-conditioned atoms it is ever less exacting
                solve(active, size)
                size = settle(active, size, 1.0)
                rounding *= 4
            elif not changed:
                return size, tolerance if size < len(active.atoms) else np.inf
    return size, np.inf


@step
def _squared_residual(problem: Problem, active: ActiveSet, size: int, alpha: float) -> float:
    explained = alpha * dot(active.slopes, active.values, size)
    for i in range(size):
        explained += problem.correlations[active.atoms[i]] * active.values[i]
    return max(1 - explained, 0.0)


@stage
def _aim(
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
def _meet_bound(
    problem: Problem, active: ActiveSet, size: int, alpha: float, bound: float, floor: float, n_passes: int
) -> tuple[int, float, float]:
    """Find the penalty, no lower than `floor`, whose code leaves a residual of `bound`."""
    for _ in range(60):  # come near by single passes: a code on the way need not be optimal
        size, violation = _minimise(problem, active, size, alpha, 1)
        before = alpha
        size, alpha = _aim(problem, active, size, alpha, bound, max(floor, 0.7 * alpha), np.inf if size else alpha)
        if abs(alpha - before) < 0.003 * alpha:
            break
    low, high = 0.0, np.inf
    for _ in range(200):
        size, violation = _minimise(problem, active, size, alpha, n_passes)
        surplus = _squared_residual(problem, active, size, alpha) - bound * bound
        too_loose = surplus > 0 or bound < SMALLEST_BOUND
        low, high = (low, alpha) if too_loose else (alpha, high)
        met = bound >= SMALLEST_BOUND and abs(surplus) <= 1e-9 * bound * bound + 1e-15
        if met or high <= max(floor, low * (1 + 1e-9)) or violation == np.inf:
            return size, alpha, violation
        middle = np.sqrt(low * high) if low > 0 else 0.0  # going at most halfway keeps the bracket shrinking
        least, most = (max(floor, middle, alpha / 4), alpha) if too_loose else (alpha, min(middle, 4 * alpha))
        size, alpha = _aim(problem, active, size, alpha, bound, least, most)
    return size, alpha, np.inf


@stage
def _adopt(problem: Problem, active: ActiveSet, size: int, atom: int, value: float) -> int:
    """Take an atom of a warm start as it stands, unless it adds nothing to the span."""
    if size + 1 >= len(active.atoms) or problem.weights[atom] == np.inf or (problem.positive and value < 0):
        return size
    _gradient(problem, active, size, atom)
    pivot = 1 - solve(active, size)
    if pivot < 1e-8:
        return size
    append(active, size, atom, value, np.copysign(problem.weights[atom], value), pivot)
    return size + 1


@step
def _pose(problem: Problem, correlations: Array, norm: float) -> None:
    scale = 1 / norm
    for atom in range(len(correlations)):
        problem.correlations[atom] = correlation = correlations[atom] * scale
        problem.correlations32[atom] = correlation


@kernel
def solve_signals(
    tables: tuple[Array, Array, Array, Array],
    scratch: tuple[Array, Array, Array],
    active: ActiveSet,
    correlations: Array,
    norms: Array,
    alpha: float,
    epsilon: float | None,
    positive: bool,
    finish: bool,
    noise: float,
    start: Array | None,
    codes: Array,
    report: Array,
) -> None:
    """Write each signal's code into `codes`, which comes zeroed, and its outcome into `report`.

    `tables` holds one Gram matrix and weight vector for all signals, or one for each. With
    `epsilon`, `alpha` is the penalty's floor, and `finish` allows the last step toward zero
    penalty. Numba compiles no branch for an `epsilon` or `start` of None.
    """
    n_passes = 200 + 20 * len(active.atoms)
    for row in range(len(norms)):
        norm, table = norms[row], row if len(tables[0]) > 1 else 0
        if norm == 0:
            continue
        gram, gram32, weights, weights32 = (
            tables[0][table],
            tables[1][table],
            tables[2][table],
            tables[3][table],
        )
        problem = Problem(gram, gram32, weights, weights32, scratch[0], scratch[1], scratch[2], positive, noise)
        _pose(problem, correlations[row], norm)
        size, penalty, floor = np.int64(0), alpha / norm, alpha / norm
        if epsilon is not None:
            top = 0.0  # the penalty at which the first atom enters
            for atom in range(len(weights)):
                correlation = problem.correlations[atom]
                top = max(top, (correlation if positive else abs(correlation)) / weights[atom])
            if epsilon >= norm or top <= floor:
                report[row, ALPHA] = np.inf if epsilon >= norm else alpha
                continue
            floor = max(floor, SMALLEST_ALPHA * top)
            penalty = max(floor, min(0.7 * top, report[row, ALPHA] / norm or np.inf))
        if start is not None:
            for atom in range(start.shape[1]):
                if start[row, atom] != 0:
                    size = _adopt(problem, active, size, atom, start[row, atom] / (norm * weights[atom]))
            _drift(problem, active, size, penalty)
            solve(active, size)
            size = settle(active, size, 1.0)
        if epsilon is None:
            size, violation = _minimise(problem, active, size, penalty, n_passes)
        else:
            size, penalty, violation = _meet_bound(problem, active, size, penalty, epsilon / norm, floor, n_passes)
            if finish and penalty <= floor:
                size, penalty = _aim(problem, active, size, penalty, epsilon / norm, alpha / norm, penalty)
        if codes.itemsize == 4:  # rounding the code moves the gradient too
            violation += 2.0**-24 * _l1_norm(active, size)
        report[row, ALPHA], report[row, VIOLATION] = penalty * norm, violation
        for i in range(size):
            codes[row, active.atoms[i]] = active.values[i] * norm * weights[active.atoms[i]]
            active.values[i] = 0.0
        if violation == np.inf:  # leave no NaN behind for the next signal
            for at in range(0, len(active.values), 8):
                store(active.values, at, splat(0.0))
                store(active.slopes, at, splat(0.0))
                store(active.right_side, at, splat(0.0))
