"""Global codes: each sample as a mix of its neighbours."""

from typing import Any

import numpy as np
from scipy import sparse

from selftaught.base.rows import Array
from selftaught.base.threads import blocks, thread_map
from selftaught.solvers.launch import code_over_own_atoms
from selftaught.solvers.objective import Objective

NEIGHBORS = {"knn": 10, "sparse": 31}


def gaussian_weights(squared_distances: Array) -> Array:
    """Self-tuned: each row's bandwidth is half the distance to its last neighbour."""
    return np.exp(-4 * squared_distances / np.maximum(squared_distances[:, -1:], 1e-12))


def sparse_weights(queries: Array, points: Array, neighbors: Array, alpha: float, n_jobs: int | None) -> Array:
    """Squared non-negative codes of each query over its neighbours."""
    objective = Objective(alpha, l2=0.01, positive=True)  # the L2 term shares weight among near copies

    def code(rows: slice) -> Array:
        return code_over_own_atoms(queries[rows], points[neighbors[rows]], objective)

    return np.concatenate(list(thread_map(code, blocks(len(queries), 64), n_jobs))) ** 2


def neighbor_matrix(weights: Array, neighbors: Array, n_points: int) -> Any:
    starts = np.arange(len(weights) + 1) * weights.shape[1]
    return sparse.csr_array((weights.ravel(), neighbors.ravel(), starts), shape=(len(weights), n_points))


def symmetric_graph(weights: Array, neighbors: Array) -> Any:
    directed = neighbor_matrix(np.where(weights > 1e-6, weights, 0).astype(np.float32), neighbors, len(weights))
    graph = (directed + directed.T).tocsr()
    graph.eliminate_zeros()
    return graph


def modularity(graph: Any, classes: Array) -> float:
    """Newman's modularity of a labelling, which is near `1 - 1/k` for k well-separated, equal classes."""
    members = sparse.csr_array((np.ones(len(classes)), classes, np.arange(len(classes) + 1)))
    mixing = (members.T @ (graph @ members)).toarray() / max(graph.sum(), 1e-12)
    return float(np.trace(mixing) - (mixing.sum(axis=0) ** 2).sum())
