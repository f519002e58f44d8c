"""Choosing what to label."""

from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from selftaught.base.errors import InputError
from selftaught.base.labels import split_labels
from selftaught.base.rows import Array, Rows, dots, draw_rows, is_dask, map_rows, reshape_rows, take_rows
from selftaught.base.validation import check_count, check_rows, draw_seed
from selftaught.classifiers.choice import choose
from selftaught.classifiers.few_label import FewLabelClassifier
from selftaught.classifiers.pool import build_pools
from selftaught.classifiers.semi_supervised import nearest_rows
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
    classes. With a model, they are chosen one by one to lower the sum, over samples other than
    outliers, of `(1 - confidence) * (distance to the nearest label)^2`. So they go to doubtful regions
    and to those that no label is near. Their labels say nothing of accuracy: for that, label a random sample.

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
        raise InputError(f"X has {len(X)} rows but y has {len(labeled)} labels.")
    rows = np.flatnonzero(~labeled)
    if n > len(rows):
        raise InputError(f"Cannot suggest {n} samples: only {len(rows)} have no label.")
    rng = np.random.default_rng(seed)
    rows = rows[draw_rows(len(rows), max(SAMPLE_ROWS, 3 * n), rng)]
    if len(rows) == n:
        return rows
    if model is None:
        points = _best_features(take_rows(X, rows), rng, seed, n_jobs)
        return rows[_representatives(_smoothed(points, 3, seed, n_jobs), n, seed)]

    details = model._predict_details(take_rows(X, rows))
    both = np.union1d(rows, np.flatnonzero(labeled)[draw_rows(labeled.sum(), SAMPLE_ROWS, rng)])
    if isinstance(model, FewLabelClassifier):  # it also knows where its own labels lie
        taught = model.labeled_nodes_[draw_rows(len(model.labeled_nodes_), SAMPLE_ROWS, rng)]
        points = np.asarray(map_rows(model._embed, take_rows(X, both), n_jobs))
        points = np.concatenate([points, model.pool_.points[taught]])
    else:
        points = _best_features(take_rows(X, both), rng, seed, n_jobs)
    points, places = _smoothed(points, 2, seed, n_jobs), np.searchsorted(both, rows)
    doubt = (1 - details.confidence + 1e-6) * ~details.outlier
    return rows[_most_covering(points[places], np.delete(points, places, axis=0), doubt, n)]


def _best_features(X: Rows, rng: np.random.Generator, seed: int, n_jobs: int | None) -> Array:
    """The samples in the features that cluster best."""
    X = np.asarray(X) if is_dask(X) else X
    targets = np.full(len(X), -1)  # random rows stand in for labels, each its own class
    seeds = draw_rows(len(X), int(np.clip(len(X) // 20, 2, 16)), rng)
    targets[seeds] = np.arange(len(seeds))
    return np.asarray(choose(X, targets, suitable_features(X), ["knn"], seed, n_jobs)[0].transform(X))


def _smoothed(points: Array, n_steps: int, seed: int, n_jobs: int | None) -> Array:
    """Points drawn toward their neighbours, which tightens clusters. In a small pool it would blur them."""
    (pool,), nodes = build_pools(points, ["knn"], seed=seed, n_jobs=n_jobs)
    return pool.diffusion().average(pool.points, n_steps if len(pool.points) > 200 else 0)[nodes]


def _most_covering(points: Array, labeled: Array, weights: Array, n: int) -> Array:
    """Greedy facility location. A point's gain only ever falls, so an old one is a bound, and few need renewing."""
    lengths = dots(points, points)
    gaps = ((points - labeled[nearest_rows(points, labeled)]) ** 2).sum(axis=1) if len(labeled) else 4.0
    gains, chosen = np.full(len(points), np.inf), list[int]()
    while len(chosen) < n:
        best = int(gains.argmax())
        nearer = np.minimum(gaps, lengths + lengths[best] - 2 * (points @ points[best]))
        gains[best] = weights @ (gaps - nearer)
        if gains[best] >= gains.max():
            chosen.append(best)
            gaps, gains[best] = nearer, -np.inf
    return np.array(chosen)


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
