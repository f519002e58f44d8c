"""Approximate search among unit vectors: they are sorted into cells, and a query reads only the nearest few."""

import numpy as np
from scipy.sparse import csr_array

from selftaught.base.rows import Array
from selftaught.base.threads import blocks, thread_map
from selftaught.sparse.kernels.jit import kernel
from selftaught.sparse.kernels.lanes import aligned_zeros, load, padded, splat, total

N_ROUNDS, TRAINING_POINTS_A_CELL = 6, 50


def learn_centres(points: Array, n_cells: int, seed: int) -> Array:
    """By spherical k-means on a sample."""
    rows = np.random.default_rng(seed).permutation(len(points))[: TRAINING_POINTS_A_CELL * n_cells]
    sample = points[rows].astype(np.float32, copy=False)
    centres = sample[:n_cells].copy()
    for _ in range(N_ROUNDS):
        places = nearest_cells(sample, centres), np.arange(len(sample))
        sums = csr_array((np.ones(len(sample), np.float32), places), (n_cells, len(sample))) @ sample
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        np.divide(sums, lengths, out=centres, where=lengths > 0)  # an empty cell stays where it is
    return centres


def nearest_cells(points: Array, centres: Array, n_jobs: int | None = 1) -> Array:
    def assign(rows: slice) -> Array:
        return (points[rows].astype(np.float32, copy=False) @ centres.T).argmax(axis=1)

    return np.concatenate([np.empty(0, np.intp), *thread_map(assign, blocks(len(points), 1024), n_jobs)])


class InvertedFile:
    """A copy of the points, cell after cell."""

    def __init__(self, points: Array, centres: Array, n_searched: int) -> None:
        self.centres, self.n_searched = centres, min(n_searched, len(centres))
        cells = nearest_cells(points, centres)
        self.rows = np.argsort(cells, kind="stable")
        self.starts = np.searchsorted(cells[self.rows], np.arange(len(centres) + 1))
        self.table = aligned_zeros((len(points), padded(points.shape[1])), np.float32)
        self.table[np.argsort(self.rows), : points.shape[1]] = points

    def search(self, queries: Array, n_neighbors: int) -> Array:
        """Each query's best rows. The first is repeated if the cells that were searched hold too few."""
        wide = aligned_zeros((len(queries), self.table.shape[1]), np.float32)
        wide[:, : queries.shape[1]] = queries
        closeness = wide[:, : queries.shape[1]] @ self.centres.T
        cells = np.argpartition(closeness, -self.n_searched, axis=1)[:, -self.n_searched :].ravel()
        visits = np.argsort(cells)  # a cell is read for all its queries while it is in cache
        scores = np.full((len(queries), n_neighbors), -np.inf, np.float32)
        places = np.full(scores.shape, -1)
        _scan(self.table, self.starts, wide, visits // self.n_searched, cells[visits], scores, places)
        return self.rows[np.where(places < 0, np.maximum(places[:, :1], 0), places)]


@kernel
def _scan(table: Array, starts: Array, queries: Array, askers: Array, cells: Array, best: Array, places: Array) -> None:
    """For each visit of a query to a cell, merge the cell's points into that query's `best` products and `places`."""
    width, last = table.shape[1], best.shape[1] - 1
    for visit in range(len(cells)):
        query = askers[visit]
        for place in range(starts[cells[visit]], starts[cells[visit] + 1]):
            products = splat(np.float32(0))
            for offset in range(0, width, 16):
                products = products + load(queries, query * width + offset) * load(table, place * width + offset)
            score, rank = total(products), last
            if score > best[query, last]:
                while rank and score > best[query, rank - 1]:
                    best[query, rank], places[query, rank] = best[query, rank - 1], places[query, rank - 1]
                    rank -= 1
                best[query, rank], places[query, rank] = score, place
