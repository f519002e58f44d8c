"""The pool index: all that is known of a set of points before any has a label."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from selftaught.base.rows import Array
from selftaught.base.saving import saved, saved_fields
from selftaught.base.threads import blocks
from selftaught.graphs.neighbors import Cells, Neighbors, NeighborSearch, find_cells
from selftaught.graphs.weights import (
    FALLOFF,
    NEIGHBORS,
    extend_groups,
    find_groups,
    gaussian_weights,
    neighbor_matrix,
    sparse_weights,
    symmetric_graph,
)

if TYPE_CHECKING:
    from selftaught.graphs.poisson import Diffusion

VOTERS, SPARSE_ALPHA = 6, 0.05
PRECISION_RIDGE = 1.5


class Placement(NamedTuple):
    """Where some samples lie in an index."""

    points: Array
    smoothed: Array  # each point's mean with its voters and theirs, which shrinks classes more than the gaps between
    votes: Any  # sparse `(n_samples, n_nodes)`; rows sum to 1
    isolation: Array  # mean distance to the nearest nodes


class Attachment(NamedTuple):
    """Samples that are no nodes, with the nodes that they are judged by."""

    points: Array
    voters: Array  # the nearest first
    weights: Array
    isolation: Array


class Spread(NamedTuple):
    """The first two moments of some points."""

    mean: Array
    covariance: Array

    @classmethod
    def of(cls, points: Array) -> "Spread":
        mean = points.mean(axis=0, dtype=np.float64).astype(points.dtype)
        centred = (points[rows] - mean for rows in blocks(len(points), 1024))
        scatter: Any = sum((block.T @ block).astype(np.float64) for block in centred)
        return cls(mean, scatter / len(points))

    @property
    def variance(self) -> float:
        return float(np.trace(self.covariance)) + 1e-12

    def solve(self, right_side: Array, ridge: float) -> Array:
        """By the covariance, with `ridge` times its mean eigenvalue added."""
        n_dimensions = len(self.mean)
        damped = self.covariance + ridge * self.variance / n_dimensions * np.eye(n_dimensions)
        return np.linalg.solve(damped, right_side).astype(self.mean.dtype)


@saved("PoolIndex")
@dataclass(frozen=True, eq=False)
class PoolIndex:
    """Distinct unit vectors, as the nodes of a symmetric graph. What follows from them is worked out once."""

    points: Array
    cells: Cells | None
    graph: Any
    groups: Array  # a coarse picture of the graph, which preconditions its solves
    isolation: Array
    n_voters: int  # a new sample is judged by this many nodes,
    falloff: float  # whose weights fall with distance at this rate

    @cached_property
    def search(self) -> NeighborSearch:
        return NeighborSearch(self.points, self.cells)

    @cached_property
    def diffusion(self) -> "Diffusion":
        from selftaught.graphs.poisson import Diffusion  # a saved model predicts without Numba

        return Diffusion(self.graph, self.groups)

    @cached_property
    def votes(self) -> Any:
        """The graph, with each node's weights summing to 1."""
        votes = self.graph.copy()
        votes.data /= np.repeat(np.maximum(votes.sum(axis=1), 1e-12), np.diff(votes.indptr))
        return votes

    def onward(self) -> Array:
        """What each node adds to the smoothed point of one that it votes for."""
        return self.points + self.votes @ self.points

    @cached_property
    def smoothed(self) -> Array:
        smoothed = self.votes @ self.onward()
        smoothed += self.points
        smoothed /= 3
        return smoothed

    @cached_property
    def spread(self) -> Spread:
        return Spread.of(self.points)

    @cached_property
    def smoothed_spread(self) -> Spread:
        return Spread.of(self.smoothed)

    @cached_property
    def precision(self) -> Array:
        """The inverse of the points' covariance, damped."""
        return self.spread.solve(np.eye(self.points.shape[1]), PRECISION_RIDGE)

    def own(self, nodes: Array | slice) -> Placement:
        """Nodes, each judged by its neighbours in the graph."""
        return Placement(self.points[nodes], self.smoothed[nodes], self.votes[nodes], self.isolation[nodes])

    def attach(self, points: Array, n_jobs: int | None) -> Placement:
        """New points, each judged by its nearest nodes."""
        return self.placement(self.attachment(points, n_jobs))

    def attachment(self, points: Array, n_jobs: int | None) -> Attachment:
        voters, squared = self.search.find(points, self.n_voters, n_jobs)
        weights = gaussian_weights(squared - squared[:, :1], self.falloff)
        return Attachment(points, voters, weights / weights.sum(axis=1, keepdims=True), np.sqrt(squared).mean(axis=1))

    def placement(self, attached: Attachment, onward: Array | None = None) -> Placement:
        """For many samples, it is quicker with `onward` at hand."""
        votes = neighbor_matrix(attached.weights, attached.voters, len(self.points))
        around = (votes + votes @ self.votes) @ self.points if onward is None else votes @ onward
        return Placement(attached.points, (attached.points + around) / 3, votes, attached.isolation)

    def __getstate__(self) -> dict[str, Any]:
        return saved_fields(self)  # what follows from them need not travel


def build_index(
    points: Array,
    kind: str,
    *,
    n_neighbors: int | None = None,
    alpha: float = SPARSE_ALPHA,
    seed: int,
    n_jobs: int | None,
) -> tuple[PoolIndex, Array]:
    """An index with that kind of graph, and each point's node in it."""
    points, places = _merge_copies(points)
    cells = find_cells(points, seed)
    count = n_neighbors or NEIGHBORS[kind]
    neighbors, squared = NeighborSearch(points, cells).find(points, max(VOTERS, count) + 1, n_jobs)
    if len(points) > 1:  # each point's first neighbour is itself
        neighbors, squared = neighbors[:, 1:], squared[:, 1:]

    # Nodes are numbered so that neighbours lie near each other in memory.
    order = reverse_cuthill_mckee(symmetric_graph(np.ones(neighbors.shape), neighbors), symmetric_mode=True)
    numbers = np.argsort(order).astype(neighbors.dtype)
    points, neighbors, squared = points[order], numbers[neighbors[order]], squared[order]
    isolation = np.sqrt(squared[:, :VOTERS]).mean(axis=1)

    weights = _edge_weights(points, points, Neighbors(neighbors[:, :count], squared[:, :count]), kind, alpha, n_jobs)
    graph = symmetric_graph(weights, neighbors[:, :count])
    return PoolIndex(points, cells, graph, find_groups(graph), isolation, VOTERS, FALLOFF), numbers[places]


def extend_index(index: PoolIndex, points: Array, kind: str, n_jobs: int | None) -> tuple[PoolIndex, Array]:
    """With more nodes after its own, each joined to its neighbours among old and new; and each point's node."""
    n_old, count = len(index.points), NEIGHBORS[kind]
    keys = _copy_keys(np.concatenate([index.points, points]))
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    nodes, added = firsts[places[n_old:]], np.sort(firsts[firsts >= n_old])
    if not len(added):
        return index, nodes
    nodes[nodes >= n_old] = n_old + np.searchsorted(added, nodes[nodes >= n_old])
    points = points[added - n_old]
    joined = np.concatenate([index.points, points])
    search = NeighborSearch(joined, index.cells)
    neighbors, squared = (part[:, 1:] for part in search.find(points, count + 1, n_jobs))
    weights = _edge_weights(points, joined, Neighbors(neighbors, squared), kind, SPARSE_ALPHA, n_jobs)
    graph = symmetric_graph(*(np.pad(part, [(n_old, 0), (0, 0)]) for part in (weights, neighbors)))
    graph += sparse.block_diag([index.graph, sparse.csr_array((len(added),) * 2, dtype=graph.dtype)], "csr")
    isolation = np.concatenate([index.isolation, np.sqrt(squared[:, :VOTERS]).mean(axis=1)])
    groups = extend_groups(index.groups, graph)
    grown = replace(index, points=joined, graph=graph, groups=groups, isolation=isolation)
    vars(grown)["search"] = search  # it is the dearest part, and is wanted next
    return grown, nodes


def _edge_weights(queries: Array, points: Array, near: Neighbors, kind: str, alpha: float, n_jobs: int | None) -> Array:
    if kind == "knn":
        return gaussian_weights(near.squared_distances, FALLOFF)
    return sparse_weights(queries, points, near.rows, alpha, n_jobs)


def _copy_keys(points: Array) -> Array:
    probe = np.random.default_rng(0).standard_normal((points.shape[1], 4))
    return np.rint(points @ probe.astype(points.dtype) * 5000).astype(np.int16).view(np.int64).ravel()


def _merge_copies(points: Array) -> tuple[Array, Array]:
    """The distinct points, and each row's place among them. Copies would only be each other's neighbours."""
    _, first, place = np.unique(_copy_keys(points), return_index=True, return_inverse=True)
    order = np.argsort(first)
    distinct = points if len(first) == len(points) else points[first[order]]
    return distinct, np.argsort(order)[place]
