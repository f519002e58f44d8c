"""Each signal's products with all atoms, worked out a few rows before a kernel needs them.

BLAS would write a whole block's products out of the cache, and the kernel would read them back.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from selftaught.base.rows import Array
from selftaught.sparse.coding.units import PANEL, UnitAtoms, UnitSignals
from selftaught.sparse.kernels.jit import step
from selftaught.sparse.kernels.lanes import aligned_empty, load_tile, n_lanes, padded, splat_like, store
from selftaught.sparse.kernels.pointers import Pointer, prefetch, shifted

ROWS_AHEAD = 32
MAX_FEATURES = 1024  # beyond this a panel outgrows the cache, and BLAS is the faster


class Correlations(NamedTuple):
    products: Pointer  # (ROWS_AHEAD, width), or all rows' if there are no features to work them out from
    signals: Pointer  # (n_rows, n_features)
    scales: Pointer  # (n_rows,): which bring the signals to unit length
    queue: Pointer  # the rows that will be asked for, with the last repeated up to a multiple of 4
    panels: Pointer  # see `UnitAtoms.panels`
    features: Pointer  # (ROWS_AHEAD // 4, n_features + 1): for four rows, a count and the features that any has
    skips_zeros: bool  # or else `features` lists them all
    queue_length: int
    n_features: int
    width: int


def given_correlations(products: Array) -> Correlations:
    numbers, indices = np.empty((0, 0)), np.empty(0, np.intp)
    no_panels, width = np.empty((0, 0, 0)), products.shape[1]
    return Correlations(
        products, numbers, np.empty(0), indices, no_panels, np.empty((0, 0), np.intp), False, 0, 0, width
    )


def correlate(signals: UnitSignals, atoms: UnitAtoms) -> Correlations:
    """For the signals whose bound, if they have one, is less than their length."""
    values, scales = signals.values, signals.scales
    if sparse.issparse(values) or values.shape[1] > MAX_FEATURES:
        return given_correlations(values @ atoms.columns * scales[:, None])
    rows = np.arange(len(values)) if signals.bounds is None else np.flatnonzero(signals.bounds < 1)
    queue = rows.take(np.arange(padded(len(rows), 4)), mode="clip")
    room = aligned_empty((ROWS_AHEAD, atoms.width), values.dtype)
    values = np.require(values, requirements=["C", "W"])  # a read-only array would compile the kernel anew
    n_features = values.shape[1]
    features = np.empty((ROWS_AHEAD // 4, n_features + 1), np.intp)
    features[:, 0], features[:, 1:] = n_features, np.arange(n_features)
    skips_zeros = bool(np.count_nonzero(values[:16]) < values[:16].size / 2)  # it changes the time, and no digit
    panels = atoms.panels if values.dtype == np.float64 else atoms.panels32
    return Correlations(room, values, scales, queue, panels, features, skips_zeros, len(queue), n_features, atoms.width)


@step
def _list_features(source: Correlations, rows: Pointer, listed: Pointer) -> None:
    """Leave out the features that are zero in all four rows, such as an image's background."""
    depth, count = source.n_features, 0
    for feature in range(depth):
        column = shifted(source.signals, feature)
        sizes = abs(column[rows[0] * depth]) + abs(column[rows[1] * depth])
        sizes += abs(column[rows[2] * depth]) + abs(column[rows[3] * depth])
        listed[count + 1] = feature
        count += sizes > 0
    listed[0] = count


@step
def _work_ahead(source: Correlations, first_turn: int) -> None:
    """Four signals by one tile of atoms at a time, which keeps all the sums in registers."""
    depth, width = source.n_features, source.width
    zero = splat_like(load_tile(source.panels, 0), 0.0)
    for atom in range(0, width, n_lanes(zero)):
        panel = shifted(source.panels, (atom & -PANEL) * depth + (atom & (PANEL - 1)))
        for turn in range(first_turn, min(first_turn + ROWS_AHEAD, source.queue_length), 4):
            rows, listed = shifted(source.queue, turn), shifted(source.features, (turn - first_turn) // 4 * (depth + 1))
            if atom == 0 and source.skips_zeros:
                _list_features(source, rows, listed)
            a = b = c = d = zero
            for place in range(listed[0]):
                feature = listed[place + 1]
                entries, column = load_tile(panel, feature * PANEL), shifted(source.signals, feature)
                a = a + splat_like(zero, column[rows[0] * depth]) * entries
                b = b + splat_like(zero, column[rows[1] * depth]) * entries
                c = c + splat_like(zero, column[rows[2] * depth]) * entries
                d = d + splat_like(zero, column[rows[3] * depth]) * entries
            products = shifted(source.products, (turn - first_turn) * width + atom)
            store(products, 0, a * splat_like(zero, source.scales[rows[0]]))
            store(products, width, b * splat_like(zero, source.scales[rows[1]]))
            store(products, 2 * width, c * splat_like(zero, source.scales[rows[2]]))
            store(products, 3 * width, d * splat_like(zero, source.scales[rows[3]]))


@step
def correlations_of(source: Correlations, row: int, turn: int) -> Pointer:
    """One signal's products. `turn` is its place in the queue, which must be followed."""
    if source.n_features == 0:
        return shifted(source.products, row * source.width)
    coming = source.queue[min(turn + ROWS_AHEAD, source.queue_length - 1)] * source.n_features
    for at in range(coming, coming + source.n_features, 8):
        prefetch(source.signals, at)
    if turn % ROWS_AHEAD == 0:
        _work_ahead(source, turn)
    return shifted(source.products, turn % ROWS_AHEAD * source.width)
