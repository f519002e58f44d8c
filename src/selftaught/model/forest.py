"""Randomised trees on a table's own columns. They are grown at every label, too often for scikit-learn's overhead."""

from typing import Any, NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.graphs.weights import neighbor_matrix
from selftaught.model.index import Placement
from selftaught.model.linear import spread_sample
from selftaught.model.scorer import with_level_tails
from selftaught.sparse.kernels.jit import kernel

N_TREES, MAX_DEPTH, MAX_ROWS = 40, 7, 3000
IN_BAG = 0.7  # the chance that a tree sees a row
SHRINKAGE = 1.0  # a node's shares of the classes are drawn toward its parent's, as if by this many rows


@saved("Forest")
class Forest(NamedTuple):
    """Complete binary trees, in which node `i` has the children `2i + 1` and `2i + 2`."""

    columns: Array  # (n_trees, n_splits)
    thresholds: Array  # a greater value goes to the second child
    leaves: Array  # (n_trees, n_splits + 1, n_classes)

    def scores(self, placed: Placement) -> Array:
        return self.weighted(placed.points, np.float32(1 / len(self.columns)))

    def weighted(self, points: Array, weights: Any) -> Array:
        """The sum of the trees' scores, by weights that broadcast to `(n_samples, n_trees)`."""
        (n_trees, n_splits), values = self.columns.shape, _unlifted(points)
        trees, row_starts = np.arange(n_trees), values.shape[1] * np.arange(len(values))[:, None]
        # Counted from 1, a node's children are `2i` and `2i + 1`.
        columns, thresholds = (
            np.pad(part, [(0, 0), (1, 0)]) for part in (self.columns.astype(np.intp), self.thresholds)
        )
        roots, nodes = (n_splits + 1) * trees, np.ones((len(values), n_trees), np.intp)
        for _ in range(n_splits.bit_length()):
            places = roots + nodes
            nodes += nodes + (values.take(row_starts + columns.take(places)) > thresholds.take(places))
        leaves = self.leaves.reshape(-1, self.leaves.shape[2])
        weights = np.broadcast_to(weights, nodes.shape)
        return neighbor_matrix(weights, roots + nodes - n_splits - 1, len(leaves)) @ leaves


def fit_forest(points: Array, classes: Array) -> tuple[Forest, Array]:
    """A forest that gives centred shares of the classes, and each row's scores by the trees that did not see it."""
    rng, n_classes = np.random.default_rng(0), int(classes.max()) + 1
    is_seen = np.zeros((N_TREES, len(classes)), bool)
    some = spread_sample(classes, MAX_ROWS, rng)
    is_seen[:, some] = rng.random((N_TREES, len(some))) < IN_BAG
    n_splits = 2 ** min(MAX_DEPTH, len(classes).bit_length()) - 1
    columns, thresholds = np.zeros((N_TREES, n_splits), np.int32), np.full((N_TREES, n_splits), np.inf, np.float32)
    shares = np.full((N_TREES, 2 * n_splits + 1, n_classes), 1 / n_classes, np.float32)
    _grow(np.ascontiguousarray(_unlifted(points).T), classes.astype(np.int64), is_seen, columns, thresholds, shares)
    leaves = with_level_tails(shares[:, n_splits:].reshape(-1, n_classes) - np.float32(1 / n_classes))
    forest = Forest(columns, thresholds, leaves.reshape(N_TREES, -1, n_classes))
    return forest, forest.weighted(points, (~is_seen / np.maximum((~is_seen).sum(axis=0), 1)).T)


def _unlifted(points: Array) -> Array:
    """The columns, as they were before `lift`."""
    return np.ascontiguousarray(points[:, :-1] / points[:, -1:], np.float32)


@kernel
def _grow(values: Array, classes: Array, is_seen: Array, columns: Array, thresholds: Array, shares: Array) -> None:
    """Each split is the best by Gini's impurity of some drawn at random, each midway between two rows."""
    np.random.seed(0)  # noqa: NPY002 - Numba's own generator, which belongs to this thread
    n_columns, n_splits, n_classes = len(values), columns.shape[1], shares.shape[2]
    counts, above = np.zeros(n_classes), np.zeros(n_classes)
    starts, stops = np.zeros(2 * n_splits + 1, np.int64), np.zeros(2 * n_splits + 1, np.int64)
    for tree in range(len(columns)):
        rows = np.nonzero(is_seen[tree])[0]
        stops[0] = len(rows)
        for node in range(2 * n_splits + 1):
            start, stop = starts[node], stops[node]
            size, largest = stop - start, 0.0
            counts[:] = 0
            for place in range(start, stop):
                counts[classes[rows[place]]] += 1
            for number in range(n_classes):
                inherited = SHRINKAGE * shares[tree, max(node - 1, 0) // 2, number]
                shares[tree, node, number] = (counts[number] + inherited) / (size + SHRINKAGE)
                largest = max(largest, counts[number])
            if node >= n_splits:
                continue

            best = 0.0
            for _ in range(max(n_columns, 8) if largest < size else 0):
                column = int(np.random.random() * n_columns)  # noqa: NPY002
                threshold = np.float32(0)
                for _ in range(2):
                    threshold += values[column, rows[start + int(np.random.random() * size)]] / 2  # noqa: NPY002
                threshold += np.float32(1e-4)  # so that rounding does not part equal values
                above[:], n_above = 0, 0
                for place in range(start, stop):
                    is_above = values[column, rows[place]] > threshold
                    above[classes[rows[place]]] += is_above
                    n_above += is_above
                if 0 < n_above < size:
                    purity = 0.0
                    for number in range(n_classes):
                        purity += above[number] ** 2 / n_above + (counts[number] - above[number]) ** 2 / (
                            size - n_above
                        )
                    if purity > best + 1e-9:
                        best, columns[tree, node], thresholds[tree, node] = purity, column, threshold

            middle = start
            for place in range(start, stop):
                if values[columns[tree, node], rows[place]] <= thresholds[tree, node]:
                    rows[place], rows[middle] = rows[middle], rows[place]
                    middle += 1
            starts[2 * node + 1], stops[2 * node + 1] = start, middle
            starts[2 * node + 2], stops[2 * node + 2] = middle, stop
