"""How far to believe each witness, on one index."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.base.threads import thread_map
from selftaught.engine.evidence import VOTE_FLOOR, WITNESSES, Evidence, NodeLabels, gather_evidence, vote_shares
from selftaught.engine.folds import held_out_masks
from selftaught.engine.index import Placement, PoolIndex
from selftaught.engine.linear import Linear

HEARD_BY_METHOD = {"auto": [1, 1, 1, 1, 1], "graph": [1, 1, 0, 0, 0], "linear": [0, 0, 0, 1, 1]}
PRIOR_SPREAD = np.array([0.7, 0.3, 1.0, 0.4, 1.0])
MOST_NODES_EXAMINED = 10_000


@saved("Blend")
class Blend(NamedTuple):
    """The witnesses, summed. A point `x` with votes `v` has the log-probabilities, up to a constant,

    `v @ node_scores + vote_weight * log(v @ one_hot(guesses) + vote_floor) + linear(x)`.
    """

    node_scores: Array
    guesses: Array
    vote_weight: float
    vote_floor: float
    linear: Linear
    reached: Array  # by a label, along the graph

    def probabilities(self, placed: Placement) -> Array:
        shares = vote_shares(placed.votes, self.guesses, self.node_scores.shape[1])
        scores = self.linear.scores(placed.points) + placed.votes @ self.node_scores
        scores += self.vote_weight * np.log(shares + self.vote_floor)
        return softmax(scores, axis=1)


class Weighing(NamedTuple):
    weights: Array  # one for each of the `WITNESSES`
    offsets: Array  # one for each class

    def blend(self, evidence: Evidence) -> Blend:
        poisson_weight, vote_weight, *linear_weights = self.weights.tolist()
        weighted = list(zip(linear_weights, evidence.linear))
        linear = Linear(
            np.sum([weight * model.weights for weight, model in weighted], axis=0),
            np.sum([weight * model.offsets for weight, model in weighted], axis=0) + self.offsets,
        )
        node_scores = poisson_weight * evidence.poisson
        return Blend(node_scores, evidence.guesses, vote_weight, VOTE_FLOOR, linear, evidence.reached)


def weigh_witnesses(
    index: PoolIndex, labels: NodeLabels, prior: Array | None, method: str, n_jobs: int | None
) -> tuple[Evidence, Weighing, Array]:
    """The evidence, its weights, and each label's probabilities when it was held out (NaN if it never was)."""
    evidence, held_out = _cross_examine(index, labels, n_jobs)
    some = slice(None, None, 1 + len(index.points) // MOST_NODES_EXAMINED)
    on_pool = evidence.scores(index.own(some))
    bent = np.mean(on_pool[WITNESSES.index("pool_linear")].argmax(axis=1) != evidence.guesses[some])
    expected = _expected_weights(evidence.clarity, bent, len(labels.nodes) / labels.n_classes)
    tested = ~np.isnan(held_out[0, :, 0])
    heard = np.array(HEARD_BY_METHOD[method], bool)
    weights = _fit_weights(held_out[:, tested], labels.classes[tested], expected, heard)
    scores = np.tensordot(weights, on_pool, 1)
    if prior is None:
        offsets = _estimated_offsets(scores, labels.classes, evidence.clarity)
    else:
        offsets = _offsets_for(scores, prior)
    return evidence, Weighing(weights, offsets), softmax(np.tensordot(weights, held_out, 1), axis=1)


def _cross_examine(index: PoolIndex, labels: NodeLabels, n_jobs: int | None) -> tuple[Evidence, Array]:
    """The evidence from all labels, and what each witness says of each label without having seen it."""
    is_small = len(labels.nodes) <= 60 and len(index.points) <= 5000
    masks = held_out_masks(labels.classes, 8 if is_small else 3)

    def gather_without(mask: Array | None) -> Any:
        if mask is None:
            return gather_evidence(index, labels)
        return gather_evidence(index, labels.without(mask)).scores(index.own(labels.nodes[mask]))

    _ = index.votes, index.precision  # once, before the threads each want them
    evidence, *by_fold = thread_map(gather_without, [None, *masks], n_jobs)
    held_out = np.full((len(WITNESSES), len(labels.nodes), labels.n_classes), np.nan)
    for mask, scores in zip(masks, by_fold):
        held_out[:, mask] = scores
    return evidence, held_out


def _expected_weights(clear: float, bent: float, labels_per_class: float) -> Array:
    """Weights before any label is held out, shaped on training splits of digits, faces, photos and tables.

    The graph counts where classes stand apart, and the labels as they grow. Linear models count
    for less where the graph is clear and a share `bent` of its guesses fits no linear border.
    """
    straight = max(0.1, 1 - 8 * bent * clear**24)
    supervised = 0.3 * straight * np.sqrt(min(labels_per_class, 16))
    return np.array([0.8 + 1.2 * clear**16, 0.7 * clear**24, 3.5 * straight * clear**4, supervised, supervised])


def _fit_weights(held_out: Array, classes: Array, expected: Array, heard: Array) -> Array:
    """Non-negative weights that best predict held-out labels, drawn toward `expected` while labels are few."""
    if not len(classes):
        return expected * heard
    counts = np.bincount(classes)
    importance = counts[classes] ** -0.5  # between equal rows and equal classes
    importance *= len(classes) / importance.sum()
    rows, truth = np.arange(len(classes)), np.eye(held_out.shape[2])[classes]

    def loss(weights: Array) -> tuple[float, Array]:
        logs = log_softmax(np.tensordot(weights, held_out, 1), axis=1)
        distance = (weights - expected) / PRIOR_SPREAD
        gradient = np.tensordot(held_out, importance[:, None] * (np.exp(logs) - truth), 2)
        return distance @ distance / 2 - importance @ logs[rows, classes], gradient + distance / PRIOR_SPREAD

    bounds = [(0.01, None) if is_heard else (0, 0) for is_heard in heard]
    return minimize(loss, expected, jac=True, method="L-BFGS-B", bounds=bounds).x


def _estimated_offsets(scores: Array, classes: Array, clear: float) -> Array:
    """Log class sizes: by EM on the pool as far as the classes stand apart, and else from the labels."""
    counts, trust = np.bincount(classes) + 1, 0.9 * clear**4
    offsets = np.zeros(scores.shape[1])
    for _ in range(10):
        shares = softmax(scores + offsets, axis=1).mean(axis=0)
        offsets = np.log(trust * shares + (1 - trust) * counts / counts.sum())
    return offsets


def _offsets_for(scores: Array, prior: Array) -> Array:
    """Shifts that make the pool's mean probabilities equal the given shares."""
    offsets = np.zeros(scores.shape[1])
    for _ in range(200):
        offsets += np.log(prior / (softmax(scores + offsets, axis=1).mean(axis=0) + 1e-12))
    return offsets
