"""Meta-features: signs of how far to trust one space's base learners. None needs a label to be spent on it."""

from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.graphs.weights import normalized_modularity
from selftaught.model.index import PoolIndex, Spread
from selftaught.model.linear import RIDGE
from selftaught.model.propagation import NodeLabels, Propagation
from selftaught.model.scorer import typical_length, vote_shares

MAX_LANDMARKS, MAX_RANKED_LABELS = 1000, 300


class MetaFeatures(NamedTuple):
    graph_modularity: float  # of the classes that the graph finds
    ridge_modularity: float  # of those that ridge regression on the labels finds
    agreement: float  # between the two, above chance
    stranded: float  # the share of labels whose surroundings the graph gives to another class
    evenness: float  # of the classes' sizes: 1 if all are equal
    separation: float  # of labels of different classes, beyond that of random pairs
    smoothed_fit: float  # the cosine between `held_out_scores` and the truth, on smoothed points
    plain_fit: float  # and on the points as they are
    held_out_accuracy: float  # NaN with one label a class


def measure_meta_features(propagation: Propagation) -> MetaFeatures:
    index, labels, ridge_guesses = propagation.index, propagation.labels, propagation.ridge_scores.argmax(axis=1)
    shares = np.bincount(ridge_guesses) / len(ridge_guesses)
    agreement = np.mean(propagation.graph_guesses == ridge_guesses)
    smoothed_fit, smoothed_accuracy = _held_out_figures(index.smoothed, index.smoothed_spread, labels)
    plain_fit, plain_accuracy = _held_out_figures(index.points, index.spread, labels)
    return MetaFeatures(
        propagation.modularity,
        normalized_modularity(index.graph, ridge_guesses),
        float(agreement * labels.n_classes - 1) / (labels.n_classes - 1),
        _stranded(index, labels, propagation.graph_guesses),
        float(1 / (shares @ shares) / labels.n_classes),
        _separation(index, labels),
        smoothed_fit,
        plain_fit,
        max(smoothed_accuracy, plain_accuracy),
    )


def held_out_scores(points: Array, spread: Spread, labels: NodeLabels) -> Array:
    """Each label's scores by ridge regression on all the others, in closed form."""
    standard = (points[labels.nodes] - spread.mean) / np.sqrt(spread.variance)
    design = np.column_stack([standard, np.full(len(standard), len(standard) ** -0.5)])
    # The hat matrix is `factor @ factor.T`, which is found from the smaller of the two Gram matrices.
    if len(design) < design.shape[1]:
        squares, axes = np.linalg.eigh(design @ design.T)
        factor = axes * np.sqrt(np.abs(squares) / (squares + RIDGE))
    else:
        squares, axes = np.linalg.eigh(design.T @ design)
        factor = design @ axes / np.sqrt(squares + RIDGE)
    targets = _centred_truth(labels)
    leverage = np.einsum("ij,ij->i", factor, factor)[:, None]
    residuals = targets - factor @ (factor.T @ targets)
    return targets - residuals / (1 - leverage)


def _centred_truth(labels: NodeLabels) -> Array:
    return np.eye(labels.n_classes)[labels.classes] - 1 / labels.n_classes


def _held_out_figures(points: Array, spread: Spread, labels: NodeLabels) -> tuple[float, float]:
    has_classmate = labels.counts[labels.classes] > 1
    if not has_classmate.any():
        return 0.0, np.nan
    scores, truth = held_out_scores(points, spread, labels)[has_classmate], _centred_truth(labels)[has_classmate]
    overlap = np.einsum("ij,ij->", scores, truth) / len(scores)
    accuracy = np.mean(scores.argmax(axis=1) == labels.classes[has_classmate])
    return float(overlap / (typical_length(scores) * typical_length(truth))), float(accuracy)


def _stranded(index: PoolIndex, labels: NodeLabels, guesses: Array) -> float:
    """A clean cut that has nothing to do with the classes leaves many labels on its wrong side."""
    some = slice(None, None, 1 + len(labels.nodes) // MAX_RANKED_LABELS)
    two_steps_away = index.votes[labels.nodes[some]] @ index.votes
    shares = vote_shares(two_steps_away, guesses, labels.n_classes)
    return float(1 - shares[np.arange(len(shares)), labels.classes[some]].mean())


def _separation(index: PoolIndex, labels: NodeLabels) -> float:
    """The mean log neighbour rank between labels of different classes, less what random pairs would have."""
    some = np.argsort(labels.classes, kind="stable")[:: 1 + len(labels.nodes) // MAX_RANKED_LABELS]
    differs = labels.classes[some, None] != labels.classes[some]
    if not differs.any():
        return 0.0
    labeled = index.points[labels.nodes[some]]
    landmarks = index.points[:: 1 + (len(index.points) - 1) // MAX_LANDMARKS]
    to_landmarks = np.sort(labeled @ landmarks.T, axis=1)
    to_labels = labeled @ labeled.T + 1e-6  # a label may be a landmark, and rounding must not decide which is nearer
    n_further = np.array([np.searchsorted(row, cosines) for row, cosines in zip(to_landmarks, to_labels)])
    ranks = (len(landmarks) - n_further + 1) / len(landmarks)
    return float(np.log(ranks[differs]).mean() + 1)  # the log of a uniform rank has mean -1
