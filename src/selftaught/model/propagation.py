"""Spreading some labels over one index. The base learners and the meta-features both start from this."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.base.threads import side_by_side
from selftaught.graphs.weights import normalized_modularity
from selftaught.model.forest import Forest, fit_forest
from selftaught.model.index import Placement, PoolIndex
from selftaught.model.kernel import KernelScorer, fit_kernel_ridge
from selftaught.model.linear import fit_ridge
from selftaught.model.scorer import LinearScorer, typical_length


class NodeLabels(NamedTuple):
    nodes: Array
    classes: Array  # 0, 1, and so on, each at least once
    n_classes: int

    @property
    def counts(self) -> Array:
        return np.bincount(self.classes, minlength=self.n_classes)

    def guess(self, scores: Array) -> Array:
        """Each node's label, or else its best-scoring class."""
        guesses = scores.argmax(axis=1)
        guesses[self.nodes] = self.classes
        return guesses


@dataclass(frozen=True, eq=False)
class Propagation:
    """Each plain array has one entry, or one row, for each node."""

    index: PoolIndex
    labels: NodeLabels
    labeled: Placement  # of each label's own sample, which may lie beside its node
    potentials: Array
    poisson_scores: Array  # the potentials, centred and at about unit length
    reached: Array  # whether a path leads to any label
    contested: Array  # whether paths lead to labels of two classes
    graph_guesses: Array  # Poisson learning's classes, refined by MBO
    modularity: float  # of those, normalised
    ridge: LinearScorer  # ridge regression on the labels' smoothed points
    ridge_scores: Array

    @cached_property
    def kernel(self) -> tuple[KernelScorer, Callable[[], Array]]:
        """Kernel ridge regression on the labels' own points, and a function for their held-out scores."""
        return fit_kernel_ridge(self.labeled.points, self.labels.classes, self.index.spread.variance)

    @cached_property
    def forest(self) -> tuple[Forest, Array]:
        """Trees on them, for a space that `has_columns`, and their held-out scores."""
        return fit_forest(self.labeled.points, self.labels.classes)


def propagate(
    index: PoolIndex,
    labels: NodeLabels,
    start: Array | None = None,
    n_jobs: int | None = 1,
    labeled: Placement | None = None,
) -> Propagation:
    """`start` may be the potentials of nearly the same labels."""
    labeled = labeled or index.own(labels.nodes)
    (potentials, present), (ridge, ridge_scores) = side_by_side(
        [partial(index.diffusion.poisson, *labels, start), partial(_fit_ridge, index, labeled, labels.classes)], n_jobs
    )
    poisson, reached = bound_potentials(potentials, present, index.diffusion.components, ridge_scores)
    poisson -= poisson.mean(axis=1, keepdims=True)
    guesses = index.diffusion.refine(labels.guess(poisson), labels.nodes, labels.n_classes)
    modularity = normalized_modularity(index.graph, guesses)
    contested = (present.sum(axis=1) > 1)[index.diffusion.components]
    return Propagation(
        index, labels, labeled, potentials, poisson, reached, contested, guesses, modularity, ridge, ridge_scores
    )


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


def _fit_ridge(index: PoolIndex, labeled: Placement, classes: Array) -> tuple[LinearScorer, Array]:
    linear = fit_ridge(labeled.smoothed, classes)
    scores = linear.scores(index.smoothed)
    length = typical_length(scores)
    return LinearScorer(linear.offsets / length, smoothed=linear.weights / length), scores / length
