"""Finding one's way about a pool: what is like a sample, what explains it, and what to label next."""

from typing import NamedTuple, Self

import numpy as np

from selftaught.base.rows import Array, draw_rows
from selftaught.coding.encode import sparse_encode
from selftaught.engine.likeness import locate
from selftaught.engine.pool import Pool
from selftaught.engine.suggestion import MIN_TO_SMOOTH, most_covering
from selftaught.io.samples import Samples

MIX_NEIGHBORS, MIX_PENALTY, MIX_L2 = 30, 0.05, 0.01  # the L2 term shares weight among near copies
MAX_CANDIDATES = 2000


class Atlas(NamedTuple):
    """Rows are those of the samples. Only those in the pool's graphs are ever found."""

    pool: Pool
    samples: Samples
    shares: Array  # of each space

    @classmethod
    def without_labels(cls, pool: Pool, samples: Samples) -> Self:
        return cls(pool, samples, pool.choice.shares / pool.choice.shares.sum())

    def most_alike(self, row: int, n: int) -> Array:
        """The `n` other rows with the highest cosines to this one, best first."""
        cosines = np.zeros(len(self.pool.rows))
        for share, space, own in zip(self.shares, self.pool.spaces, self._points([row])):
            cosines += share * (space.index.points @ own[0])[space.nodes]
        others = np.flatnonzero(self.pool.rows != row)
        n = min(n, len(others))
        best = others[np.argpartition(-cosines[others], n - 1)[:n]]
        return self.pool.rows[best[np.argsort(-cosines[best], kind="stable")]]

    def mix(self, row: int) -> tuple[Array, Array]:
        """The rows whose sparse, non-negative mix comes nearest to this one, and their shares of it, largest first."""
        neighbors = self.most_alike(row, MIX_NEIGHBORS)
        if not len(neighbors):
            return neighbors, np.empty(0)
        places = locate(self._points([row, *neighbors]), self.shares)
        code = sparse_encode(places[:1], places[1:], alpha=MIX_PENALTY, l2=MIX_L2, positive=True, n_jobs=1)[0]
        used = np.argsort(-code, kind="stable")[: np.count_nonzero(code)]
        return neighbors[used], code[used] / code.sum()

    def worth_labelling(self, needs: Array, is_labeled: Array, n: int, rng: np.random.Generator) -> Array:
        """Up to `n` rows without a label, as `suggest` chooses them. Both arrays have an entry for each sample."""
        is_known = is_labeled[self.pool.rows]
        open_places, known_places = _some_of(~is_known, rng), _some_of(is_known, rng)
        if not len(open_places):
            return open_places
        placed = self.pool.own(np.concatenate([open_places, known_places]))
        is_large = len(self.pool.rows) >= MIN_TO_SMOOTH
        places = locate([here.smoothed if is_large else here.points for here in placed], self.shares)
        candidates, labels = np.split(places, [len(open_places)])
        rows = self.pool.rows[open_places]
        return rows[most_covering(candidates, labels, needs[rows], min(n, len(rows)))]

    def _points(self, rows: list[int]) -> list[Array]:
        distinct, places = np.unique(rows, return_inverse=True)
        nodes = self.pool.nodes_of(self.samples, distinct, n_jobs=1)
        return [space.index.points[own[places]] for space, own in zip(self.pool.spaces, nodes)]


def _some_of(is_eligible: Array, rng: np.random.Generator) -> Array:
    places = np.flatnonzero(is_eligible)
    return places[draw_rows(len(places), MAX_CANDIDATES, rng)]
