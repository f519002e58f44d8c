"""The base learners: three from the graph, two linear ones that use the pool, and two from the labels alone."""

import numpy as np
from scipy.special import softmax

from selftaught.model.forest import Forest
from selftaught.model.kernel import KernelScorer
from selftaught.model.linear import fit_ridge
from selftaught.model.propagation import Propagation
from selftaught.model.scorer import LinearScorer, Scorer, typical_length

MBO_RIDGE = 0.02
N_ROUNDS, MAX_SELF_TRAINED, INVERSE_TEMPERATURE = 6, 3000, 10.0  # of the discriminant's self-training
POISSON_WEIGHT, LABEL_WEIGHT = 0.7, 2  # beside the ridge regression, and beside a guess
N_MEASURED = 200  # nodes, for the length of scores that are dear


def fit_poisson(propagation: Propagation) -> LinearScorer:
    return LinearScorer(np.zeros(propagation.labels.n_classes), table=propagation.poisson_scores)


def fit_harmonic(propagation: Propagation) -> LinearScorer:
    """The potentials, mapped so that they fit the labels.

    Poisson learning puts its borders at the pool's mean potential, which halves a large class to feed a small one.
    These borders lie midway between the labels instead. Where no classes meet Poisson's scores stand.
    """
    nodes, classes, n_classes = propagation.labels
    flattened = propagation.index.diffusion.average(propagation.potentials, 2)  # without the spike at each label
    scores = fit_ridge(flattened[nodes], classes).scores(flattened)
    is_contested = propagation.contested
    scores /= typical_length(scores[is_contested]) if is_contested.any() else 1
    scores[~is_contested] = propagation.poisson_scores[~is_contested]
    return LinearScorer(np.zeros(n_classes), table=scores)


def fit_smoothed_ridge(propagation: Propagation) -> LinearScorer:
    return propagation.ridge


def fit_discriminant(propagation: Propagation) -> LinearScorer:
    """A linear discriminant of the pool's soft guesses, fitted again and again to its own, as in EM.

    The first guesses keep a third of the say, so that a class cannot wander off from its labels.
    """
    index, (_, classes, n_classes) = propagation.index, propagation.labels
    some, mean = slice(None, None, 1 + len(index.points) // MAX_SELF_TRAINED), index.spread.mean
    centred, poisson = index.points[some] - mean, propagation.poisson_scores[some]
    of_labels = LABEL_WEIGHT * (propagation.labeled.points - mean).T @ np.eye(n_classes, dtype=centred.dtype)[classes]
    first = POISSON_WEIGHT / typical_length(poisson) * poisson + propagation.ridge_scores[some]
    first = scores = (first / typical_length(first)).astype(centred.dtype)
    for _ in range(N_ROUNDS):
        members = softmax(INVERSE_TEMPERATURE / 3 * (2 * scores + first), axis=1)
        matrix = index.precision @ (centred.T @ members + of_labels)
        scores = centred @ matrix
        lengths = np.sqrt(n_classes * np.einsum("ij,ij->j", scores, scores) / len(scores)) + 1e-12
        scores /= lengths
    return LinearScorer(-mean @ matrix / lengths, plain=matrix / lengths)


def fit_mbo(propagation: Propagation) -> LinearScorer:
    """The neighbours' votes on the graph's guesses, and a regression on those guesses that settles close votes."""
    index, guesses, n_classes = propagation.index, propagation.graph_guesses, propagation.labels.n_classes
    members = np.eye(n_classes, dtype=index.points.dtype).take(guesses, axis=0)
    shares = np.bincount(guesses, minlength=n_classes) / len(guesses)
    covariances = index.points.T @ members / len(members) - np.outer(index.spread.mean, shares)
    matrix = index.spread.solve(covariances, MBO_RIDGE)
    return LinearScorer(2 / 3 * (shares - index.spread.mean @ matrix), table=members / 3, plain=2 / 3 * matrix)


def fit_kernel(propagation: Propagation) -> KernelScorer:
    scorer = propagation.kernel[0]
    length = _length_on_pool(scorer, propagation)
    return scorer._replace(weights=scorer.weights / length, offsets=scorer.offsets / length)


def fit_trees(propagation: Propagation) -> Forest:
    forest = propagation.forest[0]
    return forest._replace(leaves=forest.leaves / _length_on_pool(forest, propagation))


def _length_on_pool(scorer: Scorer, propagation: Propagation) -> float:
    some = slice(None, None, 1 + len(propagation.index.points) // N_MEASURED)
    return max(typical_length(scorer.scores(propagation.index.own(some))), 1e-3)
