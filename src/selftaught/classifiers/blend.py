"""What the graph and the labels each say of a sample's class, and how far to believe each."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from selftaught.base.rows import Array
from selftaught.base.threads import blocks, thread_map
from selftaught.classifiers.linear import Linear, fit_logistic
from selftaught.classifiers.pool import Pool
from selftaught.classifiers.splitting import held_out_masks
from selftaught.graphs.poisson import Diffusion
from selftaught.graphs.weights import modularity

SOURCES = ("poisson", "neighbors", "pool_linear", "labels_linear", "labels_smooth")
USED = {"auto": [1, 1, 1, 1, 1], "graph": [1, 1, 0, 0, 0], "linear": [0, 0, 0, 1, 1]}
PRIOR_SPREAD = np.array([0.7, 0.3, 1.0, 0.4, 1.0])


class Evidence(NamedTuple):
    """All that one set of labels gives: two tables over the nodes, and three linear models."""

    poisson: Array
    guesses: Array
    reached: Array
    linear: tuple[Linear, Linear, Linear]

    def scores(self, points: Array, votes: Any) -> Array:
        """Each source's scores, `(n_sources, n_samples, n_classes)`."""
        by_class = (votes.data, self.guesses[votes.indices], votes.indptr)
        shares = sparse.csr_array(by_class, (len(points), self.poisson.shape[1])).toarray()
        return np.stack([votes @ self.poisson, np.log(shares + 0.02), *(model.scores(points) for model in self.linear)])


class Blend(NamedTuple):
    """The sources, weighted into probabilities."""

    evidence: Evidence
    weights: Array
    offsets: Array

    def probabilities(self, points: Array, votes: Any) -> Array:
        scores = np.tensordot(self.weights, self.evidence.scores(points, votes), 1)
        return softmax(scores + self.offsets, axis=1)


def propagate(
    points: Array, diffusion: Diffusion, nodes: Array, classes: Array, fallback: Linear
) -> tuple[Array, Array]:
    """Poisson scores of about unit length, and which nodes a label reaches. The rest are scored by `fallback`."""
    scores, present = diffusion.poisson(nodes, classes, len(fallback.offsets))
    squares, n_present = np.einsum("ij,ij->i", scores, scores), present.sum(axis=1)[diffusion.components]
    if (n_present > 1).any():
        scores /= np.sqrt(squares + np.median(squares[n_present > 1]) + 1e-30)[:, None]
    scores[~present[diffusion.components]] = -1
    scores[n_present == 1] = present[diffusion.components[n_present == 1]]
    scores[n_present == 0] = softmax(fallback.scores(points[n_present == 0]), axis=1)
    return scores, n_present > 0


def clarity(graph: Any, guesses: Array) -> float:
    """Modularity on a scale where 1 means that no edge joins two classes, and 0 is chance."""
    found, most = modularity(graph, guesses)
    return found / max(most, 1e-3)


class Blender:
    """Gathers and weighs the evidence on one pool, for any labels."""

    def __init__(self, pool: Pool, n_classes: int) -> None:
        self.pool, self.n_classes, self.diffusion = pool, n_classes, pool.diffusion()
        self.votes = pool.graph.copy()
        self.votes.data /= np.repeat(self.diffusion.degrees, np.diff(pool.graph.indptr))
        self.mean = pool.points.mean(axis=0)
        centred = (pool.points[rows] - self.mean for rows in blocks(len(pool.points), 1024))
        scatter: Any = sum((block.T @ block).astype(np.float64) for block in centred)
        self.precision = np.linalg.inv(
            scatter + (0.02 * np.trace(scatter) / len(scatter) + 1e-12) * np.eye(len(scatter))
        )

    def gather(self, nodes: Array, classes: Array) -> Evidence:
        points = self.pool.points
        sharp, smooth = (fit_logistic(points[nodes], classes, C) for C in (30, 1))
        poisson, reached = propagate(points, self.diffusion, nodes, classes, sharp)
        guesses = poisson.argmax(axis=1)
        if clarity(self.pool.graph, guesses) > 0.85:  # where classes overlap, refinement lets one swallow the rest
            guesses = self.diffusion.refine(guesses, nodes, classes, self.n_classes)
        guesses[nodes] = classes
        members = np.eye(self.n_classes, dtype=points.dtype).take(guesses, axis=0)
        sizes = np.bincount(guesses, minlength=self.n_classes)
        weights = self.precision @ (points.T @ members - np.outer(self.mean, sizes))
        from_pool = Linear(weights, sizes / len(points) - self.mean @ weights)
        return Evidence(poisson, guesses, reached, (from_pool, sharp, smooth))

    def fit(
        self, nodes: Array, classes: Array, prior: Array | None, method: str, n_jobs: int | None
    ) -> tuple[Blend, Array]:
        """The blend, and each label's probabilities when it was held out (NaN if it never was)."""
        masks = held_out_masks(classes, 3 if len(nodes) > 60 or len(self.pool.points) > 5000 else 8)

        def gather_without(mask: Array | None) -> Any:
            if mask is None:
                return self.gather(nodes, classes)
            tested = nodes[mask]
            return self.gather(nodes[~mask], classes[~mask]).scores(self.pool.points[tested], self.votes[tested])

        evidence, *by_fold = thread_map(gather_without, [None, *masks], n_jobs)
        held_out = np.full((len(SOURCES), len(nodes), self.n_classes), np.nan)
        for mask, found in zip(masks, by_fold):
            held_out[:, mask] = found
        tested = ~np.isnan(held_out[0, :, 0])
        clear = max(0.0, clarity(self.pool.graph, evidence.poisson.argmax(axis=1)))
        some = slice(None, None, 1 + len(self.pool.points) // 10_000)
        on_pool = evidence.scores(self.pool.points[some], self.votes[some])
        bent = np.mean(on_pool[SOURCES.index("pool_linear")].argmax(axis=1) != evidence.guesses[some])
        expected = _expected_weights(clear, bent, len(nodes) / self.n_classes)
        weights = _weigh(held_out[:, tested], classes[tested], expected, np.array(USED[method], bool))
        scores = np.tensordot(weights, on_pool, 1)
        offsets = _estimated_offsets(scores, classes, clear) if prior is None else _offsets_for(scores, prior)
        return Blend(evidence, weights, offsets), softmax(np.tensordot(weights, held_out, 1), axis=1)

    def contradicted(self, blend: Blend, held_out: Array, nodes: Array, classes: Array) -> Array:
        """Labels that were unlikely when held out, and that most of their neighbours still do not share."""
        rows = np.arange(len(nodes))
        neighbors = self.votes[nodes] @ np.eye(self.n_classes)[blend.evidence.guesses]
        return (held_out[rows, classes] < 0.15) & (held_out.max(axis=1) > 0.5) & (neighbors[rows, classes] < 0.5)


def _expected_weights(clear: float, bent: float, labels_per_class: float) -> Array:
    """Weights before any label is held out, shaped on training splits of digits, faces, photos and tables.

    The graph counts where classes stand apart, and the labels as they grow. Linear models count
    for less where the graph is clear and a share `bent` of its guesses fits no linear border.
    """
    straight = max(0.1, 1 - 8 * bent * clear**24)
    supervised = 0.3 * straight * np.sqrt(min(labels_per_class, 16))
    return np.array([0.8 + 1.2 * clear**16, 0.7 * clear**24, 3.5 * straight * clear**4, supervised, supervised])


def _weigh(held_out: Array, classes: Array, expected: Array, in_use: Array) -> Array:
    """Non-negative weights that best predict held-out labels, drawn toward `expected` while labels are few."""
    if not len(classes):
        return expected * in_use
    counts = np.bincount(classes)
    importance = counts[classes] ** -0.5  # between equal rows and equal classes
    importance *= len(classes) / importance.sum()
    rows, truth = np.arange(len(classes)), np.eye(held_out.shape[2])[classes]

    def loss(weights: Array) -> tuple[float, Array]:
        logs = log_softmax(np.tensordot(weights, held_out, 1), axis=1)
        distance = (weights - expected) / PRIOR_SPREAD
        gradient = np.tensordot(held_out, importance[:, None] * (np.exp(logs) - truth), 2)
        return distance @ distance / 2 - importance @ logs[rows, classes], gradient + distance / PRIOR_SPREAD

    bounds = [(0.01, None) if used else (0, 0) for used in in_use]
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
