"""One signal's lasso: an active-set method on unit-length signals and atoms.

It minimises `0.5*z'Gz - c'z + alpha*sum(weights*|z|)`. The code is always optimal on its active
atoms. A float32 pass over the Gram matrix nominates atoms that break the optimality conditions,
and each is rechecked in float64 and admitted. While an atom's value grows, the others move so as
to stay optimal, and any that reaches zero leaves. An atom that depends on the active ones thus
swaps in, with no special case. This is Goldfarb and Idnani's method, applied to the dual problem.
"""

from typing import NamedTuple

import numpy as np

from selftaught.sparse.coding.active_set import ActiveSet, advance, append, dot, remove, settle, solve
from selftaught.sparse.coding.products import GramProducts, MaskedProducts
from selftaught.sparse.kernels.jit import stage, step
from selftaught.sparse.kernels.lanes import (
    WIDEST_FLOATS,
    first_greater,
    load,
    load_widest,
    magnitude,
    splat,
    splat_like,
    store,
    where_greater,
)
from selftaught.sparse.kernels.pointers import Pointer
from selftaught.sparse.kernels.ranking import descending, tag_of, tagged

NOMINEES = 5  # admitted from each stretch of atoms between two passes


class Problem(NamedTuple):
    """Arrays are `width` long, a multiple of 16; a padding atom weighs infinitely."""

    products: GramProducts | MaskedProducts
    weights: Pointer
    weights32: Pointer
    correlations: Pointer
    correlations32: Pointer
    excess32: Pointer  # by how much each atom's gradient passes its penalty, after `_screen`
    nominees32: Pointer  # (16,): excesses, tagged with their atoms
    width: int
    atom_bits: int  # enough low bits to hold any atom's number
    positive: bool
    noise: float  # rounding error in the correlations


@step
def _screen(problem: Problem, active: ActiveSet, size: int, alpha: float) -> int:
    """Fill in `excess32`. Returns the number of terms in each of its sums."""
    table, rows, weights, n_terms = problem.products.explained(active, size)
    excess = problem.excess32
    for at in range(0, problem.width, WIDEST_FLOATS):  # what runs past the width is never looked at
        gradient = load_widest(problem.correlations32, at)
        for i in range(n_terms):
            gradient = gradient - splat_like(gradient, weights[i]) * load_widest(table, rows[i] * problem.width + at)
        pull = gradient if problem.positive else magnitude(gradient)
        store(excess, at, pull - splat_like(pull, alpha) * load_widest(problem.weights32, at))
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
    """Try the worst violators. Each lane nominates its own worst, which saves sorting them all."""
    excess, nominees, changed = problem.excess32, problem.nominees32, False
    n_stretches = min(1 + size // 32, problem.width // 16)  # the dearer a pass, the more is made of it
    for stretch in range(n_stretches):
        worst = splat(np.float32(0))
        for at in range(16 * stretch, problem.width, 16 * n_stretches):
            here = tagged(load(excess, at), at, problem.atom_bits)
            worst = where_greater(here, worst, here, worst)
        store(nominees, 0, descending(worst))
        for rank in range(NOMINEES):
            if not nominees[rank] > 0:
                break
            atom = tag_of(nominees[rank], problem.atom_bits)
            problem.products.expect(active, size, tag_of(nominees[rank + 1], problem.atom_bits))
            excess[atom] = -np.inf
            # A nominee whose excess has mostly gone to those before it would only leave again.
            threshold = max(tolerance, 0.15 * nominees[rank] * changed)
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
    problem.products.fill_shares(active, size)
    worst = 0.0
    for i in range(size):
        active.right_side[i] = problem.correlations[active.atoms[i]] - active.right_side[i] - alpha * active.slopes[i]
        worst = max(worst, abs(active.right_side[i]))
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
    rounding = 1e-14
    for done in range(n_passes):
        reach = 1 + l1_norm(active, size)
        if not reach < 1e12:  # the factor has lost all its digits
            break
        tolerance = problem.noise + rounding * reach
        n_terms = _screen(problem, active, size, alpha)
        size, changed = _admit_nominees(problem, active, size, alpha, tolerance)
        if not changed:
            margin = 2.0**-24 * (n_terms + 10) * reach  # the worst that float32 can have rounded away
            size, changed = _admit_doubtful(problem, active, size, alpha, tolerance, margin)
        if not changed or done & 63 == 63:
            if drift(problem, active, size, alpha) > tolerance:
                solve(active, size)  # iterative refinement; on ill-conditioned atoms it is ever less exacting
                size = settle(active, size, 1.0)
                rounding *= 4
            elif not changed:
                return size, tolerance if size < active.capacity else np.inf
    return size, np.inf
