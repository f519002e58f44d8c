"""Choosing what to label."""

from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from selftaught.base.labels import split_labels
from selftaught.base.rows import Array, Samples, draw_rows, map_rows, read_rows, reshape_rows, take_rows
from selftaught.base.validation import check_count, check_rows, draw_seed
from selftaught.classifiers.choice import choose
from selftaught.classifiers.pool import build_pools
from selftaught.features.embedding import suitable_features

SAMPLE_ROWS = 4000


def suggest(
    X: Any,
    n: int,
    *,
    model: Any = None,
    y: Any = None,
    image_shape: tuple[int, ...] | None = None,
    unlabeled_marker: Any = -1,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Array:
    """The `n` rows of `X` most worth labelling.

    With no model, they are the most typical members of `n` clusters, which tend to cover the
    classes. With a model, they are a varied choice among the rows that it is least sure of,
    outliers aside. Their labels say nothing of accuracy: for that, label a random sample.

    Args:
        X: Vectors `(n_samples, d)` or images `(n_samples, h, w[, c])`.
        n: How many rows to suggest.
        model: A fitted classifier of this library.
        y: The labels so far; rows that have one are never suggested.
        image_shape: The shape of one image, if `X` holds flat rows.
        unlabeled_marker: The marker of unlabeled rows in `y`, beside None, NaN and blank text.
        random_state: The seed.
        n_jobs: Threads; None uses every usable core.

    Returns:
        Distinct row numbers, `(n,)`.

    Examples:
        >>> from sklearn.datasets import load_digits
        >>> X, y = load_digits(return_X_y=True)
        >>> len(set(y[suggest(X, 25, random_state=0)]))
        10
    """
    check_count("n", n)
    X, seed = check_rows(X), draw_seed(random_state)
    X = X if image_shape is None else reshape_rows(X, image_shape)
    labeled = np.zeros(len(X), bool) if y is None else split_labels(y, unlabeled_marker)[0]
    if len(labeled) != len(X):
        raise ValueError(f"X has {len(X)} rows but y has {len(labeled)} labels.")
    rows = np.flatnonzero(~labeled)
    if n > len(rows):
        raise ValueError(f"Cannot suggest {n} samples: only {len(rows)} have no label.")
    rng = np.random.default_rng(seed)
    if model is None:
        rows = rows[draw_rows(len(rows), max(SAMPLE_ROWS, 3 * n), rng)]
        points = _unsupervised_points(take_rows(X, rows), rng, seed, n_jobs) if len(rows) > n else np.eye(n, 1)
    else:
        rows = rows[draw_rows(len(rows), max(20_000, 5 * n), rng)]
        details = model._predict_details(take_rows(X, rows))
        doubtful = np.sort(np.lexsort((details.confidence, ~details.unsure, details.outlier))[: 3 * n])
        rows, points = rows[doubtful], np.sqrt(details.probabilities[doubtful])
        if hasattr(model, "embedding_"):
            points = np.column_stack([points, map_rows(model._embed, read_rows(X, rows), n_jobs)])
    return rows[_representatives(points, n, seed)]


def _unsupervised_points(X: Samples, rng: np.random.Generator, seed: int, n_jobs: int | None) -> Array:
    """Points in the features that cluster best, drawn toward their neighbours on the graph."""
    targets = np.full(len(X), -1)  # random rows stand in for labels, each its own class
    seeds = draw_rows(len(X), int(np.clip(len(X) // 20, 2, 16)), rng)
    targets[seeds] = np.arange(len(seeds))
    embedding, _ = choose(X, targets, suitable_features(X), ["knn"], seed, n_jobs)
    (pool,), nodes = build_pools(np.asarray(embedding.transform(X)), ["knn"], seed=seed, n_jobs=n_jobs)
    return pool.diffusion().average(pool.points, 3 if len(pool.points) > 200 else 0)[nodes]


def _representatives(points: Array, n: int, seed: int) -> Array:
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
