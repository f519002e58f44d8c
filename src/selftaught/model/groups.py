"""Groups in a pool: near-copies, and clusters that no label accounts for."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from selftaught.base.rows import Array, draw_rows, unit_rows
from selftaught.graphs.neighbors import nearest_rows
from selftaught.model.index import PoolIndex

# A near-copy is this much nearer to its twin than either is to its neighbour of this rank.
NEARNESS, USUAL_RANK = 0.5, 20
CELL_SIZE, MAX_CELLS, MAX_CLUSTERED = 7, 800, 12_000
MIN_MEMBERS, MIN_SCORE = 8, 1.0


def near_copies(index: PoolIndex) -> Iterator[tuple[int, list[int]]]:
    """Each node that has some, with those nodes, nearest first. The nodes with the most come first."""
    if len(index.points) <= 2 * USUAL_RANK:  # too few to tell what is usual
        return
    neighbors, squared = index.search.find(index.points, USUAL_RANK + 1, 1)
    usual = np.minimum(squared[:, -1:], squared[neighbors, -1])
    is_near = (squared < NEARNESS**2 * usual) & (neighbors != np.arange(len(neighbors))[:, None])
    counts = is_near.sum(axis=1)
    for node in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
        yield node, neighbors[node, is_near[node]].tolist()


class ClusterTree(NamedTuple):
    """Small cells by k-means, merged by average linkage. The cells are the first clusters, and the merges the rest."""

    points: Array
    cells: Array  # of each node
    children: Array  # (n_cells - 1, 2)
    sums: Array  # of each cluster's points
    sizes: Array

    @classmethod
    def of(cls, index: PoolIndex) -> Self:
        from scipy.cluster.hierarchy import linkage
        from sklearn.cluster import KMeans

        points, smoothed, n_cells = index.points, unit_rows(index.smoothed), len(index.points) // CELL_SIZE
        cells, children = np.zeros(len(points), int), np.empty((0, 2), int)
        some = np.unique(smoothed[draw_rows(len(points), MAX_CLUSTERED, np.random.default_rng(0))], axis=0)
        if (n_cells := min(n_cells, MAX_CELLS, len(some) // 2)) >= 2:
            means = KMeans(n_cells, init="random", n_init=1, max_iter=15, random_state=0).fit(some).cluster_centers_
            cells = nearest_rows(smoothed, means)
            children = linkage(unit_rows(means), "average")[:, :2].astype(int)
        sums = np.zeros((len(children) + 1, points.shape[1]), points.dtype)
        np.add.at(sums, cells, points)
        sizes = np.bincount(cells, minlength=len(sums))
        return cls(points, cells, children, _merged(sums, children), _merged(sizes, children))

    def without_labels(self, labeled: Array, n: int) -> list[Array]:
        """The nodes of up to `n` clusters that hold none of the `labeled` nodes, the most typical first.

        A cluster's gap is how much nearer its members are to its centre than any label is. Chance alone leaves gaps
        that shrink with the root of a cluster's size, so its score is the product of the two.
        """
        n_cells = len(self.children) + 1
        n_labels = _merged(np.bincount(self.cells[labeled], minlength=n_cells), self.children)
        open_ones = np.flatnonzero((n_labels == 0) & (self.sizes >= MIN_MEMBERS))
        if not len(labeled) or not len(open_ones):
            return []
        centres, sizes = unit_rows(self.sums[open_ones]), self.sizes[open_ones]
        gaps = np.linalg.norm(self.sums[open_ones], axis=1) / sizes - (centres @ self.points[labeled].T).max(axis=1)
        scores, groups, taken = gaps * np.sqrt(sizes), list[Array](), set[int]()
        for place in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= MIN_SCORE)].tolist():
            if len(groups) < n and taken.isdisjoint(cells := self._cells(open_ones[place])):
                nodes = np.flatnonzero(np.isin(self.cells, cells))
                groups.append(nodes[np.argsort(-self.points[nodes] @ centres[place], kind="stable")])
                taken.update(cells)
        return groups

    def _cells(self, cluster: int) -> list[int]:
        clusters, n_cells = [cluster], len(self.children) + 1
        for one in clusters:
            clusters += self.children[one - n_cells].tolist() if one >= n_cells else []
        return [one for one in clusters if one < n_cells]


def _merged(by_cell: Array, children: Array) -> Array:
    """A sum for every cluster."""
    totals = list(by_cell)
    for left, right in children.tolist():
        totals.append(totals[left] + totals[right])
    return np.array(totals)
