"""What one index and some labels say of each sample's class. It is said by several witnesses, each a scorer."""

from functools import partial
from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.base.threads import side_by_side
from selftaught.engine.index import PoolIndex
from selftaught.engine.linear import SHARP_C, fit_logistic, fit_ridge
from selftaught.engine.scorer import Scorer
from selftaught.graphs.weights import modularity

WITNESSES = ("poisson", "harmonic", "labels", "plain", "pool", "borders")
POOL_RIDGE, BORDER_RIDGE = 1.0, 0.02


class NodeLabels(NamedTuple):
    nodes: Array
    classes: Array  # 0, 1, and so on, each at least once
    n_classes: int

    @property
    def counts(self) -> Array:
        return np.bincount(self.classes, minlength=self.n_classes)


class Evidence(NamedTuple):
    scorers: tuple[Scorer, ...]  # in the order of `WITNESSES`
    potentials: Array
    graph_guesses: Array  # for each node
    label_guesses: Array  # by the labels' own linear model
    clarity: float  # of the graph's guesses
    reached: Array  # whether a path leads from a node to any label


def gather_evidence(
    index: PoolIndex, labels: NodeLabels, start: Array | None = None, n_jobs: int | None = 1
) -> Evidence:
    """`start` may be the potentials of nearly the same labels."""
    (potentials, present), (from_labels, label_scores) = side_by_side(
        [partial(index.diffusion.poisson, *labels, start), partial(_from_labels, index, labels)], n_jobs
    )
    poisson, reached = bound_potentials(potentials, present, index.diffusion.components, label_scores)
    poisson -= poisson.mean(axis=1, keepdims=True)
    guesses, harmonic, plain = side_by_side(
        [
            partial(index.diffusion.refine, _guess(poisson, labels), labels.nodes, labels.n_classes),
            partial(_harmonic, index, potentials, labels),
            partial(_plain, index, labels),
        ],
        n_jobs,
    )
    clarity = measure_clarity(index, guesses)

    # The labels' own model has more say as they grow, and where the graph's classes overlap.
    label_share = len(labels.nodes) / labels.n_classes * (1 - clarity)
    pseudo_labels = _guess(poisson / typical_length(poisson) + label_share * label_scores, labels)
    from_pool, borders = side_by_side(
        [
            partial(_from_pool, index, pseudo_labels, labels.n_classes),
            partial(_borders, index, guesses, labels.n_classes),
        ],
        n_jobs,
    )
    scorers = Scorer(np.zeros(labels.n_classes), table=poisson), harmonic, from_labels, plain, from_pool, borders
    return Evidence(scorers, potentials, guesses, label_scores.argmax(axis=1), clarity, reached)


def bound_potentials(potentials: Array, present: Array, components: Array, fallback: Array) -> tuple[Array, Array]:
    """Poisson's potentials at about unit length, and which nodes a label reaches. The rest take `fallback`'s rows.

    `present` tells which classes have a label in each of the graph's components.
    """
    n_present = present.sum(axis=1)[components]
    contested, uncontested, unreached = n_present > 1, n_present == 1, n_present == 0
    scores = potentials.copy()
    if contested.any():
        squares = np.einsum("ij,ij->i", scores, scores)
        scores /= np.sqrt(squares + np.median(squares[contested]) + 1e-30)[:, None]
    if not present.all():
        scores[~present[components]] = -1
        scores[uncontested] = present[components[uncontested]]
        scores[unreached] = fallback[unreached]
    return scores, ~unreached


def measure_clarity(index: PoolIndex, guesses: Array) -> float:
    """Modularity on a scale where 1 means that no edge joins two classes, and 0 is chance."""
    found, most = modularity(index.graph, guesses)
    return float(np.clip(found / max(most, 1e-3), 0, 1))


def typical_length(scores: Array) -> float:
    """The rows' root mean square length."""
    return float(np.sqrt(np.einsum("ij,ij->", scores, scores) / len(scores))) + 1e-12


def _guess(scores: Array, labels: NodeLabels) -> Array:
    guesses = scores.argmax(axis=1)
    guesses[labels.nodes] = labels.classes
    return guesses


def _from_labels(index: PoolIndex, labels: NodeLabels) -> tuple[Scorer, Array]:
    """Ridge regression on the labels' smoothed points, and its scores at the nodes."""
    linear = fit_ridge(index.smoothed[labels.nodes], labels.classes)
    scores = linear.scores(index.smoothed)
    length = typical_length(scores)
    return Scorer(linear.offsets / length, smoothed=linear.weights / length), scores / length


def _plain(index: PoolIndex, labels: NodeLabels) -> Scorer:
    """Logistic regression on the labels' own points: the one witness that does not go by the graph."""
    matrix, offsets = fit_logistic(index.points[labels.nodes], labels.classes, SHARP_C)
    at_mean = index.spread.mean @ matrix + offsets
    length = float(np.sqrt(np.trace(matrix.T @ index.spread.covariance @ matrix) + at_mean @ at_mean)) + 1e-12
    return Scorer(offsets / length, plain=(matrix / length).astype(index.points.dtype))


def _harmonic(index: PoolIndex, potentials: Array, labels: NodeLabels) -> Scorer:
    """The potentials, mapped so that they fit the labels.

    Poisson learning puts its borders at the pool's mean potential, which halves a large class to feed a small one.
    These borders lie midway between the labels instead.
    """
    flattened = index.diffusion.average(potentials, 2)  # without the spike at each label
    scores = fit_ridge(flattened[labels.nodes], labels.classes).scores(flattened)
    return Scorer(np.zeros(labels.n_classes), table=scores / typical_length(scores))


def _from_pool(index: PoolIndex, guesses: Array, n_classes: int) -> Scorer:
    """A linear discriminant of the guessed classes, on all the smoothed points."""
    spread = index.smoothed_spread
    sizes = np.maximum(np.bincount(guesses, minlength=n_classes), 1)
    class_means = index.smoothed.T @ _one_hot(index, guesses, n_classes) / sizes
    matrix = spread.solve(class_means - class_means.mean(axis=1, keepdims=True), POOL_RIDGE)
    matrix /= np.sqrt(np.trace(matrix.T @ spread.covariance @ matrix)) + 1e-12
    return Scorer(-spread.mean @ matrix, smoothed=matrix)


def _borders(index: PoolIndex, guesses: Array, n_classes: int) -> Scorer:
    """The neighbours' votes on the graph's guesses, and a regression on those guesses that settles close votes."""
    members = _one_hot(index, guesses, n_classes)
    shares = np.bincount(guesses, minlength=n_classes) / len(guesses)
    covariances = index.points.T @ members / len(members) - np.outer(index.spread.mean, shares)
    matrix = index.spread.solve(covariances, BORDER_RIDGE)
    return Scorer(2 / 3 * (shares - index.spread.mean @ matrix), table=members / 3, plain=2 / 3 * matrix)


def _one_hot(index: PoolIndex, guesses: Array, n_classes: int) -> Array:
    return np.eye(n_classes, dtype=index.points.dtype).take(guesses, axis=0)
