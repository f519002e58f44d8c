"""Approximate search among unit vectors: they are sorted into cells, and a query reads only the nearest few."""

import numpy as np
from scipy.sparse import csr_array

from selftaught.base.rows import Array
from selftaught.base.threads import blocks, thread_map

N_ROUNDS, TRAINING_POINTS_A_CELL = 6, 50
MIN_FOR_KERNEL = 32  # queries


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
        self.table = np.zeros((len(points), -(-points.shape[1] // 16) * 16), np.float32)  # whole vectors
        self.table[np.argsort(self.rows), : points.shape[1]] = points

    def search(self, queries: Array, n_neighbors: int) -> Array:
        """Each query's best rows. The first is repeated if the cells that were searched hold too few."""
        wide = np.zeros((len(queries), self.table.shape[1]), np.float32)
        wide[:, : queries.shape[1]] = queries
        closeness = wide[:, : queries.shape[1]] @ self.centres.T
        cells = np.argpartition(closeness, -self.n_searched, axis=1)[:, -self.n_searched :]
        places = np.full((len(queries), n_neighbors), -1)
        if len(queries) < MIN_FOR_KERNEL:
            for query, own, found in zip(wide, cells, places):
                members = np.concatenate([np.arange(self.starts[cell], self.starts[cell + 1]) for cell in own])
                best = members[np.argsort(-self.table[members] @ query)[:n_neighbors]]
                found[: len(best)] = best
        else:
            from selftaught.graphs.cell_scan import scan_cells

            visits = np.argsort(cells, axis=None)  # a cell is read for all its queries while it is in cache
            scores = np.full(places.shape, -np.inf, np.float32)
            scan_cells(self.table, self.starts, wide, visits // self.n_searched, cells.flat[visits], scores, places)
        return self.rows[np.where(places < 0, np.maximum(places[:, :1], 0), places)]
