"""Nearest neighbours among unit vectors."""

import math
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from selftaught.base.progress import exhaust, track
from selftaught.base.rows import Array
from selftaught.base.threads import blocks, thread_map

MOST_EXACT = 10_000  # exact search is quadratic, so above this many points it is approximate
CELL_SIZE, CELLS_SEARCHED = 128, 16
_indexes: dict[int, Any] = {}
_building = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_building.acquire, after_in_parent=_building.release, after_in_child=_building.release)


def find_cells(points: Array, seed: int) -> Array | None:
    """Centres that split a large set for approximate search, or None for a small set."""
    if len(points) <= MOST_EXACT:
        return None
    n_cells = min(len(points) // CELL_SIZE, 4 * math.isqrt(len(points)))
    with _serial_faiss() as faiss:
        means = faiss.Kmeans(points.shape[1], n_cells, niter=6, spherical=True, max_points_per_centroid=50, seed=seed)
        means.train(np.ascontiguousarray(points, np.float32))
    return means.centroids


def find_neighbors(
    points: Array, cells: Array | None, queries: Array, n_neighbors: int, n_jobs: int | None
) -> tuple[Array, Array]:
    """Each query's neighbours, nearest first, and their squared distances. Exact if there are no `cells`."""
    n_neighbors, order = min(n_neighbors, len(points)), np.arange(len(queries))
    if cells is not None:  # queries of one cell read the same points, so together they stay in cache
        index = _inverted_file(points, cells)
        with _serial_faiss():
            order = np.argsort(index.quantizer.assign(np.ascontiguousarray(queries, np.float32), 1).ravel())
    neighbors = np.empty((len(queries), n_neighbors), np.int32)
    distances = np.empty(neighbors.shape, queries.dtype)

    def candidates(block: Array) -> Array:
        if cells is None:
            return np.argpartition(block @ points.T, -n_neighbors, axis=1)[:, -n_neighbors:]
        with _serial_faiss():
            found = index.search(block.astype(np.float32), n_neighbors)[1]
        return np.where(found < 0, np.maximum(found[:, :1], 0), found)  # the cells searched held too few

    def search(part: slice) -> None:
        rows = order[part]
        found = candidates(queries[rows])
        offsets = points[found] - queries[rows, None]  # a product would round by batch size
        squared = np.einsum("ijk,ijk->ij", offsets, offsets)
        ranks = np.lexsort((found, squared), axis=1)
        neighbors[rows], distances[rows] = (np.take_along_axis(a, ranks, axis=1) for a in (found, squared))

    parts = blocks(len(queries), 256)
    exhaust(track(thread_map(search, parts, n_jobs), "Finding neighbours", len(parts)))
    return neighbors, distances


def _inverted_file(points: Array, cells: Array) -> Any:
    """Faiss's index, kept for as long as its points live, so that predicting one sample does not rebuild it."""
    with _building, _serial_faiss() as faiss:
        if id(points) not in _indexes:
            coarse = faiss.IndexFlatIP(points.shape[1])
            coarse.add(cells)
            index = faiss.IndexIVFFlat(coarse, points.shape[1], len(cells), faiss.METRIC_INNER_PRODUCT)
            index.nprobe = CELLS_SEARCHED
            index.add(np.ascontiguousarray(points, np.float32))
            _indexes[id(points)] = index
            weakref.finalize(points, _indexes.pop, id(points))
        return _indexes[id(points)]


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
