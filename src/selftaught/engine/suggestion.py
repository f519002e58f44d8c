"""Choosing what to label."""

import numpy as np
from sklearn.cluster import KMeans

from selftaught.base.rows import Array, dots, draw_rows, find_rows
from selftaught.engine.choice import Wishes, choose
from selftaught.engine.index import PoolIndex, build_indexes
from selftaught.engine.pool import Pool
from selftaught.graphs.neighbors import nearest_rows
from selftaught.io.samples import Samples

FEWEST_TO_SMOOTH = 200  # in a smaller pool, smoothing would blur the clusters
FARTHEST_SQUARED = 4.0  # between unit vectors


def best_points(samples: Samples, wishes: Wishes) -> Array:
    """The samples in the features that cluster best."""
    rng = np.random.default_rng(wishes.seed)
    targets = np.full(len(samples), -1)  # random rows stand in for labels, each its own class
    stand_ins = draw_rows(len(samples), int(np.clip(len(samples) // 20, 2, 16)), rng)
    targets[stand_ins] = np.arange(len(stand_ins))
    return choose(samples, targets, wishes, rng).embed(samples, wishes.n_jobs)[0]


def smoothed(points: Array, n_steps: int, seed: int, n_jobs: int | None) -> Array:
    """Points drawn toward their neighbours, which tightens clusters."""
    (index,), nodes = build_indexes(points, ["knn"], seed=seed, n_jobs=n_jobs)
    return _smoothed_nodes(index, n_steps)[nodes]


def smoothed_in_pool(pool: Pool, samples: Samples, taught: Array, seed: int, n_jobs: int | None) -> Array:
    """`smoothed` points of the samples, and then of the nodes `taught`. The pool's own samples need no new graph."""
    index = pool.leading.index
    places = find_rows(samples.digests, pool.digests[pool.rows])
    if (places >= 0).all():
        return _smoothed_nodes(index, 2)[np.concatenate([pool.leading.nodes[places], taught])]
    points = pool.choice.embed(samples, n_jobs)[0]
    return smoothed(np.concatenate([points, index.points[taught]]), 2, seed, n_jobs)


def most_covering(points: Array, labeled: Array, weights: Array, n: int) -> Array:
    """Greedy facility location. A point's gain only ever falls, so an old one is a bound, and few need renewing."""
    lengths = dots(points, points)
    gaps = np.full(len(points), FARTHEST_SQUARED)
    if len(labeled):
        offsets = points - labeled[nearest_rows(points, labeled)]
        gaps = dots(offsets, offsets)
    gains = np.full(len(points), np.inf)
    chosen: list[int] = []
    while len(chosen) < n:
        best = int(gains.argmax())
        nearer = np.minimum(gaps, lengths + lengths[best] - 2 * (points @ points[best]))
        gains[best] = weights @ (gaps - nearer)
        if gains[best] >= gains.max():
            chosen.append(best)
            gaps, gains[best] = nearer, -np.inf
    return np.array(chosen)


def representatives(points: Array, n: int, seed: int) -> Array:
    """The member nearest each k-means centre, largest cluster first."""
    _, distinct = np.unique(points, axis=0, return_index=True)
    if len(distinct) <= n:
        return np.concatenate([distinct, np.delete(np.arange(len(points)), distinct)])[:n]
    means = KMeans(n, n_init=3, random_state=seed).fit(points[distinct])
    sizes, distances = np.bincount(means.labels_, minlength=n), means.transform(points[distinct])
    chosen = []
    for cluster in np.argsort(-sizes, kind="stable"):
        chosen.append(distances[:, cluster].argmin())
        distances[chosen[-1]] = np.inf
    return distinct[chosen]


def _smoothed_nodes(index: PoolIndex, n_steps: int) -> Array:
    return index.diffusion.average(index.points, n_steps if len(index.points) > FEWEST_TO_SMOOTH else 0)
