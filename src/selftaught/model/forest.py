"""Randomised trees on a table's own columns. They are grown at every label, too often for scikit-learn's overhead."""

from typing import Any, NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.graphs.weights import neighbor_matrix
from selftaught.model.index import Placement
from selftaught.model.linear import spread_sample
from selftaught.model.scorer import with_level_tails

N_TREES, MAX_DEPTH, MAX_ROWS = 40, 7, 3000
IN_BAG = 0.7  # the chance that a tree sees a row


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
    from selftaught.model.tree_growth import grow_trees

    rng, n_classes = np.random.default_rng(0), int(classes.max()) + 1
    is_seen = np.zeros((N_TREES, len(classes)), bool)
    some = spread_sample(classes, MAX_ROWS, rng)
    is_seen[:, some] = rng.random((N_TREES, len(some))) < IN_BAG
    n_splits = 2 ** min(MAX_DEPTH, len(classes).bit_length()) - 1
    columns, thresholds = np.zeros((N_TREES, n_splits), np.int32), np.full((N_TREES, n_splits), np.inf, np.float32)
    shares = np.full((N_TREES, 2 * n_splits + 1, n_classes), 1 / n_classes, np.float32)
    grow_trees(
        np.ascontiguousarray(_unlifted(points).T), classes.astype(np.int64), is_seen, columns, thresholds, shares
    )
    leaves = with_level_tails(shares[:, n_splits:].reshape(-1, n_classes) - np.float32(1 / n_classes))
    forest = Forest(columns, thresholds, leaves.reshape(N_TREES, -1, n_classes))
    return forest, forest.weighted(points, (~is_seen / np.maximum((~is_seen).sum(axis=0), 1)).T)


def _unlifted(points: Array) -> Array:
    """The columns, as they were before `lift`."""
    return np.ascontiguousarray(points[:, :-1] / points[:, -1:], np.float32)
