"""Meta-features: signs of how far to trust one space's base learners. None needs a label to be spent on it."""

from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.graphs.weights import normalized_modularity
from selftaught.model.index import PoolIndex, Spread
from selftaught.model.linear import RIDGE
from selftaught.model.propagation import NodeLabels, Propagation
from selftaught.model.scorer import leads, typical_length, vote_shares

MAX_EXAMINED_LABELS = MAX_EXAMINED_NODES = 300


class MetaFeatures(NamedTuple):
    graph_modularity: float  # of the classes that the graph finds
    ridge_modularity: float  # of those that ridge regression on the labels finds
    agreement: float  # between the two, above chance
    stranded: float  # the share of labels whose surroundings the graph gives to another class
    evenness: float  # of the classes' sizes: 1 if all are equal
    cohesion: float  # the share of the points' variance that outlasts smoothing
    smoothed_fit: float  # the cosine between `held_out_scores` and the truth, on smoothed points
    plain_fit: float  # the same for the kernel or the trees, on the points as they are
    held_out_accuracy: float  # NaN with one label a class
    typicality: float  # of the labels: about 1 if they are drawn at random, and less if they were the doubtful samples


def measure_meta_features(propagation: Propagation, has_columns: bool) -> MetaFeatures:
    index, labels, ridge_guesses = propagation.index, propagation.labels, propagation.ridge_scores.argmax(axis=1)
    shares = np.bincount(ridge_guesses) / len(ridge_guesses)
    agreement = np.mean(propagation.graph_guesses == ridge_guesses)
    fits, accuracies = _held_out_figures(propagation, has_columns).T.tolist()
    return MetaFeatures(
        propagation.modularity,
        normalized_modularity(index.graph, ridge_guesses),
        float(agreement * labels.n_classes - 1) / (labels.n_classes - 1),
        _stranded(index, labels, propagation.graph_guesses),
        float(1 / (shares @ shares) / labels.n_classes),
        index.smoothed_spread.variance / index.spread.variance,
        fits[0],
        max(fits[1:]),
        max(accuracies),
        _typicality(propagation),
    )


def held_out_scores(points: Array, spread: Spread, labels: NodeLabels) -> Array:
    """Each label's scores by ridge regression on all the others, in closed form. `points` are the labels'."""
    standard = (points - spread.mean) / np.sqrt(spread.variance)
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


def _held_out_figures(propagation: Propagation, has_columns: bool) -> Array:
    """The fit and the accuracy of ridge regression on smoothed points, of the kernel, and of any trees."""
    index, labels = propagation.index, propagation.labels
    has_classmate = labels.counts[labels.classes] > 1
    if not has_classmate.any():
        return np.array([(0.0, np.nan)] * 2)
    held_out = [held_out_scores(propagation.labeled.smoothed, index.smoothed_spread, labels), propagation.kernel[1]()]
    if has_columns:
        held_out.append(propagation.forest[1])
    truth = _centred_truth(labels)[has_classmate]

    def figures(scores: Array) -> tuple[float, float]:
        fit = np.einsum("ij,ij->", scores, truth) / len(scores) / (typical_length(scores) * typical_length(truth))
        return fit, np.mean(scores.argmax(axis=1) == labels.classes[has_classmate])

    return np.array([figures(scores[has_classmate]) for scores in held_out])


def _typicality(propagation: Propagation) -> float:
    """How clear the kernel's call is on a held-out label, beside a node that has none."""
    index, (scorer, held_out) = propagation.index, propagation.kernel
    others = np.setdiff1d(np.arange(len(index.points)), propagation.labels.nodes)
    if not len(others):
        return 1.0
    on_others = scorer.scores(index.own(others[:: 1 + len(others) // MAX_EXAMINED_NODES]))
    return float(leads(held_out()).mean() / (leads(on_others).mean() + 1e-12))


def _stranded(index: PoolIndex, labels: NodeLabels, guesses: Array) -> float:
    """A clean cut that has nothing to do with the classes leaves many labels on its wrong side."""
    some = slice(None, None, 1 + len(labels.nodes) // MAX_EXAMINED_LABELS)
    two_steps_away = index.votes[labels.nodes[some]] @ index.votes
    shares = vote_shares(two_steps_away, guesses, labels.n_classes)
    return float(1 - shares[np.arange(len(shares)), labels.classes[some]].mean())
