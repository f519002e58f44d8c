"""Global codes: each sample as a mix of its neighbours."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from selftaught.base.rows import Array
from selftaught.base.threads import blocks, thread_map
from selftaught.sparse.coding.objective import Objective

NEIGHBORS = {"knn": 10, "sparse": 31}
FALLOFF = 4.0
MAX_GROUPS = 300


def gaussian_weights(squared_distances: Array, falloff: float) -> Array:
    """Self-tuned: in each row, the last neighbour's weight is `exp(-falloff)`."""
    return np.exp(-falloff * squared_distances / np.maximum(squared_distances[:, -1:], 1e-12))


def sparse_weights(queries: Array, points: Array, neighbors: Array, alpha: float, n_jobs: int | None) -> Array:
    """Squared non-negative codes of each query over its neighbours."""
    from selftaught.sparse.coding.launch import code_over_own_atoms  # a saved model predicts without Numba

    objective = Objective(alpha, l2=0.01, positive=True)  # the L2 term shares weight among near copies

    def code(rows: slice) -> Array:
        return code_over_own_atoms(queries[rows], points[neighbors[rows]], objective)

    return np.concatenate(list(thread_map(code, blocks(len(queries), 64), n_jobs))) ** 2


def neighbor_matrix(weights: Array, neighbors: Array, n_points: int) -> Any:
    starts = np.arange(len(weights) + 1, dtype=neighbors.dtype) * weights.shape[1]
    return sparse.csr_array((weights.ravel(), neighbors.ravel(), starts), shape=(len(weights), n_points))


def symmetric_graph(weights: Array, neighbors: Array) -> Any:
    directed = neighbor_matrix(np.where(weights > 1e-6, weights, 0).astype(np.float32), neighbors, len(weights))
    graph = (directed + directed.T).tocsr()
    graph.eliminate_zeros()
    return graph


def find_groups(graph: Any) -> Array:
    """A coarse picture of the graph: each group joins the one that it is most tied to, until few are left.

    Group 0 holds the small components, which were joined into one whole each.
    """
    groups, volumes = np.arange(graph.shape[0]), graph.sum(axis=1)
    while (linked := np.flatnonzero(np.diff(graph.indptr))).size > MAX_GROUPS:
        ties, starts = graph.data / volumes[graph.indices], graph.indptr[linked]
        is_strongest = ties == np.repeat(np.maximum.reduceat(ties, starts), np.diff(graph.indptr)[linked])
        strongest = np.maximum.reduceat(np.where(is_strongest, graph.indices, 0), starts)
        joined = connected_components(sparse.coo_array((volumes[linked], (linked, strongest)), graph.shape))[1]
        members = sparse.csr_array((np.ones(len(joined)), joined, np.arange(len(joined) + 1)))
        graph, volumes, groups = (members.T @ (graph @ members)).tocsr(), members.T @ volumes, joined[groups]
        graph = graph - sparse.diags_array(graph.diagonal())
    numbers = np.zeros(graph.shape[0], np.uint32)
    numbers[linked] = 1 + np.arange(len(linked))
    return numbers[groups]


def extend_groups(groups: Array, graph: Any) -> Array:
    """With more nodes, each in its closest old neighbour's group; or anew, if one lies apart from the large ones."""
    ties = graph[len(groups) :, : len(groups)]
    if not (np.diff(ties.indptr).all() and groups[ties.indices].all()):
        return find_groups(graph)
    return np.concatenate([groups, groups[ties.argmax(axis=1).ravel()]])


def modularity(graph: Any, classes: Array) -> tuple[float, float]:
    """Newman's modularity of a labelling, and what it would be if no edge joined two classes."""
    volumes, narrow = np.bincount(classes, graph.sum(axis=1)), classes.astype(np.min_scalar_type(classes.max()))
    inside = np.repeat(narrow, np.diff(graph.indptr)) == narrow.take(graph.indices)
    total = max(volumes.sum(), 1e-12)
    within, shares = (graph.data * inside).sum() / total, volumes / total
    return float(within - shares @ shares), float(1 - shares @ shares)


def normalized_modularity(graph: Any, classes: Array) -> float:
    """On a scale where 1 means that no edge joins two classes, and 0 is chance."""
    actual, highest = modularity(graph, classes)
    return float(np.clip(actual / max(highest, 1e-3), 0, 1))
