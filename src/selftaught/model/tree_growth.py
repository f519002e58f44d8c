"""The kernel that grows a forest. It stands apart, so that a saved forest predicts without Numba."""

import numpy as np

from selftaught.base.rows import Array
from selftaught.sparse.kernels.jit import kernel

SHRINKAGE = 1.0  # a node's shares of the classes are drawn toward its parent's, as if by this many rows


@kernel
def grow_trees(values: Array, classes: Array, is_seen: Array, columns: Array, thresholds: Array, shares: Array) -> None:
    """Each split is the best by Gini's impurity of some drawn at random, each midway between two rows."""
    np.random.seed(0)  # noqa: NPY002 - Numba's own generator, which belongs to this thread
    n_columns, n_splits, n_classes = len(values), columns.shape[1], shares.shape[2]
    counts, above = np.zeros(n_classes), np.zeros(n_classes)
    starts, stops = np.zeros(2 * n_splits + 1, np.int64), np.zeros(2 * n_splits + 1, np.int64)
    for tree in range(len(columns)):
        rows = np.nonzero(is_seen[tree])[0]
        stops[0] = len(rows)
        for node in range(2 * n_splits + 1):
            start, stop = starts[node], stops[node]
            size, largest = stop - start, 0.0
            counts[:] = 0
            for place in range(start, stop):
                counts[classes[rows[place]]] += 1
            for number in range(n_classes):
                inherited = SHRINKAGE * shares[tree, max(node - 1, 0) // 2, number]
                shares[tree, node, number] = (counts[number] + inherited) / (size + SHRINKAGE)
                largest = max(largest, counts[number])
            if node >= n_splits:
                continue

            best = 0.0
            for _ in range(max(n_columns, 8) if largest < size else 0):
                column = int(np.random.random() * n_columns)  # noqa: NPY002
                threshold = np.float32(0)
                for _ in range(2):
                    threshold += values[column, rows[start + int(np.random.random() * size)]] / 2  # noqa: NPY002
                threshold += np.float32(1e-4)  # so that rounding does not part equal values
                above[:], n_above = 0, 0
                for place in range(start, stop):
                    is_above = values[column, rows[place]] > threshold
                    above[classes[rows[place]]] += is_above
                    n_above += is_above
                if 0 < n_above < size:
                    purity = 0.0
                    for number in range(n_classes):
                        purity += above[number] ** 2 / n_above + (counts[number] - above[number]) ** 2 / (
                            size - n_above
                        )
                    if purity > best + 1e-9:
                        best, columns[tree, node], thresholds[tree, node] = purity, column, threshold

            middle = start
            for place in range(start, stop):
                if values[columns[tree, node], rows[place]] <= thresholds[tree, node]:
                    rows[place], rows[middle] = rows[middle], rows[place]
                    middle += 1
            starts[2 * node + 1], stops[2 * node + 1] = start, middle
            starts[2 * node + 2], stops[2 * node + 2] = middle, stop
