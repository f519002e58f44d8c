"""Choosing features and a graph from the data and the labels at hand."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selftaught.base.progress import track
from selftaught.base.rows import Array, Rows
from selftaught.base.threads import thread_map
from selftaught.classifiers.blend import propagate
from selftaught.classifiers.linear import fit_logistic
from selftaught.classifiers.pool import Pool, build_pools
from selftaught.classifiers.splitting import held_out_masks
from selftaught.features.embedding import make_embedding
from selftaught.features.encoder import Transformer
from selftaught.graphs.weights import modularity

MUDDLED = 0.75  # a modularity below this means that the classes overlap
LEAST_LIKENESS = 0.2  # at a lower cosine between neighbours, a sparse graph is a near tree, which any labels split well


class Candidate(NamedTuple):
    features: str
    graph: str
    modularity: float  # of the propagated classes; 1 for equal classes that no edge joins
    held_out_accuracy: float  # of the graph or a linear model, whichever is better; NaN with one label a class
    score: float


def choose(
    X: Rows, targets: Array, features: Sequence[str], graphs: list[str], seed: int, n_jobs: int | None
) -> tuple[Transformer, list[Candidate]]:
    """The best embedding, fitted, and every candidate, best first.

    Modularity, and the graph's agreement with a linear model, need no spare labels, so they decide
    while labels are few. Held-out accuracy takes over as they grow.
    """
    labeled = np.flatnonzero(targets >= 0)

    def examine(kind: str) -> tuple[Transformer, list[Candidate]]:
        embedding = make_embedding(kind, seed, n_jobs).fit(X)
        if len(features) == len(graphs) == 1:
            return embedding, [Candidate(kind, graphs[0], np.nan, np.nan, np.nan)]
        pools, nodes = build_pools(np.asarray(embedding.transform(X)), graphs, seed=seed, n_jobs=n_jobs)
        too_unlike = len(graphs) > 1 and 1 - np.median(pools[0].isolation) ** 2 / 2 < LEAST_LIKENESS
        return embedding, [
            Candidate(kind, graph, *_mark(pool, nodes[labeled], targets[labeled]))
            for graph, pool in zip(graphs, pools)
            if not (graph == "sparse" and too_unlike)
        ]

    embeddings, found = zip(*track(thread_map(examine, features, n_jobs), "Choosing features", len(features)))
    candidates = sorted((candidate for some in found for candidate in some), key=lambda candidate: -candidate.score)
    if len(features) > 1 and "patches" in features and candidates[0].modularity < MUDDLED:
        # No features set the classes apart, so modularity says little: use both, unless the labels clearly object.
        combined, (both, *_) = examine("combined")
        if not candidates[0].held_out_accuracy > both.held_out_accuracy + len(labeled) ** -0.5:
            return combined, [both, *candidates]
    return embeddings[features.index(candidates[0].features)], candidates


def explain(candidates: list[Candidate]) -> str:
    best = candidates[0]
    choice = f"'{best.features}' features with the '{best.graph}' graph"
    if len(candidates) == 1:
        return f"Used {choice}, the only pairing in question."
    if best.features == "combined" and candidates[1].features != "combined":
        return f"Chose {choice}, since no features set the classes apart. For photos, pretrained ones do far better."
    rival = next((other for other in candidates if other.features != best.features), candidates[1])
    reason = f"the classes' modularity on it is {best.modularity:.2f}"
    against = f"{rival.modularity:.2f}"
    if not np.isnan(best.held_out_accuracy):
        reason += f" and {best.held_out_accuracy:.0%} of held-out labels come out right"
        against += f" and {rival.held_out_accuracy:.0%}"
    return f"Chose {choice}: {reason}, against {against} for '{rival.features}' with '{rival.graph}'."


def _mark(pool: Pool, nodes: Array, classes: Array) -> tuple[float, float, float]:
    diffusion = pool.diffusion()

    def guess(kept: Array) -> tuple[Array, Array]:
        linear = fit_logistic(pool.points[nodes[kept]], classes[kept], 10)
        scores, _ = propagate(pool.points, diffusion, nodes[kept], classes[kept], linear)
        return scores.argmax(axis=1), linear.scores(pool.points).argmax(axis=1)

    by_graph, by_labels = guess(np.ones(len(nodes), bool))
    separation = modularity(pool.graph, by_graph)[0] / (1 - 1 / (classes.max() + 1))
    score = separation + 0.25 * float(np.mean(by_graph == by_labels))
    hits = [np.array(guess(~mask))[:, nodes[mask]] == classes[mask] for mask in held_out_masks(classes, 3)]
    if not hits:
        return separation, np.nan, score
    right = np.concatenate(hits, axis=1)
    accuracy = float(right.mean(axis=1).max())
    return separation, accuracy, score + accuracy * right.shape[1] / 100
