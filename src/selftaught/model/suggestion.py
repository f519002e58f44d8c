"""Choosing what to label."""

import numpy as np

from selftaught.base.rows import Array, draw_rows, find_rows
from selftaught.base.threads import blocks
from selftaught.data.samples import Samples
from selftaught.model.index import Placement
from selftaught.model.pool import Pool, build_pool
from selftaught.model.selection import SelectionSettings, choose
from selftaught.model.similarity import SimilarityIndex, join_spaces

MIN_TO_SMOOTH = 200  # in a smaller pool, smoothing would blur the clusters
MAX_CANDIDATES = 2000


def embed_without_labels(samples: Samples, settings: SelectionSettings) -> Array:
    """The samples in the spaces where they cluster best."""
    rows = np.arange(len(samples))
    choice = choose(samples, np.full(len(samples), -1), settings, np.random.default_rng(settings.seed))
    pool = build_pool(samples, rows, choice, settings.seed, settings.n_jobs)
    return _embed(pool, pool.own(rows), choice.shares)


def worth_labelling(index: SimilarityIndex, needs: Array, is_labeled: Array, n: int, rng: np.random.Generator) -> Array:
    """Up to `n` of the index's rows that have no label. Both arrays have an entry for each sample."""
    pool, rows = index.pool, index.pool.placed_rows
    is_known = is_labeled[rows]
    eligible = np.flatnonzero(~is_known), np.flatnonzero(is_known)
    open_places, known_places = (places[draw_rows(len(places), MAX_CANDIDATES, rng)] for places in eligible)
    if not len(open_places):
        return open_places
    placed = pool.locate(index.samples, rows[np.concatenate([open_places, known_places])], n_jobs=1)[0]
    candidates, labels = np.split(_embed(pool, placed, index.shares), [len(open_places)])
    rows = rows[open_places]
    return rows[most_covering(candidates, labels, needs[rows], min(n, len(rows)))]


def place_in_pool(pool: Pool, samples: Samples, n_jobs: int | None) -> list[Placement]:
    """The pool's own samples are already in its index."""
    places = find_rows(samples.digests, pool.digests[pool.rows])
    return pool.own(places) if (places >= 0).all() else pool.place(samples, n_jobs)


def label_needs(confidence: Array, novelty: Array, threshold: float) -> Array:
    """The model's doubt; or, however sure the model is, full doubt for a sample that is unlike every label."""
    strangeness = np.minimum(novelty / max(threshold, 1e-6), 1) ** 2
    return np.maximum(1 - confidence, strangeness) + 1e-6


def most_covering(embeddings: Array, labels: Array, needs: Array, n: int) -> Array:
    """The `n` rows that, one by one, most lower the sum of `need * (1 - cosine to the nearest label)`.

    A row's gain only ever falls, so an old one is a bound, and few need renewing.
    """
    gaps = 1 - (embeddings @ labels.T).max(axis=1, initial=-1)
    cosines = (embeddings[rows] @ embeddings.T for rows in blocks(len(embeddings), 256))
    gains = np.concatenate([np.maximum(gaps - 1 + block, 0) @ needs for block in cosines])
    chosen: list[int] = []
    while len(chosen) < n:
        best = int(gains.argmax())
        narrowed = np.minimum(gaps, 1 - embeddings @ embeddings[best])
        gains[best] = needs @ (gaps - narrowed)
        if best == gains.argmax():
            chosen.append(best)
            gaps, gains[best] = narrowed, -np.inf
    return np.array(chosen, int)


def _embed(pool: Pool, placed: list[Placement], shares: Array) -> Array:
    """Some of the pool's samples, drawn toward their neighbours."""
    is_large = len(pool.rows) >= MIN_TO_SMOOTH
    return join_spaces([here.smoothed if is_large else here.points for here in placed], shares)
