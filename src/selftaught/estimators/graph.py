"""Label propagation that also predicts new samples."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from selftaught.base.rows import Array, Rows, flat, map_records, map_rows, read_rows, unit_rows
from selftaught.base.saving import saved
from selftaught.base.threads import serial_blas
from selftaught.base.validation import check_choice, check_count, check_number, draw_seed
from selftaught.data.samples import Samples
from selftaught.estimators.semi_supervised import CLASSIFIER_FIELDS, OUTLIER_RATE, Details, SemiSupervisedClassifier
from selftaught.graphs.neighbors import nearest_rows
from selftaught.graphs.weights import NEIGHBORS
from selftaught.model.index import build_index
from selftaught.model.linear import fit_logistic
from selftaught.model.propagation import bound_potentials
from selftaught.views.axes import lift

INVERSE_TEMPERATURE = 6.0  # turns Poisson scores, which have about unit length, into probabilities


class Propagated(NamedTuple):
    """Each field has one entry, or one row, for each sample."""

    scores: Array
    reach: Array
    isolation: Array
    nearest_labeled: Array


@saved(
    "GraphClassifier",
    *CLASSIFIER_FIELDS,
    *("centre_", "radius_", "index_", "labeled_rows_", "labeled_nodes_"),
    *("scores_", "reached_", "inverse_temperature_", "outlier_threshold_"),
)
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
        self._find_scale(X[:: 1 + len(X) // 2000])
        self.labeled_rows_ = np.flatnonzero(targets >= 0)
        with serial_blas:
            self.index_, nodes = build_index(
                self._embed(X),
                self.graph,
                n_neighbors=self.n_neighbors,
                alpha=self.alpha,
                seed=draw_seed(self.random_state),
                n_jobs=self.n_jobs,
            )
            self.labeled_nodes_ = nodes[self.labeled_rows_]
            self.scores_, self.reached_ = self._propagate(targets[self.labeled_rows_])
        self.inverse_temperature_ = INVERSE_TEMPERATURE
        self.outlier_threshold_ = float(np.quantile(self.index_.isolation, 1 - OUTLIER_RATE))
        by_node = Propagated(self.scores_, self.reached_, self.index_.isolation, self._nearest(self.index_.points))
        self._conclude(targets, self._details(Propagated(*(field[nodes] for field in by_node))))
        return self

    def _propagate(self, classes: Array) -> tuple[Array, Array]:
        points, diffusion = self.index_.points, self.index_.diffusion
        potentials, present = diffusion.poisson(self.labeled_nodes_, classes, len(self.classes_))
        fallback = softmax(fit_logistic(points[self.labeled_nodes_], classes, 10).scores(points), axis=1)
        return bound_potentials(potentials, present, diffusion.components, fallback)

    def _find_scale(self, some: Array) -> None:
        self.centre_ = np.median(some, axis=0)  # medians, or one wild value would squeeze all the rest into a dot
        distances = np.linalg.norm(some - self.centre_, axis=1)
        self.radius_ = float(np.median(distances[distances > 0])) if distances.any() else 1.0

    def _embed(self, X: Array) -> Array:
        return unit_rows(flat(X)) if self.metric == "cosine" else lift(flat(X) - self.centre_, self.radius_)

    def _nearest(self, points: Array) -> Array:
        return self.labeled_rows_[nearest_rows(points, self.index_.points[self.labeled_nodes_])]

    def _assess_all(self, X: Rows) -> Propagated:
        return map_records(self._assess, X, self.n_jobs, block_rows=1024, description="Predicting")

    def _assess(self, X: Array) -> Propagated:
        points, _, votes, isolation = self.index_.attach(self._embed(X), n_jobs=1)
        return Propagated(votes @ self.scores_, votes @ self.reached_, isolation, self._nearest(points))

    def _details(self, propagated: Propagated) -> Details:
        probabilities = softmax(self.inverse_temperature_ * propagated.scores.astype(np.float64), axis=1)
        isolation = propagated.isolation.astype(np.float64)
        ranked = self._rank(probabilities, unreached=propagated.reach < 0.5)
        return Details(*ranked, isolation > self.outlier_threshold_, isolation, propagated.nearest_labeled)

    def _features_of(self, samples: Samples) -> Array:
        return np.asarray(map_rows(self._embed, samples.values(), self.n_jobs))
