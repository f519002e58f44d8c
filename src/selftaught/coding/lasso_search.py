"""One signal's lasso: an active-set method on unit-length signals and atoms.

It minimises `0.5*z'Gz - c'z + alpha*sum(weights*|z|)`. The code is always optimal on its active
atoms. A float32 pass over the Gram matrix nominates atoms that break the optimality conditions,
and each is rechecked in float64 and admitted. While an atom's value grows, the others move so as
to stay optimal, and any that reaches zero leaves. An atom that depends on the active ones thus
swaps in, with no special case. This is Goldfarb and Idnani's method, applied to the dual problem.
"""

from typing import NamedTuple

import numpy as np

from selftaught.coding.active_set import ActiveSet, advance, append, dot, remove, settle, solve
from selftaught.coding.products import GramProducts, MaskedProducts
from selftaught.kernels.jit import stage, step
from selftaught.kernels.lanes import (
    first_greater,
    keep_loops_plain,
    largest,
    load,
    magnitude,
    ramp,
    splat,
    store,
    where_greater,
)
from selftaught.kernels.pointers import Pointer

NOMINEES = 6  # admitted from each stretch of atoms between two passes


class Problem(NamedTuple):
    """Arrays are `width` long, a multiple of 16; a padding atom weighs infinitely."""

    products: GramProducts | MaskedProducts
    weights: Pointer
    weights32: Pointer
    correlations: Pointer
    correlations32: Pointer
    excess32: Pointer  # by how much each atom's gradient passes its penalty, after `_screen`
    width: int
    positive: bool
    noise: float  # rounding error in the correlations


@step
def _screen(problem: Problem, active: ActiveSet, size: int, alpha: float) -> int:
    """Fill in `excess32`. Returns the number of terms in each of its sums."""
    table, rows, weights, n_terms = problem.products.explained(active, size)
    excess, width, source = problem.excess32, problem.width, problem.correlations32
    for i in range(0, n_terms, 4):
        last = n_terms - 1
        a, b = rows[i] * width, rows[min(i + 1, last)] * width
        c, d = rows[min(i + 2, last)] * width, rows[min(i + 3, last)] * width
        za, zb = splat(np.float32(weights[i])), splat(np.float32(weights[i + 1]))
        zc, zd = splat(np.float32(weights[i + 2])), splat(np.float32(weights[i + 3]))
        for at in range(0, width, 16):
            ab = za * load(table, a + at) + zb * load(table, b + at)
            store(excess, at, load(source, at) - (ab + zc * load(table, c + at) + zd * load(table, d + at)))
        source = excess
    penalty = splat(np.float32(alpha))
    for at in range(0, width, 16):
        gradient = load(source, at) if problem.positive else magnitude(load(source, at))
        store(excess, at, gradient - penalty * load(problem.weights32, at))
    for i in range(size):
        excess[active.atoms[i]] = -np.inf
    return n_terms


@step
def _admit(
    problem: Problem, active: ActiveSet, size: int, atom: int, alpha: float, threshold: float
) -> tuple[int, bool]:
    """Bring in an atom if its excess is above the threshold. Returns the new size, and whether it was."""
    own_product = problem.products.fill_column(active, size, atom)
    gradient = problem.correlations[atom] - dot(active.right_side, active.values, size)
    sign = 1.0 if problem.positive else np.copysign(1.0, gradient)
    excess = sign * gradient - alpha * problem.weights[atom]
    if not excess > threshold or size == active.capacity:
        return size, False
    pivot, value = own_product - solve(active, size), 0.0
    if pivot < 1e-6:  # little is left of the atom, and rounding must not make it nothing
        pivot = max(pivot, 1e-15 * (own_product + dot(active.direction, active.direction, size)))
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
    n_vectors = problem.width // 16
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
    for at in range(0, problem.width, 16):
        for atom in range(at + first_greater(load(problem.excess32, at), splat(np.float32(-margin))), at + 16):
            if problem.excess32[atom] > -margin:
                size, admitted = _admit(problem, active, size, atom, alpha, tolerance)
                changed |= admitted
    return size, changed


@step
def drift(problem: Problem, active: ActiveSet, size: int, alpha: float) -> float:
    """The active atoms' worst violation, from their products themselves. Leaves all in `right_side`."""
    worst = 0.0
    for i in range(size):
        atom = np.int64(active.atoms[i])
        problem.products.fill_column(active, size, atom)
        gradient = problem.correlations[atom] - dot(active.right_side, active.values, size)
        active.violations[i] = gradient - alpha * active.slopes[i]
        worst = max(worst, abs(active.violations[i]))
    for at in range(0, size, 8):
        store(active.right_side, at, load(active.violations, at))
    return worst


@step
def l1_norm(active: ActiveSet, size: int) -> float:
    norm = 0.0
    for i in range(size):
        norm += abs(active.values[i])
    return norm


@stage
def minimise(problem: Problem, active: ActiveSet, size: int, alpha: float, n_passes: int) -> tuple[int, float]:
    """Solve at one penalty. Returns the size and a bound on the violation, infinite if passes ran out."""
    keep_loops_plain()
    rounding = 1e-14
    for done in range(n_passes):
        reach = 1 + l1_norm(active, size)
        if not reach < 1e12:  # the factor has lost all its digits
            break
        tolerance = problem.noise + rounding * reach
        n_terms = _screen(problem, active, size, alpha)
        size, changed = _admit_nominees(problem, active, size, alpha, tolerance)
        if not changed:
            margin = 2.0**-24 * (n_terms / 4 + 10) * reach  # the worst that float32 can have rounded away
            size, changed = _admit_doubtful(problem, active, size, alpha, tolerance, margin)
        if not changed or done & 63 == 63:
            if drift(problem, active, size, alpha) > tolerance:
                solve(active, size)  # iterative refinement; on ill-conditioned atoms it is ever less exacting
                size = settle(active, size, 1.0)
                rounding *= 4
            elif not changed:
                return size, tolerance if size < active.capacity else np.inf
    return size, np.inf
