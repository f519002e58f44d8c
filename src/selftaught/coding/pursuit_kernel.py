"""The kernel of orthogonal matching pursuit, on unit-length signals and atoms.

Each chosen atom adds one direction to an orthonormal basis. For every atom the kernel keeps its
coordinates in that basis, its correlation `c` with the residual, and its squared distance `n` from
the span. Taking an atom would lower the squared residual by `c*c / n`, so the best is known exactly.
"""

from typing import Any, NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.coding.packed import DUST, Found, write_code
from selftaught.kernels.jit import kernel, method, step
from selftaught.kernels.lanes import (
    aligned_zeros,
    keep_loops_plain,
    largest,
    load,
    ramp,
    splat,
    store,
    where_greater,
)
from selftaught.kernels.pointers import Pointer, pointers, shifted

TILE = 32  # atoms updated together; widths are multiples of it
NEARLY_SPANNED = 1e-6  # a smaller `n` counts as this, so that an all but dependent atom comes last
SPANNED = 1e-13  # a smaller `n` is rounding error


class GramRows(NamedTuple):
    gram: Pointer  # (width, width)
    width: int

    @method
    def products_of(self, row: int, atom: int) -> Pointer:
        return shifted(self.gram, atom * self.width)


class MaskedRows(NamedTuple):
    """Rows of each signal's own Gram matrix, worked out as they are needed."""

    columns: Pointer  # (n_features, width)
    masks: Pointer  # (n_signals, n_features), of bytes
    known: Pointer  # (n_features,): the features that this signal has
    products: Pointer  # (width,)
    n_features: int
    width: int

    @method
    def products_of(self, row: int, atom: int) -> Pointer:
        n_known, products = 0, self.products
        for feature in range(self.n_features):
            self.known[n_known] = feature
            n_known += self.masks[row * self.n_features + feature] != 0
        for at in range(0, self.width, TILE):
            a = b = c = d = splat(0.0)
            for i in range(n_known):
                column = shifted(self.columns, self.known[i] * self.width)
                entry = splat(column[atom])
                a, b = a + entry * load(column, at), b + entry * load(column, at + 8)
                c, d = c + entry * load(column, at + 16), d + entry * load(column, at + 24)
            store(products, at, a)
            store(products, at + 8, b)
            store(products, at + 16, c)
            store(products, at + 24, d)
        return products


class Basis(NamedTuple):
    """One signal's pursuit so far."""

    capacity: int
    width: int
    coordinates: Pointer  # (capacity, width): of every atom, along each direction
    distances: Pointer  # (width,): `n`
    atoms: Pointer  # the chosen ones
    inverse_heights: Pointer  # one over each chosen atom's coordinate along its own direction
    values: Pointer  # the signal's coordinates, and in the end its code


def empty_basis(capacity: int, width: int) -> Basis:
    coordinates, distances = aligned_zeros((capacity, width), np.float64), aligned_zeros((width,), np.float64)
    return Basis(capacity, width, coordinates, distances, np.zeros(capacity, np.int32), *np.zeros((2, capacity)))


@step
def _best_atom(correlations: Pointer, distances: Pointer, width: int) -> int:
    """The atom with the largest `c*c / n`. Fractions are compared crosswise, as division is slow."""
    zero, floor = splat(0.0), splat(NEARLY_SPANNED)
    top, bottom, leader = zero, floor, zero
    for at in range(0, width, 8):
        c, n = load(correlations, at), load(distances, at)
        c, n = c * c, where_greater(n, floor, n, floor)
        new, old = c * bottom, top * n
        top, bottom = where_greater(new, old, c, top), where_greater(new, old, n, bottom)
        leader = where_greater(new, old, splat(float(at)), leader)
    gains = top / bottom
    leader = leader + ramp(zero)
    return int(-largest(where_greater(splat(largest(gains)), gains, splat(-1.0 * width), zero - leader)))


@step
def _project_out(basis: Basis, correlations: Pointer, size: int, at: int, heights: Any) -> None:
    coordinates = heights * splat(basis.inverse_heights[size])
    store(basis.coordinates, size * basis.width + at, coordinates)
    store(correlations, at, load(correlations, at) - splat(basis.values[size]) * coordinates)
    store(basis.distances, at, load(basis.distances, at) - coordinates * coordinates)


@step
def _add_direction(basis: Basis, correlations: Pointer, size: int, products: Pointer) -> None:
    """Bring all atoms up to date with the one chosen at `size`, given its products with them."""
    atom = basis.atoms[size]
    for at in range(0, basis.width, TILE):
        a, b, c, d = load(products, at), load(products, at + 8), load(products, at + 16), load(products, at + 24)
        for earlier in range(size):
            along = shifted(basis.coordinates, earlier * basis.width)
            share = splat(along[atom])
            a, b = a - share * load(along, at), b - share * load(along, at + 8)
            c, d = c - share * load(along, at + 16), d - share * load(along, at + 24)
        _project_out(basis, correlations, size, at, a)
        _project_out(basis, correlations, size, at + 8, b)
        _project_out(basis, correlations, size, at + 16, c)
        _project_out(basis, correlations, size, at + 24, d)
    correlations[atom] = basis.distances[atom] = 0.0


@step
def _solve_for_code(basis: Basis, size: int) -> float:
    """Turn coordinates into a code, by back substitution. Returns its L1 norm."""
    norm = 0.0
    for i in range(size - 1, -1, -1):
        value = basis.values[i]
        for later in range(size - 1, i, -1):
            value -= basis.coordinates[i * basis.width + basis.atoms[later]] * basis.values[later]
        basis.values[i] = value * basis.inverse_heights[i]
        norm += abs(basis.values[i])
    return norm


@kernel
def pursue_signals(
    source: GramRows | MaskedRows,
    empty: Basis,
    all_correlations: Array,
    squared_lengths: Array,
    bounds: Array,
    noise: float,
    results: Found,
) -> None:
    """Code each signal until its bound is met or the basis is full. The correlations are used up.

    `squared_lengths` has the atoms', in a row for each signal or in one for all. `noise` is the
    rounding error in the correlations.
    """
    keep_loops_plain()
    rows, basis, found = pointers(source), pointers(empty), pointers(results)
    lengths_stride = basis.width if len(squared_lengths) > 1 else 0
    for row in range(len(bounds)):
        correlations = shifted(pointers(all_correlations), row * basis.width)
        for at in range(0, basis.width, 8):
            store(basis.distances, at, load(squared_lengths, row * lengths_stride + at))
        size = n_directions = np.int64(0)
        squared_residual = 1.0
        allowed = bounds[row] ** 2 if bounds[row] else -np.inf  # rounding can take a small residual below zero
        while size < basis.capacity and squared_residual > allowed:
            if n_directions < size:  # put off until now, as the last atom's is never needed
                _add_direction(basis, correlations, size - 1, rows.products_of(row, basis.atoms[size - 1]))
                n_directions = size
            atom = _best_atom(correlations, basis.distances, basis.width)
            if abs(correlations[atom]) <= noise + DUST:
                break
            if basis.distances[atom] <= SPANNED:
                correlations[atom] = 0.0
                continue
            basis.atoms[size] = atom
            basis.inverse_heights[size] = 1 / np.sqrt(basis.distances[atom])
            basis.values[size] = correlations[atom] * basis.inverse_heights[size]
            squared_residual -= basis.values[size] * basis.values[size]
            size += 1
        reach = 1 + _solve_for_code(basis, size)
        dust = write_code(found.codes, row, basis.atoms, basis.values, size, noise)
        found.violations[row] = (noise + 1e-15 * size) * reach + dust
        found.residuals[row] = np.sqrt(max(squared_residual, 0.0) + found.violations[row] * reach)
