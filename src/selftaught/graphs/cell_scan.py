"""The inverted file's kernel. It is apart so that a saved model answers a few queries without loading Numba."""

import numpy as np

from selftaught.base.rows import Array
from selftaught.sparse.kernels.jit import kernel
from selftaught.sparse.kernels.lanes import load, splat, total


@kernel
def scan_cells(
    table: Array, starts: Array, queries: Array, askers: Array, cells: Array, best: Array, places: Array
) -> None:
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
