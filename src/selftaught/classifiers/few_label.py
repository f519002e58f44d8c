"""The front door."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.progress import showing_progress
from selftaught.base.rows import (
    Array,
    Rows,
    draw_rows,
    is_dask,
    map_rows,
    read_rows,
    reshape_rows,
    row_digests,
    take_rows,
)
from selftaught.base.threads import blocks, serial_blas, thread_map
from selftaught.base.validation import check_choice, check_count, check_number, draw_seed
from selftaught.classifiers.blend import Blender
from selftaught.classifiers.choice import choose, explain
from selftaught.classifiers.pool import build_pools
from selftaught.classifiers.semi_supervised import (
    OUTLIER_RATE,
    Details,
    SemiSupervisedClassifier,
    nearest_rows,
    rank_classes,
)
from selftaught.classifiers.splitting import spread_sample
from selftaught.features.embedding import IMAGE_FEATURES, VECTOR_FEATURES, suitable_features
from selftaught.features.encoder import is_fitted, transform_any, use_or_fit
from selftaught.features.pretrained import PretrainedFeatures
from selftaught.graphs.neighbors import find_neighbors
from selftaught.graphs.weights import NEIGHBORS

CHOOSING_ROWS, CHOOSING_LABELS = 4000, 1000


class FewLabelClassifier(SemiSupervisedClassifier):
    """A classifier from a few labels and a pool of unlabeled images or vectors, with nothing to tune.

    It learns several kinds of features from the pool and keeps the one on whose neighbour graph the
    classes stand furthest apart. It spreads the labels over that graph by Poisson learning, and
    blends the result with linear models. The blend's non-negative weights minimise the log loss on
    held-out labels, so it leans on the labels alone wherever the graph does not help.

    Args:
        features: "auto"; for images "patches", "contrast", "pixels" or "combined"; for vectors
            "standardized", "raw" or "whitened"; or any transformer, which is used as it is if already fitted.
        graph: "auto", "knn" or "sparse".
        method: "auto" blends. "graph" uses the propagated labels alone, and "linear" the given ones.
        class_prior: The classes' shares of the pool, if known: by class, or in the order of `classes_`.
        outlier_rate: The share of ordinary samples that may be flagged as outliers.
        max_graph_size: A larger pool is sampled for the graph, and the rest is predicted from it.
        image_shape: The shape of one image, if `X` holds flat rows.
        unlabeled_marker: The marker of unlabeled rows in `y`, beside None, NaN and blank text.
        warm_start: When only labels have changed, keep the last fit's features and graph.
        random_state: The seed.
        n_jobs: Threads; they do not change the result.
        verbose: Show progress.

    Attributes:
        classes_: The classes, sorted.
        transduction_: Each training row's label: the given one, or else the predicted one.
        pool_details_: What `predict_details` gives, for the training rows.
        suspect_: True for rows whose given label their neighbours contradict.
        choice_: A sentence on what was chosen, and why.

    Examples:
        >>> import numpy as np
        >>> from sklearn.datasets import load_digits
        >>> digits = load_digits()
        >>> y = np.where(np.arange(1797) < 30, digits.target, -1)
        >>> model = FewLabelClassifier(random_state=0).fit(digits.images, y)
        >>> bool((model.transduction_ == digits.target).mean() > 0.93)
        True
    """

    def __init__(
        self,
        features: Any = "auto",
        *,
        graph: str = "auto",
        method: str = "auto",
        class_prior: Any = None,
        outlier_rate: float = OUTLIER_RATE,
        max_graph_size: int = 100_000,
        image_shape: tuple[int, ...] | None = None,
        unlabeled_marker: Any = -1,
        warm_start: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.features = features
        self.graph = graph
        self.method = method
        self.class_prior = class_prior
        self.outlier_rate = outlier_rate
        self.max_graph_size = max_graph_size
        self.image_shape = image_shape
        self.unlabeled_marker = unlabeled_marker
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from vectors `(n, d)` or images `(n, h, w[, c])`, and labels `(n,)` of which most may be missing."""
        self._check_settings()
        X, targets = self._check_training_data(X, y)
        prior = self._check_prior()
        with showing_progress(self.verbose), serial_blas:
            digests = np.asarray(map_rows(row_digests, X, self.n_jobs))
            signature = [int(row_digests(digests[None])[0]), self._recipe()]
            same_input = self.warm_start and getattr(self, "signature_", None) == signature
            self.reused_graph_ = same_input and self._has_same_features(X)
            if not self.reused_graph_:
                self.signature_: list[Any] | None = None  # a graph left half built is never reused
                self._build_graph(X, targets, digests)
                self.blank_, self.signature_ = np.asarray(map_rows(self._is_blank, X, self.n_jobs)), signature
            self._learn_labels(X, targets, prior)
        return self

    def _check_settings(self) -> None:
        if not hasattr(self.features, "transform"):
            check_choice("features", self.features, ["auto", *IMAGE_FEATURES, *VECTOR_FEATURES])
        check_choice("graph", self.graph, ["auto", *NEIGHBORS])
        check_choice("method", self.method, ["auto", "graph", "linear"])
        check_number("outlier_rate", self.outlier_rate, 0, 1)
        check_count("max_graph_size", self.max_graph_size, 2)

    def _recipe(self) -> str:
        """The settings that shape the graph. Where a model comes from or runs does not."""
        features = self.features
        if isinstance(features, PretrainedFeatures):
            features = str(features.model), features.revision, features.image_size
        seed = int(self.random_state) if isinstance(self.random_state, Integral) else None
        return repr((features, self.graph, self.max_graph_size, self.sample_shape_, seed))

    def _has_same_features(self, X: Rows) -> bool:
        """Encoders that were fitted elsewhere may share their settings, so they are told apart by their output."""
        if isinstance(self.features, str) or not is_fitted(self.features):
            return True
        some = reshape_rows(read_rows(X, self.graph_rows_[:16]), self.sample_shape_)
        features = transform_any(self.features, some)
        if features.shape[1] != self.embedding_.n_features_in_:
            return False
        return np.allclose(transform_any(self.embedding_, features), self.pool_.points[self.nodes_[:16]], atol=1e-3)

    def _check_prior(self) -> Array | None:
        given = self.class_prior
        if given is None:
            return None
        if hasattr(given, "keys"):  # a dict, or a pandas Series
            given = [given[name] for name in self.classes_] if set(given.keys()) == set(self.classes_) else []
        prior = np.array(given, float)
        if prior.shape != self.classes_.shape or not (np.isfinite(prior) & (prior > 0)).all():
            raise InputError(f"class_prior needs one share above 0 for each of {self.classes_.tolist()}.")
        return prior / prior.sum()

    def _is_blank(self, X: Array) -> Array:
        if len(self.sample_shape_) == 1:
            return np.zeros(len(X), bool)
        return ~np.ptp(X.reshape(len(X), self.sample_shape_[0] * self.sample_shape_[1], -1), axis=1).any(axis=1)

    def _extract(self, X: Array) -> Array:
        X = X.reshape(len(X), *self.sample_shape_)
        return X if self.extractor_ is None else transform_any(self.extractor_, X)

    def _embed(self, X: Array) -> Array:
        return transform_any(self.embedding_, self._extract(X))

    def _build_graph(self, X: Rows, targets: Array, digests: Array) -> None:
        seed = draw_seed(self.random_state)
        rng, labeled = np.random.default_rng(seed), np.flatnonzero(targets >= 0)
        self.graph_rows_ = np.union1d(draw_rows(len(X), self.max_graph_size, rng), labeled)
        X, targets = take_rows(X, self.graph_rows_), targets[self.graph_rows_]
        labeled = np.flatnonzero(targets >= 0)
        labeled = labeled[spread_sample(targets[labeled], CHOOSING_LABELS, rng)]
        distinct = np.sort(np.unique(digests[self.graph_rows_], return_index=True)[1])  # copies get no extra say
        some = np.union1d(distinct[draw_rows(len(distinct), CHOOSING_ROWS, rng)], labeled)

        self.extractor_ = None
        embed: Callable[[Array], Array] = self._embed
        if isinstance(self.features, str):
            sample = reshape_rows(take_rows(X, some), self.sample_shape_)
            sample = np.asarray(sample) if is_dask(sample) else sample
        else:
            self.extractor_ = use_or_fit(
                self.features, reshape_rows(X, self.sample_shape_), seed=seed, n_jobs=self.n_jobs
            )
            n_jobs = getattr(self.extractor_, "n_jobs", 1)  # a model without threads of ours may have its own
            X = np.asarray(map_rows(self._extract, X, n_jobs, description="Extracting features"))
            sample, embed = X[some], lambda block: transform_any(self.embedding_, block)
        named = isinstance(self.features, str) and self.features != "auto"
        kinds = (self.features,) if named else suitable_features(sample)
        graphs = list(NEIGHBORS) if self.graph == "auto" else [self.graph]
        known = np.where(np.isin(some, labeled), targets[some], -1)
        self.embedding_, self.candidates_ = choose(sample, known, kinds, graphs, seed, self.n_jobs)
        self.choice_ = explain(self.candidates_)

        points = np.asarray(map_rows(embed, X, self.n_jobs, description="Encoding"))
        (self.pool_,), self.nodes_ = build_pools(points, [self.candidates_[0].graph], seed=seed, n_jobs=self.n_jobs)

    def _learn_labels(self, X: Rows, targets: Array, prior: Array | None) -> None:
        node_of = np.full(len(X), -1)
        node_of[self.graph_rows_] = self.nodes_
        self.labeled_rows_ = np.flatnonzero(targets >= 0)
        nodes, classes = node_of[self.labeled_rows_], targets[self.labeled_rows_]
        if (nodes < 0).any():  # labels added, outside the sampled graph, since it was built
            points = np.asarray(map_rows(self._embed, take_rows(X, self.labeled_rows_[nodes < 0]), self.n_jobs))
            nodes[nodes < 0] = find_neighbors(self.pool_.points, self.pool_.cells, points, 1, self.n_jobs)[0][:, 0]
        self.labeled_nodes_ = nodes

        blender = Blender(self.pool_, len(self.classes_))
        self.blend_, held_out = blender.fit(nodes, classes, prior, self.method, self.n_jobs)
        self.outlier_threshold_ = float(np.quantile(self.pool_.isolation, 1 - self.outlier_rate))

        table = np.empty((len(X), len(self.classes_) + 4))
        table[self.graph_rows_] = self._assess_nodes(blender.votes)[self.nodes_]
        if (node_of < 0).any():
            table[node_of < 0] = self._assess_all(take_rows(X, np.flatnonzero(node_of < 0)))
        table[:, -1] = self.blank_
        self._conclude(targets, self._details(table))
        self.suspect_ = np.zeros(len(X), bool)
        self.suspect_[self.labeled_rows_] = blender.contradicted(self.blend_, held_out, nodes, classes)

    def _assess_nodes(self, votes: Any) -> Array:
        def assess(rows: slice) -> Array:
            return self._assess(self.pool_.points[rows], votes[rows], self.pool_.isolation[rows])

        return np.concatenate(list(thread_map(assess, blocks(len(self.pool_.points), 2048), self.n_jobs)))

    def _assess_all(self, X: Rows) -> Array:
        block_rows = int(np.clip(2**22 // self.n_features_in_, 16, 2048))
        return np.asarray(map_rows(self._assess_new, X, self.n_jobs, block_rows=block_rows, description="Predicting"))

    def _assess_new(self, X: Array) -> Array:
        points = self._embed(X)
        table = self._assess(points, *self.pool_.attach(points))
        table[:, -1] = self._is_blank(X)
        return table

    def _assess(self, points: Array, votes: Any, isolation: Array) -> Array:
        """One table, so that it can come from a worker: probabilities, reach, isolation, nearest label, blank."""
        nearest = nearest_rows(points, self.pool_.points[self.labeled_nodes_])
        columns = [votes @ self.blend_.evidence.reached, isolation, nearest, np.zeros(len(points))]
        return np.column_stack([self.blend_.probabilities(points, votes), *columns])

    def _details(self, table: Array) -> Details:
        reach, isolation, nearest, blank = table[:, -4:].T
        isolation = np.where(blank > 0, 2.0, isolation)  # as far as unit vectors can be apart
        ranked = rank_classes(self.classes_, table[:, :-4].copy(), reach < 0.5)
        outlier = (isolation > self.outlier_threshold_) | (blank > 0)
        return Details(*ranked, outlier, isolation, self.labeled_rows_[nearest.astype(int)])
