"""Choosing what to label."""

import numpy as np

from selftaught.base.rows import Array, find_rows
from selftaught.base.threads import blocks
from selftaught.engine.choice import Wishes, choose
from selftaught.engine.index import Placement
from selftaught.engine.likeness import locate
from selftaught.engine.pool import Pool, build_pool
from selftaught.io.samples import Samples

MIN_TO_SMOOTH = 200  # in a smaller pool, smoothing would blur the clusters


def places_without_labels(samples: Samples, wishes: Wishes) -> Array:
    """The samples in the spaces where they cluster best, drawn toward their neighbours."""
    rows = np.arange(len(samples))
    choice = choose(samples, np.full(len(samples), -1), wishes, np.random.default_rng(wishes.seed))
    placed = build_pool(samples, rows, choice, wishes.seed, wishes.n_jobs).own(rows)
    is_large = len(samples) >= MIN_TO_SMOOTH
    return locate([here.smoothed if is_large else here.points for here in placed], choice.shares)


def place_in_pool(pool: Pool, samples: Samples, n_jobs: int | None) -> list[Placement]:
    """The pool's own samples are already in its index."""
    places = find_rows(samples.digests, pool.digests[pool.rows])
    return pool.own(places) if (places >= 0).all() else pool.place(samples, n_jobs)


def label_needs(confidence: Array, novelty: Array, threshold: float) -> Array:
    """The model's doubt; or, however sure the model is, full doubt for a sample that is unlike every label."""
    strangeness = np.minimum(novelty / max(threshold, 1e-6), 1) ** 2
    return np.maximum(1 - confidence, strangeness) + 1e-6


def most_covering(places: Array, label_places: Array, needs: Array, n: int) -> Array:
    """The `n` rows that, one by one, most lower the sum of `need * (1 - cosine to the nearest label)`.

    A row's gain only ever falls, so an old one is a bound, and few need renewing.
    """
    gaps = 1 - (places @ label_places.T).max(axis=1, initial=-1)
    gains = np.concatenate([_gains(places, places[rows], gaps, needs) for rows in blocks(len(places), 256)])
    chosen: list[int] = []
    while len(chosen) < n:
        best = int(gains.argmax())
        narrowed = np.minimum(gaps, 1 - places @ places[best])
        gains[best] = needs @ (gaps - narrowed)
        if best == gains.argmax():
            chosen.append(best)
            gaps, gains[best] = narrowed, -np.inf
    return np.array(chosen)


def _gains(places: Array, candidates: Array, gaps: Array, needs: Array) -> Array:
    return np.maximum(gaps - 1 + candidates @ places.T, 0) @ needs
