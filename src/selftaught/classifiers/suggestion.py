"""`suggest`: choosing what to label."""

from typing import Any

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.labels import split_labels
from selftaught.base.rows import Array, draw_rows
from selftaught.base.threads import serial_blas
from selftaught.base.validation import check_count, draw_seed
from selftaught.classifiers.few_label import FewLabelClassifier, check_features
from selftaught.classifiers.inputs import as_samples, new_samples
from selftaught.engine.choice import Wishes
from selftaught.engine.suggestion import best_points, most_covering, representatives, smoothed, smoothed_in_pool
from selftaught.io.samples import Samples
from selftaught.networks.hub import Consent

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
    features: Any = "auto",
    pretrained: bool = False,
) -> Array:
    """The `n` rows of `X` most worth labelling.

    With no model, they are the most typical members of `n` clusters, which tend to cover the
    classes. With a model, they are chosen one by one to lower the sum, over samples other than
    outliers, of `(1 - confidence) * (distance to the nearest label)^2`. So they go to doubtful regions
    and to those that no label is near. Their labels say nothing of accuracy: for that, label a random sample.

    Args:
        X: Whatever `FewLabelClassifier` takes: vectors, images, texts or a table.
        n: How many rows to suggest.
        model: A fitted classifier of this library.
        y: The labels so far; rows that have one are never suggested.
        image_shape: The shape of one image, if `X` holds flat rows.
        unlabeled_marker: The marker of unlabeled rows in `y`, beside None, NaN and blank text.
        random_state: The seed.
        n_jobs: Threads; None uses every usable core.
        features: As for `FewLabelClassifier`. A model of that kind brings its own.
        pretrained: Let the default network compete, and download it if need be.

    Returns:
        Distinct row numbers, `(n,)`.

    Examples:
        >>> from sklearn.datasets import load_digits
        >>> X, y = load_digits(return_X_y=True)
        >>> len(set(y[suggest(X, 25, random_state=0)]))
        10
    """
    check_count("n", n)
    check_features(features)
    samples = as_samples(X, image_shape, n_jobs) if model is None else new_samples(model, X)
    labeled = np.zeros(len(samples), bool) if y is None else split_labels(y, unlabeled_marker)[0]
    if len(labeled) != len(samples):
        raise InputError(f"X has {len(samples)} rows but y has {len(labeled)} labels.")
    wishes = Wishes(features, "knn", Consent(download=pretrained), draw_seed(random_state), n_jobs)
    return suggest_among(samples, n, labeled, model, wishes)


def suggest_among(samples: Samples, n: int, labeled: Array, model: Any, wishes: Wishes) -> Array:
    seed, n_jobs = wishes.seed, wishes.n_jobs
    rows = np.flatnonzero(~labeled)
    if n > len(rows):
        raise InputError(f"Cannot suggest {n} samples: only {len(rows)} have no label.")
    rng = np.random.default_rng(seed)
    rows = rows[draw_rows(len(rows), max(SAMPLE_ROWS, 3 * n), rng)]
    if len(rows) == n:
        return rows
    with serial_blas, samples.store.remembering():
        if model is None:
            points = best_points(samples.take(rows).gathered(), wishes)
            return rows[representatives(smoothed(points, 3, seed, n_jobs), n, seed)]

        known = np.flatnonzero(labeled)[draw_rows(labeled.sum(), SAMPLE_ROWS, rng)]
        both = np.union1d(rows, known)
        sample, candidates = samples.take(both).gathered(), np.searchsorted(both, rows)
        details = model._details_of(sample.take(candidates))
        doubt = (1 - details.confidence + 1e-6) * ~details.outlier
        points = _points_for(model, sample, rng, wishes)
        return rows[most_covering(points[candidates], np.delete(points, candidates, axis=0), doubt, n)]


def _points_for(model: Any, sample: Samples, rng: np.random.Generator, wishes: Wishes) -> Array:
    """The sample's points. A few-label model has its own space, and adds the points of its own labels."""
    seed, n_jobs = wishes.seed, wishes.n_jobs
    if not isinstance(model, FewLabelClassifier):
        return smoothed(best_points(sample, wishes), 2, seed, n_jobs)
    taught = model.beliefs_.labeled_nodes
    return smoothed_in_pool(model.pool_, sample, taught[draw_rows(len(taught), SAMPLE_ROWS, rng)], seed, n_jobs)
