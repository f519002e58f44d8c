"""The kernel of orthogonal matching pursuit, on unit-length signals and atoms.

Each chosen atom adds one direction to an orthonormal basis. For every atom the kernel keeps its
coordinates in that basis, its correlation `c` with the residual, and its squared distance `n` from
the span. Taking an atom would lower the squared residual by `c*c / n`, so the best is known exactly.
"""

from typing import Any, NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.sparse.coding.correlations import Correlations, correlations_of
from selftaught.sparse.coding.packed import DUST, SearchResult, write_code, write_empty_code
from selftaught.sparse.kernels.jit import kernel, method, step
from selftaught.sparse.kernels.lanes import (
    aligned_empty,
    keep_loops_plain,
    largest,
    load_strip,
    load_tile,
    n_lanes,
    ramp,
    splat_like,
    store,
    where_greater,
)
from selftaught.sparse.kernels.pointers import Pointer, pointers, shifted

NEARLY_SPANNED = 1e-6  # a smaller `n` counts as this, so that an all but dependent atom comes last
SPANNED = 1e-13  # a smaller `n` is rounding error


class Precision(NamedTuple):
    """Of the type that the search works in."""

    noise: float  # in a correlation
    rounding: float  # that each atom of a code adds to the error of its least squares
    least: float  # a distance or squared residual below which a signal is given up, as beyond this type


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
        zero = splat_like(load_strip(products, 0), 0.0)
        for at in range(0, self.width, n_lanes(zero)):
            sums = zero
            for i in range(n_known):
                column = shifted(self.columns, self.known[i] * self.width)
                sums = sums + splat_like(zero, column[atom]) * load_strip(column, at)
            store(products, at, sums)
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


def empty_basis(capacity: int, width: int, dtype: Any) -> Basis:
    coordinates, distances = aligned_empty((capacity, width), dtype), aligned_empty((width,), dtype)
    return Basis(capacity, width, coordinates, distances, np.zeros(capacity, np.int32), *np.zeros((2, capacity)))


@step
def _best_atom(correlations: Pointer, distances: Pointer, width: int) -> int:
    """The atom with the largest `c*c / n`. Fractions are compared crosswise, as division is slow."""
    zero = splat_like(load_tile(correlations, 0), 0.0)
    floor = splat_like(zero, NEARLY_SPANNED)
    top, bottom, leader = zero, floor, zero
    for at in range(0, width, n_lanes(zero)):
        c, n = load_tile(correlations, at), load_tile(distances, at)
        c, n = c * c, where_greater(n, floor, n, floor)
        new, old = c * bottom, top * n
        top, bottom = where_greater(new, old, c, top), where_greater(new, old, n, bottom)
        leader = where_greater(new, old, splat_like(zero, at), leader)
    gains = top / bottom
    leader = zero - (leader + ramp(zero))
    return int(-largest(where_greater(splat_like(zero, largest(gains)), gains, splat_like(zero, -width), leader)))


@step
def _add_direction(basis: Basis, correlations: Pointer, size: int, products: Pointer) -> None:
    """Bring all atoms up to date with the one chosen at `size`, given its products with them."""
    atom, like = basis.atoms[size], load_strip(products, 0)
    inverse_height, value = splat_like(like, basis.inverse_heights[size]), splat_like(like, basis.values[size])
    for at in range(0, basis.width, n_lanes(like)):
        heights = load_strip(products, at)
        for earlier in range(size):
            along = shifted(basis.coordinates, earlier * basis.width)
            heights = heights - splat_like(like, along[atom]) * load_strip(along, at)
        coordinates = heights * inverse_height
        store(basis.coordinates, size * basis.width + at, coordinates)
        store(correlations, at, load_strip(correlations, at) - value * coordinates)
        store(basis.distances, at, load_strip(basis.distances, at) - coordinates * coordinates)
    correlations[atom] = basis.distances[atom] = 0.0


@step
def _solve_for_code(basis: Basis, size: int) -> None:
    """Turn coordinates into a code, by back substitution."""
    for i in range(size - 1, -1, -1):
        value = basis.values[i]
        for later in range(size - 1, i, -1):
            value -= basis.coordinates[i * basis.width + basis.atoms[later]] * basis.values[later]
        basis.values[i] = value * basis.inverse_heights[i]


@kernel
def pursue_signals(
    source: GramRows | MaskedRows,
    empty: Basis,
    all_correlations: Correlations,
    squared_lengths: Array,
    bounds: Array,
    precision: Precision,
    results: SearchResult,
) -> None:
    """Code each signal until its bound is met or the basis is full. The correlations are used up.

    `squared_lengths` has the atoms', in a row for each signal or in one for all.
    """
    keep_loops_plain()
    rows, basis, result = pointers(source), pointers(empty), pointers(results)
    lengths_stride = basis.width if len(squared_lengths) > 1 else 0
    turn, (noise, rounding, least) = np.int64(0), precision
    for row in range(len(bounds)):
        if bounds[row] >= 1:
            write_empty_code(result, row, 0.0)
            continue
        correlations = correlations_of(pointers(all_correlations), row, turn)
        turn += 1
        for at in range(0, basis.width, n_lanes(load_strip(correlations, 0))):
            store(basis.distances, at, load_strip(squared_lengths, row * lengths_stride + at))
        size = n_directions = np.int64(0)
        squared_residual, is_beyond = 1.0, False
        allowed = bounds[row] ** 2 if bounds[row] else -np.inf  # rounding can take a small residual below zero
        while size < basis.capacity and squared_residual > allowed:
            if n_directions < size:  # put off until now, as the last atom's is never needed
                _add_direction(basis, correlations, size - 1, rows.products_of(row, basis.atoms[size - 1]))
                n_directions = size
            atom = _best_atom(correlations, basis.distances, basis.width)
            is_beyond = least > 0 and min(basis.distances[atom], squared_residual, 10 * abs(correlations[atom])) < least
            if is_beyond or abs(correlations[atom]) <= noise + DUST:
                break
            if basis.distances[atom] <= SPANNED:
                correlations[atom] = 0.0
                continue
            basis.atoms[size] = atom
            basis.inverse_heights[size] = 1 / np.sqrt(np.float64(basis.distances[atom]))
            basis.values[size] = correlations[atom] * basis.inverse_heights[size]
            squared_residual -= basis.values[size] * basis.values[size]
            size += 1
        _solve_for_code(basis, size)
        for i in range(size):  # it may be a zero that rounding has moved
            is_beyond |= 10 * abs(basis.values[i]) < least
        dust = write_code(result, row, basis.atoms, basis.values, size, noise)
        reach = 1 + result.norms[row]
        result.violations[row] = np.inf if is_beyond else (noise + rounding * size) * reach + dust
        result.residuals[row] = np.sqrt(max(squared_residual, 0.0) + result.violations[row] * reach)
