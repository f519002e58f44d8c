"""The active atoms of one code, with the inverse of their Cholesky factor.

`factor` is a lower-triangular M with `M'M = inverse(H)`, where H is the active atoms' Gram
matrix. Solving with H is then two products, with none of substitution's serial dependence. An
atom joins by one new row and leaves by rotations, which do not amplify error as the downdate of
an explicit inverse does. Rows are packed, each padded with zeros to a multiple of 8.
"""

from typing import NamedTuple

import numpy as np

from selftaught.sparse.kernels.jit import stage, step
from selftaught.sparse.kernels.lanes import (
    aligned_zeros,
    first_greater,
    load,
    padded,
    ramp,
    splat,
    store,
    total,
    where_greater,
    with_lane,
)
from selftaught.sparse.kernels.pointers import Pointer


class ActiveSet(NamedTuple):
    capacity: int
    atoms: Pointer  # past the set's size, any atoms at all
    values: Pointer  # the code; zero past the set's size
    slopes: Pointer  # each value's sign times its atom's weight in the penalty
    factor: Pointer
    right_side: Pointer
    direction: Pointer  # inverse(H) @ right_side
    leaving: Pointer  # the factor's row that a departing atom takes with it


def empty_active_set(capacity: int) -> ActiveSet:
    width = padded(capacity + 1)
    values, slopes, right_side, direction, leaving = aligned_zeros((5, width), np.float64)
    factor = aligned_zeros((width * (width + 8) // 2 + 8,), np.float64)
    atoms = np.zeros(width, np.int32)
    return ActiveSet(capacity, atoms, values, slopes, factor, right_side, direction, leaving)


@step
def _row_start(row: int) -> int:
    band = row >> 3
    return 8 * (band + 1) * (4 * band + (row & 7))


@step
def dot(a: Pointer, b: Pointer, size: int) -> float:
    sums = splat(0.0)
    for at in range(0, size, 8):
        sums = sums + load(a, at) * load(b, at)
    return total(sums)


@step
def _solve_in_registers(active: ActiveSet, size: int) -> float:
    """`solve` for under 16 atoms, when two vectors hold all of `direction`."""
    right_low, right_high = load(active.right_side, 0), load(active.right_side, 8)
    low = high = splat(0.0)
    product = 0.0
    for row in range(min(size, 8)):
        entries = load(active.factor, 8 * row)
        weight = total(entries * right_low)
        product += weight * weight
        low = low + splat(weight) * entries
    for row in range(8, size):
        start = 64 + 16 * (row - 8)
        entries, more = load(active.factor, start), load(active.factor, start + 8)
        weight = total(entries * right_low + more * right_high)
        product += weight * weight
        low, high = low + splat(weight) * entries, high + splat(weight) * more
    store(active.direction, 0, low)
    store(active.direction, 8, high)
    return product


@step
def solve(active: ActiveSet, size: int) -> float:
    """Set `direction` from `right_side`, reading the factor once. Returns their dot product."""
    if size < 16:
        return _solve_in_registers(active, size)
    factor, direction = active.factor, active.direction
    for at in range(0, size + 1, 8):
        store(direction, at, splat(0.0))
    product = 0.0
    for row in range(0, size, 4):
        width, start = (row | 7) + 1, _row_start(row)
        a = b = c = d = splat(0.0)
        for at in range(0, width, 8):
            right = load(active.right_side, at)
            a = a + right * load(factor, start + at)
            b = b + right * load(factor, start + at + width)
            c = c + right * load(factor, start + at + 2 * width)
            d = d + right * load(factor, start + at + 3 * width)
        wa, wb, wc, wd = total(a), total(b), total(c), total(d)
        product += wa * wa + wb * wb + wc * wc + wd * wd
        for at in range(0, width, 8):
            ab = splat(wa) * load(factor, start + at) + splat(wb) * load(factor, start + at + width)
            cd = splat(wc) * load(factor, start + at + 2 * width)
            cd = cd + splat(wd) * load(factor, start + at + 3 * width)
            store(direction, at, load(direction, at) + (ab + cd))
    return product


@step
def append(active: ActiveSet, size: int, atom: int, value: float, slope: float, pivot: float) -> None:
    """Add an atom, given `direction` for its Gram column and `pivot`, its squared distance from the span."""
    width, start = (size | 7) + 1, _row_start(size)
    if size >= 16 and size & 3 == 0:  # `solve` then reads four rows at a time
        for at in range(width, 4 * width, 8):
            store(active.factor, start + at, splat(0.0))
    scale = 1 / np.sqrt(pivot)
    for at in range(0, width, 8):
        store(active.factor, start + at, with_lane(splat(-scale) * load(active.direction, at), size - at, scale))
    at = width - 8
    store(active.values, at, with_lane(load(active.values, at), size - at, value))
    store(active.slopes, at, with_lane(load(active.slopes, at), size - at, slope))
    active.atoms[size] = atom


@stage
def remove(active: ActiveSet, size: int, place: int) -> float:
    """Drop the atom at `place` and bring `direction` up to date. Returns the fall in `solve`'s product."""
    factor, leaving, direction = active.factor, active.leaving, active.direction
    zero, gap, start = splat(0.0), splat(float(place)), _row_start(place)
    for at in range(0, size, 8):
        store(leaving, at, zero)
    for at in range(0, place, 8):
        store(leaving, at, where_greater(gap, ramp(zero) + splat(float(at)), load(factor, start + at), zero))
    length = factor[start + place]
    squares = length * length
    for row in range(place + 1, size):  # rotate the column into `leaving`, and close the gap that it leaves
        target, start = start, _row_start(row)
        entry = factor[start + place]
        squares += entry * entry
        inverse = 1 / np.sqrt(squares)
        cosine, sine, length = splat(length * inverse), splat(entry * inverse), squares * inverse
        column, end = ramp(zero), splat(float(row))
        for at in range(0, row, 8):
            old = where_greater(gap, column, load(factor, start + at), load(factor, start + at + 1))
            old, carried = where_greater(end, column, old, zero), load(leaving, at)
            store(factor, target + at, cosine * old - sine * carried)
            store(leaving, at, cosine * carried + sine * old)
            column = column + splat(8.0)
    for at in range(0, size, 8):
        store(factor, start + at, zero)

    share = direction[place] / length
    for i in range(place, size - 1):
        active.atoms[i], active.values[i] = active.atoms[i + 1], active.values[i + 1]
        active.slopes[i], direction[i] = active.slopes[i + 1], direction[i + 1]
    active.values[size - 1] = direction[size - 1] = 0.0
    for at in range(0, size, 8):
        store(direction, at, load(direction, at) - splat(share) * load(leaving, at))
    return share * share


@step
def advance(active: ActiveSet, size: int, length: float) -> tuple[int, float]:
    """Move the values by `length * direction`, stopping where the first would change sign.

    Returns that value's place, or -1, and the fraction of the way that was gone.
    """
    values, direction = active.values, active.direction
    place, fraction = -1, 1.0
    for at in range(0, size, 8):
        slopes = load(active.slopes, at)
        now, change = load(values, at) * slopes, splat(length) * load(direction, at) * slopes
        for _ in range(8):
            lane = first_greater(splat(0.0), now + splat(fraction * (1 - 1e-15)) * change)
            if lane == 8:
                break
            place = at + lane
            fraction = min(fraction, max(0.0, -values[place] / (length * direction[place])))
    for at in range(0, size, 8):
        store(values, at, load(values, at) + splat(fraction * length) * load(direction, at))
    return place, fraction


@stage
def settle(active: ActiveSet, size: int, length: float) -> int:
    """Go all of `length * direction`, dropping atoms that reach zero on the way. Returns the new size."""
    while True:
        place, fraction = advance(active, size, length)
        if place < 0:
            return size
        remove(active, size, place)
        size -= 1
        length *= 1 - fraction
