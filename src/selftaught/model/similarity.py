"""How alike samples are, over all of a pool's spaces: to each other, and to the labels."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from selftaught.base.rows import Array, unit_rows
from selftaught.base.threads import blocks
from selftaught.data.samples import Samples
from selftaught.model.pool import Pool

MIX_NEIGHBORS, MIX_PENALTY, MIX_L2 = 30, 0.05, 0.01  # the L2 term shares weight among near copies
FALSE_ALARM_RATE, MAX_LABELS_TRIED = 0.05, 1000


class SimilarityIndex(NamedTuple):
    """Rows are those of the samples. Only those that the pool has placed are ever returned."""

    pool: Pool
    samples: Samples
    shares: Array  # of each space

    @classmethod
    def without_labels(cls, pool: Pool, samples: Samples) -> Self:
        return cls(pool, samples, pool.choice.shares / pool.choice.shares.sum())

    def most_alike(self, row: int, n: int) -> Array:
        """The `n` other rows with the highest cosines to this one, best first."""
        rows, cosines, points = self.pool.placed_rows, np.zeros(len(self.pool.rows)), self._points([row])
        for share, space, own in zip(self.shares, self.pool.spaces, points):
            cosines += share * (space.index.points @ own[0])[space.nodes]
        if (outside := self.pool.outside) is not None:
            cosines = np.append(
                cosines, outside.linear([share * own.T for share, own in zip(self.shares, points)], None, None)
            )
        others = np.flatnonzero(rows != row)
        n = min(n, len(others))
        best = others[np.argpartition(-cosines[others], n - 1)[:n]]
        return rows[best[np.argsort(-cosines[best], kind="stable")]]

    def mix(self, row: int) -> tuple[Array, Array]:
        """The rows whose sparse, non-negative mix comes nearest to this one, and their shares of it, largest first."""
        from selftaught.sparse.coding.encode import sparse_encode

        neighbors = self.most_alike(row, MIX_NEIGHBORS)
        if not len(neighbors):
            return neighbors, np.empty(0)
        joined = join_spaces(self._points([row, *neighbors]), self.shares)
        code = sparse_encode(joined[:1], joined[1:], alpha=MIX_PENALTY, l2=MIX_L2, positive=True, n_jobs=1)[0]
        used = np.argsort(-code, kind="stable")[: np.count_nonzero(code)]
        return neighbors[used], code[used] / code.sum()

    def _points(self, rows: list[int]) -> list[Array]:
        return [here.points for here in self.pool.locate(self.samples, np.array(rows), n_jobs=1)[0]]


def join_spaces(points: Sequence[Array], shares: Array) -> Array:
    """Embeddings: unit vectors in which to measure similarity, from the samples' points in each space."""
    parts = [unit_rows(some) for some in points]
    if len(parts) == 1:
        return parts[0]
    return np.concatenate([share**0.5 * part for share, part in zip(shares.tolist(), parts)], axis=1)


def nearest_labels(points: Sequence[Array], shares: Array, label_embeddings: Array) -> tuple[Array, Array]:
    """Each sample's nearest label, and its novelty: one less the cosine between its embedding and that label's."""
    by_space = np.split(label_embeddings, np.cumsum([some.shape[1] for some in points])[:-1], axis=1)
    nearest, novelty = np.empty(len(points[0]), int), np.empty(len(points[0]))
    for rows in blocks(len(nearest), 1 + 2**23 // len(label_embeddings)):
        parts = [_cosines(some[rows], share, labels) for some, share, labels in zip(points, shares.tolist(), by_space)]
        cosines = reduce(np.add, parts)
        nearest[rows] = cosines.argmax(axis=1)
        novelty[rows] = 1 - cosines[np.arange(len(cosines)), nearest[rows]]
    return nearest, np.maximum(novelty, 0)


def novelty_threshold(label_embeddings: Array, classes: Array) -> float:
    """The novelty above which a sample is flagged.

    A label, measured against the other labels, scores as an unlabeled sample of its class would. So the threshold is a
    conformal quantile of those scores, which about `FALSE_ALARM_RATE` of the known classes' samples exceed, or
    `1 / (n + 1)` if the `n` labels are too few for that. A class's only label scores as a sample of an unknown class
    would; if those are the majority, their median serves.
    """
    tried = np.arange(0, len(classes), 1 + len(classes) // MAX_LABELS_TRIED)
    cosines = label_embeddings[tried] @ label_embeddings.T
    cosines[np.arange(len(tried)), tried] = -1
    scores = 1 - cosines.max(axis=1)
    has_classmate = np.bincount(classes)[classes[tried]] > 1
    if has_classmate.mean() < 0.5:
        return float(np.median(scores[~has_classmate]))
    ordered = np.sort(scores[has_classmate])
    rank = int(np.ceil((1 - FALSE_ALARM_RATE) * (len(ordered) + 1)))
    return float(ordered[min(rank, len(ordered)) - 1])


def _cosines(points: Array, share: float, label_part: Array) -> Array:
    """One space's part of the cosines. Scaling them is quicker than scaling the points, as `join_spaces` does."""
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points))
    cosines = points @ label_part.T
    cosines *= (share**0.5 / np.where(lengths > 0, lengths, 1))[:, None]
    return cosines
