"""The base learners that serve every kind of data: three from the graph, and three linear ones."""

import numpy as np

from selftaught.model.linear import SHARP_C, fit_logistic, fit_ridge
from selftaught.model.propagation import Propagation
from selftaught.model.scorer import LinearScorer, typical_length

DISCRIMINANT_RIDGE, MBO_RIDGE = 1.0, 0.02


def fit_poisson(propagation: Propagation) -> LinearScorer:
    return LinearScorer(np.zeros(propagation.labels.n_classes), table=propagation.poisson_scores)


def fit_harmonic(propagation: Propagation) -> LinearScorer:
    """The potentials, mapped so that they fit the labels.

    Poisson learning puts its borders at the pool's mean potential, which halves a large class to feed a small one.
    These borders lie midway between the labels instead.
    """
    nodes, classes, n_classes = propagation.labels
    flattened = propagation.index.diffusion.average(propagation.potentials, 2)  # without the spike at each label
    scores = fit_ridge(flattened[nodes], classes).scores(flattened)
    return LinearScorer(np.zeros(n_classes), table=scores / typical_length(scores))


def fit_smoothed_ridge(propagation: Propagation) -> LinearScorer:
    return propagation.ridge


def fit_plain_logistic(propagation: Propagation) -> LinearScorer:
    """Logistic regression on the labels' own points: the one base learner that makes no use of the graph."""
    index, labels = propagation.index, propagation.labels
    matrix, offsets = fit_logistic(index.points[labels.nodes], labels.classes, SHARP_C)
    at_mean = index.spread.mean @ matrix + offsets
    length = float(np.sqrt(np.trace(matrix.T @ index.spread.covariance @ matrix) + at_mean @ at_mean)) + 1e-12
    return LinearScorer(offsets / length, plain=(matrix / length).astype(index.points.dtype))


def fit_discriminant(propagation: Propagation) -> LinearScorer:
    """A linear discriminant of pseudo-labels, on all the smoothed points."""
    index, labels, poisson = propagation.index, propagation.labels, propagation.poisson_scores
    # The ridge regression has more say as the labels grow, and where the graph's classes overlap.
    ridge_share = len(labels.nodes) / labels.n_classes * (1 - propagation.modularity)
    guesses = labels.guess(poisson / typical_length(poisson) + ridge_share * propagation.ridge_scores)
    spread, members = index.smoothed_spread, np.eye(labels.n_classes, dtype=index.points.dtype).take(guesses, axis=0)
    class_means = index.smoothed.T @ members / np.maximum(np.bincount(guesses, minlength=labels.n_classes), 1)
    matrix = spread.solve(class_means - class_means.mean(axis=1, keepdims=True), DISCRIMINANT_RIDGE)
    matrix /= np.sqrt(np.trace(matrix.T @ spread.covariance @ matrix)) + 1e-12
    return LinearScorer(-spread.mean @ matrix, smoothed=matrix)


def fit_mbo(propagation: Propagation) -> LinearScorer:
    """The neighbours' votes on the graph's guesses, and a regression on those guesses that settles close votes."""
    index, guesses, n_classes = propagation.index, propagation.graph_guesses, propagation.labels.n_classes
    members = np.eye(n_classes, dtype=index.points.dtype).take(guesses, axis=0)
    shares = np.bincount(guesses, minlength=n_classes) / len(guesses)
    covariances = index.points.T @ members / len(members) - np.outer(index.spread.mean, shares)
    matrix = index.spread.solve(covariances, MBO_RIDGE)
    return LinearScorer(2 / 3 * (shares - index.spread.mean @ matrix), table=members / 3, plain=2 / 3 * matrix)
