"""Nearest neighbours among unit vectors."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.progress import exhaust, track
from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.base.threads import blocks, thread_map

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
    with _serial_faiss() as faiss:
        means = faiss.Kmeans(points.shape[1], n_cells, niter=6, spherical=True, max_points_per_centroid=50, seed=seed)
        means.train(np.ascontiguousarray(points, np.float32))
    return Cells(means.centroids, CELLS_SEARCHED)


class NeighborSearch:
    """Exact if there are no `cells`."""

    def __init__(self, points: Array, cells: Cells | None) -> None:
        self.points = points
        self.inverted_file = None if cells is None else _inverted_file(points, cells)

    def find(self, queries: Array, n_neighbors: int, n_jobs: int | None) -> Neighbors:
        shape = len(queries), min(n_neighbors, len(self.points))
        neighbors = Neighbors(np.empty(shape, np.int32), np.empty(shape, queries.dtype))
        order = self._by_cell(queries)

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

    def _by_cell(self, queries: Array) -> Array:
        """An order for the queries. Those of one cell read the same points, so together they stay in cache."""
        if self.inverted_file is None:
            return np.arange(len(queries))
        with _serial_faiss():
            cells = self.inverted_file.quantizer.assign(np.ascontiguousarray(queries, np.float32), 1)
        return np.argsort(cells.ravel())

    def _candidates(self, queries: Array, n_neighbors: int) -> Array:
        if self.inverted_file is None:
            return np.argpartition(queries @ self.points.T, -n_neighbors, axis=1)[:, -n_neighbors:]
        with _serial_faiss():
            _, rows = self.inverted_file.search(queries.astype(np.float32), n_neighbors)
        return np.where(rows < 0, np.maximum(rows[:, :1], 0), rows)  # the cells searched held too few


def nearest_rows(points: Array, references: Array) -> Array:
    """Each point's nearest reference, by exact search. The vectors may have any length."""
    halves = 0.5 * np.einsum("ij,ij->i", references, references)
    parts = blocks(len(points), 1 + 2**23 // len(references))
    return np.concatenate([(points[rows] @ references.T - halves).argmax(axis=1) for rows in parts])


def _inverted_file(points: Array, cells: Cells) -> Any:
    with _serial_faiss() as faiss:
        coarse = faiss.IndexFlatIP(points.shape[1])
        coarse.add(cells.centres)
        index = faiss.IndexIVFFlat(coarse, points.shape[1], len(cells.centres), faiss.METRIC_INNER_PRODUCT)
        index.nprobe = cells.n_searched
        index.add(np.ascontiguousarray(points, np.float32))
    return index


@contextmanager
def _serial_faiss() -> Iterator[Any]:
    """Faiss without OpenMP threads, which would oversubscribe our pool and hang a forked child."""
    import faiss

    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield faiss
    finally:
        faiss.omp_set_num_threads(before)
