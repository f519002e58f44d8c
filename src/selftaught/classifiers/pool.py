"""The pool as a graph, and how new samples attach to it."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee

from selftaught.base.rows import Array
from selftaught.graphs.neighbors import find_cells, find_neighbors
from selftaught.graphs.poisson import Diffusion
from selftaught.graphs.weights import (
    NEIGHBORS,
    find_groups,
    gaussian_weights,
    neighbor_matrix,
    sparse_weights,
    symmetric_graph,
)

VOTERS = 6


class Attachment(NamedTuple):
    votes: Any  # sparse `(n_samples, n_nodes)`; rows sum to 1
    isolation: Array  # mean distance to the nearest nodes


class Pool(NamedTuple):
    """Distinct unit vectors, as nodes of a symmetric graph."""

    points: Array
    cells: Array | None
    graph: Any
    groups: Array
    isolation: Array

    def diffusion(self) -> Diffusion:
        return Diffusion(self.graph, self.groups)

    def attach(self, points: Array) -> Attachment:
        neighbors, squared = find_neighbors(self.points, self.cells, points, VOTERS, n_jobs=1)
        weights = gaussian_weights(squared - squared[:, :1])
        votes = neighbor_matrix(weights / weights.sum(axis=1, keepdims=True), neighbors, len(self.points))
        return Attachment(votes, np.sqrt(squared).mean(axis=1))


def _merge_copies(points: Array) -> tuple[Array, Array]:
    """The distinct points, and each row's place among them. Copies would only be each other's neighbours."""
    probe = np.random.default_rng(0).standard_normal((points.shape[1], 4))
    keys = np.rint(points @ probe.astype(points.dtype) * 5000).astype(np.int16).view(np.int64).ravel()
    _, first, place = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return points if len(first) == len(points) else points[first[order]], np.argsort(order)[place]


def build_pools(
    points: Array,
    kinds: list[str],
    *,
    n_neighbors: int | None = None,
    alpha: float = 0.05,
    seed: int,
    n_jobs: int | None,
) -> tuple[list[Pool], Array]:
    """One pool for each kind of graph, from a single neighbour search, and each point's node in them."""
    points, nodes = _merge_copies(points)
    cells, counts = find_cells(points, seed), [n_neighbors or NEIGHBORS[kind] for kind in kinds]
    neighbors, squared = find_neighbors(points, cells, points, max(VOTERS, *counts) + 1, n_jobs)
    if len(points) > 1:  # each point's first neighbour is itself
        neighbors, squared = neighbors[:, 1:], squared[:, 1:]
    # Nodes are numbered so that neighbours lie near each other in memory.
    order = reverse_cuthill_mckee(symmetric_graph(np.ones(neighbors.shape), neighbors), symmetric_mode=True)
    numbers = np.argsort(order).astype(neighbors.dtype)
    points, neighbors, squared = points[order], numbers[neighbors[order]], squared[order]
    pools = []
    for kind, count in zip(kinds, counts):
        near = neighbors[:, :count]
        if kind == "knn":
            weights = gaussian_weights(squared[:, :count])
        else:
            weights = sparse_weights(points, points, near, alpha, n_jobs)
        graph = symmetric_graph(weights, near)
        pools.append(Pool(points, cells, graph, find_groups(graph), np.sqrt(squared[:, :VOTERS]).mean(axis=1)))
    return pools, numbers[nodes]
