"""What the graph and the labels each say of a sample's class."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from selftaught.base.rows import Array
from selftaught.engine.index import Placement, PoolIndex
from selftaught.engine.linear import Linear, fit_logistic
from selftaught.graphs.weights import modularity

WITNESSES = ("poisson", "neighbors", "pool_linear", "labels_sharp", "labels_smooth")
VOTE_FLOOR = 0.02  # a class that no neighbour votes for is unlikely, not impossible
CLEAR_ENOUGH_TO_REFINE = 0.85  # where classes overlap, refinement lets one swallow the rest
SHARP_C, SMOOTH_C = 30, 1


class NodeLabels(NamedTuple):
    nodes: Array
    classes: Array
    n_classes: int

    def without(self, mask: Array) -> "NodeLabels":
        return NodeLabels(self.nodes[~mask], self.classes[~mask], self.n_classes)


class Evidence(NamedTuple):
    """All that one set of labels gives: tables over the nodes, and linear models."""

    poisson: Array
    guesses: Array
    reached: Array
    linear: tuple[Linear, ...]
    clarity: float

    def scores(self, placed: Placement) -> Array:
        """What each of the `WITNESSES` says, `(n_witnesses, n_samples, n_classes)`."""
        shares = vote_shares(placed.votes, self.guesses, self.poisson.shape[1])
        linear_scores = [model.scores(placed.points) for model in self.linear]
        return np.stack([placed.votes @ self.poisson, np.log(shares + VOTE_FLOOR), *linear_scores])


def gather_evidence(index: PoolIndex, labels: NodeLabels) -> Evidence:
    sharp = fit_logistic(index.points[labels.nodes], labels.classes, SHARP_C)
    smooth = fit_logistic(index.points[labels.nodes], labels.classes, SMOOTH_C)
    poisson, reached = propagate(index, labels, fallback=sharp)
    guesses = poisson.argmax(axis=1)
    clarity = measure_clarity(index.graph, guesses)
    guesses[labels.nodes] = labels.classes
    if clarity > CLEAR_ENOUGH_TO_REFINE:
        guesses = index.diffusion.refine(guesses, *labels)
    from_pool = _fit_to_guesses(index, guesses, labels.n_classes)
    return Evidence(poisson, guesses, reached, (from_pool, sharp, smooth), max(0.0, clarity))


def propagate(index: PoolIndex, labels: NodeLabels, fallback: Linear) -> tuple[Array, Array]:
    """Poisson scores of about unit length, and which nodes a label reaches. The rest are scored by `fallback`."""
    scores, present_in_component = index.diffusion.poisson(*labels)
    components = index.diffusion.components
    present = present_in_component[components]
    n_present = present_in_component.sum(axis=1)[components]
    contested, uncontested, unreached = n_present > 1, n_present == 1, n_present == 0
    if contested.any():
        squares = np.einsum("ij,ij->i", scores, scores)
        scores /= np.sqrt(squares + np.median(squares[contested]) + 1e-30)[:, None]
    scores[~present] = -1
    scores[uncontested] = present[uncontested]
    scores[unreached] = softmax(fallback.scores(index.points[unreached]), axis=1)
    return scores, ~unreached


def vote_shares(votes: Any, guesses: Array, n_classes: int) -> Array:
    """The share of each sample's votes that goes to each class."""
    by_class = votes.data, guesses[votes.indices], votes.indptr
    return sparse.csr_array(by_class, (votes.shape[0], n_classes)).toarray()


def measure_clarity(graph: Any, guesses: Array) -> float:
    """Modularity on a scale where 1 means that no edge joins two classes, and 0 is chance."""
    found, most = modularity(graph, guesses)
    return found / max(most, 1e-3)


def _fit_to_guesses(index: PoolIndex, guesses: Array, n_classes: int) -> Linear:
    """Ridge regression from every point of the pool to its guessed class."""
    members = np.eye(n_classes, dtype=index.points.dtype).take(guesses, axis=0)
    sizes = np.bincount(guesses, minlength=n_classes)
    weights = index.precision @ (index.points.T @ members - np.outer(index.mean, sizes))
    return Linear(weights, sizes / len(guesses) - index.mean @ weights)
