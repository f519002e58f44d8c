"""Label propagation that also predicts new samples."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax

from selftaught.base.rows import Array, Rows, flat, map_rows, read_rows, unit_rows
from selftaught.base.threads import serial_blas
from selftaught.base.validation import check_choice, check_count, check_number, draw_seed
from selftaught.classifiers.blend import propagate
from selftaught.classifiers.linear import fit_logistic
from selftaught.classifiers.pool import build_pools
from selftaught.classifiers.semi_supervised import (
    OUTLIER_RATE,
    Details,
    SemiSupervisedClassifier,
    nearest_rows,
    rank_classes,
)
from selftaught.features.embedding import lift
from selftaught.graphs.weights import NEIGHBORS

SHARPNESS = 6.0  # turns Poisson scores, which have about unit length, into probabilities


class GraphClassifier(SemiSupervisedClassifier):
    """Poisson learning (Calder et al. 2020) on a graph of the samples as they are given.

    In each connected component with k labeled classes, a row of class y, one of n_y there, is the
    source `b = (e_y - 1/k) / n_y`. The scores solve `L u = b` with a degree-weighted mean of zero,
    and the largest gives the label. A component with no label falls back on logistic regression
    and is flagged `unsure`. New samples take their nearest neighbours' weighted scores. The
    probabilities are not calibrated; `FewLabelClassifier`'s are.

    Args:
        graph: "knn" joins nearest neighbours, with self-tuned Gaussian weights. "sparse" codes each
            sample non-negatively over its neighbours, and squares the coefficients.
        n_neighbors: None takes 10 for "knn" and 31 for "sparse".
        alpha: The sparse graph's L1 penalty, on samples of unit length.
        metric: "euclidean" or "cosine".
        unlabeled_marker: The marker of unlabeled rows in `y`, beside None, NaN and blank text.
        random_state: The seed for approximate neighbour search, above 10,000 samples.
        n_jobs: Threads; they do not change the result.

    Attributes:
        classes_: The classes, sorted.
        transduction_: Each training row's label: the given one, or else the predicted one.
        pool_details_: What `predict_details` gives, for the training rows.

    Examples:
        >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
        >>> model = GraphClassifier(n_neighbors=2).fit(X, ["a", None, None, None, None, "b"])
        >>> model.transduction_.tolist()
        ['a', 'a', 'a', 'b', 'b', 'b']
    """

    def __init__(
        self,
        graph: str = "knn",
        *,
        n_neighbors: int | None = None,
        alpha: float = 0.05,
        metric: str = "euclidean",
        unlabeled_marker: Any = -1,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.graph = graph
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.metric = metric
        self.unlabeled_marker = unlabeled_marker
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from samples `(n, d)` and labels `(n,)`, of which most may be missing."""
        check_choice("graph", self.graph, NEIGHBORS)
        check_choice("metric", self.metric, ["euclidean", "cosine"])
        check_count("n_neighbors", self.n_neighbors, optional=True)
        check_number("alpha", self.alpha, 0, 0.99)
        X, targets = self._check_training_data(X, y)
        X = flat(read_rows(X))
        some = X[:: 1 + len(X) // 2000]
        self.centre_ = np.median(some, axis=0)  # medians, or one wild value would squeeze all the rest into a dot
        distances = np.linalg.norm(some - self.centre_, axis=1)
        self.radius_ = float(np.median(distances[distances > 0])) if distances.any() else 1.0
        self.labeled_rows_ = np.flatnonzero(targets >= 0)
        with serial_blas:
            options: dict[str, Any] = {"n_neighbors": self.n_neighbors, "alpha": self.alpha, "n_jobs": self.n_jobs}
            (self.pool_,), nodes = build_pools(
                self._embed(X), [self.graph], seed=draw_seed(self.random_state), **options
            )
            points = self.pool_.points
            self.labeled_nodes_, classes = nodes[self.labeled_rows_], targets[self.labeled_rows_]
            fallback = fit_logistic(points[self.labeled_nodes_], classes, 10)
            self.scores_, self.reached_ = propagate(
                points, self.pool_.diffusion(), self.labeled_nodes_, classes, fallback
            )
        table = self._tabulate(points, self.scores_, self.reached_, self.pool_.isolation)
        self._conclude(targets, self._details(table[nodes]))
        return self

    def _embed(self, X: Array) -> Array:
        return unit_rows(flat(X)) if self.metric == "cosine" else lift(flat(X) - self.centre_, self.radius_)

    def _assess_all(self, X: Rows) -> Array:
        return np.asarray(map_rows(self._assess, X, self.n_jobs, block_rows=1024, description="Predicting"))

    def _assess(self, X: Array) -> Array:
        points = self._embed(X)
        votes, isolation = self.pool_.attach(points)
        return self._tabulate(points, votes @ self.scores_, votes @ self.reached_, isolation)

    def _tabulate(self, points: Array, scores: Array, reach: Array, isolation: Array) -> Array:
        nearest = nearest_rows(points, self.pool_.points[self.labeled_nodes_])
        return np.column_stack([scores, reach, isolation, self.labeled_rows_[nearest]])

    def _details(self, table: Array) -> Details:
        reach, isolation, nearest = table[:, -3:].T
        ranked = rank_classes(self.classes_, softmax(SHARPNESS * table[:, :-3], axis=1), reach < 0.5)
        outlier = isolation > np.quantile(self.pool_.isolation, 1 - OUTLIER_RATE)
        return Details(*ranked, outlier, isolation, nearest.astype(int))
