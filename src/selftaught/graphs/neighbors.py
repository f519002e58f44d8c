"""Nearest neighbours among unit vectors."""

import math
from typing import NamedTuple

import numpy as np

from selftaught.base.progress import exhaust, track
from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.base.threads import blocks, thread_map
from selftaught.graphs.inverted_file import InvertedFile, learn_centres, nearest_cells

MAX_EXACT = 10_000  # exact search is quadratic, so above this many points it is approximate
CELL_SIZE, CELLS_SEARCHED = 128, 16


@saved("Cells")
class Cells(NamedTuple):
    """Split a large set of points, so that a query need only look in the nearest few."""

    centres: Array
    n_searched: int


class Neighbors(NamedTuple):
    """For each query, nearest first."""

    rows: Array
    squared_distances: Array


def find_cells(points: Array, seed: int) -> Cells | None:
    """None for a set that is small enough for exact search."""
    if len(points) <= MAX_EXACT:
        return None
    n_cells = min(len(points) // CELL_SIZE, 4 * math.isqrt(len(points)))
    return Cells(learn_centres(points, n_cells, seed), CELLS_SEARCHED)


class NeighborSearch:
    """Exact if there are no `cells`."""

    def __init__(self, points: Array, cells: Cells | None) -> None:
        self.points = points
        self.inverted_file = None if cells is None else InvertedFile(points, *cells)

    def find(self, queries: Array, n_neighbors: int, n_jobs: int | None) -> Neighbors:
        shape = len(queries), min(n_neighbors, len(self.points))
        neighbors = Neighbors(np.empty(shape, np.int32), np.empty(shape, queries.dtype))
        order = self._by_cell(queries, n_jobs)

        def search(part: slice) -> None:
            rows = order[part]
            candidates = self._candidates(queries[rows], shape[1])
            offsets = self.points[candidates] - queries[rows, None]  # a product would round by batch size
            squared = np.einsum("ijk,ijk->ij", offsets, offsets)
            ranks = np.lexsort((candidates, squared), axis=1)
            neighbors.rows[rows] = np.take_along_axis(candidates, ranks, axis=1)
            neighbors.squared_distances[rows] = np.take_along_axis(squared, ranks, axis=1)

        parts = blocks(len(queries), 256)
        exhaust(track(thread_map(search, parts, n_jobs), "Finding neighbours", len(parts)))
        return neighbors

    def _by_cell(self, queries: Array, n_jobs: int | None) -> Array:
        """An order for the queries. Those of one cell read the same points, so together they stay in cache."""
        if self.inverted_file is None:
            return np.arange(len(queries))
        return np.argsort(nearest_cells(queries, self.inverted_file.centres, n_jobs))

    def _candidates(self, queries: Array, n_neighbors: int) -> Array:
        if self.inverted_file is None:
            return np.argpartition(queries @ self.points.T, -n_neighbors, axis=1)[:, -n_neighbors:]
        return self.inverted_file.search(queries, n_neighbors)


def nearest_rows(points: Array, references: Array) -> Array:
    """Each point's nearest reference, by exact search. The vectors may have any length."""
    halves = 0.5 * np.einsum("ij,ij->i", references, references)
    parts = blocks(len(points), 1 + 2**23 // len(references))
    return np.concatenate([(points[rows] @ references.T - halves).argmax(axis=1) for rows in parts])
