"""Sparse-representation classification (Wright et al. 2009; Ziegler's algorithm 2)."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from selftaught.base.rows import Array, Rows, flat, map_rows, read_rows, reshape_rows, take_rows, unit_rows
from selftaught.base.threads import blocks, serial_blas, thread_map
from selftaught.base.validation import check_choice, check_count, check_number, check_samples, draw_seed
from selftaught.classifiers.semi_supervised import Details, SemiSupervisedClassifier, nearest_rows, rank_classes
from selftaught.coding.encode import encode
from selftaught.coding.lasso import Lasso
from selftaught.coding.objective import Objective
from selftaught.coding.robust import RobustCoder
from selftaught.features.encoder import transform_any, use_or_fit
from selftaught.features.projection import PROJECTIONS, Projection
from selftaught.metrics.concentration import class_residuals, concentration_index, residual_ratio

BLOCK_ROWS = 64
SHARPNESS = 10  # probabilities go as this negative power of the residuals


@dataclass(frozen=True)
class SparseDetails(Details):
    """`Details`, and each sample's code. An outlier is a rejected sample, and its score is `1 - sci`."""

    codes: Any  # sparse, (n_samples, n_atoms)
    residuals: Array  # (n_samples, n_classes)
    sci: Array
    residual_ratio: Array
    cleaned: Array | None  # in the robust form: the sample as the atoms rebuild it,
    error: Array | None  # and the sample less that


class SparseRepresentationClassifier(SemiSupervisedClassifier):
    """Write a sample as a sparse mix of the labeled ones, and pick the class that rebuilds it best.

    Samples are projected and scaled to unit length; the labeled ones are the atoms `D`. The code
    minimises `0.5*||x - zD||^2 + alpha*||z||_1`. With `epsilon` it minimises `||z||_1` subject to
    `||x - zD|| <= epsilon`, but the penalty goes no lower than `alpha`: `alpha=0, epsilon=0.05` is
    the paper's exact form. Unlabeled rows are not used. Probabilities are not calibrated.

    Args:
        projection: "random", "downsample", "eigenfaces", "fisherfaces", "laplacianfaces", any
            transformer, or None for the samples as they are.
        n_components: The most features that a named projection gives.
        alpha: The penalty, or its floor.
        epsilon: The bound on the residual.
        positive: Allow no negative coefficient.
        robust: For corrupted or covered pixels: minimise `||z||_1 + sum(w*|e|)` subject to
            `x = zD + e`, with weights `w` that fall where the error is large. It works on the
            pixels, so `projection`, `alpha` and `epsilon` play no part.
        reject_below: Flag a sample as an outlier if its sparsity concentration index is lower.
        image_shape: The shape of one image, if `X` holds flat rows.
        unlabeled_marker: The marker of unlabeled rows in `y`, beside None, NaN and blank text.
        random_state: The seed.
        n_jobs: Threads; they do not change the result.

    Attributes:
        classes_: The classes, sorted.
        components_: The atoms, `(n_atoms, n_features)`.
        atom_rows_: Each atom's row in the training `X`.
        atom_labels_: Each atom's class.
        transduction_: Each training row's label: the given one, or else the predicted one.
        pool_details_: `Details` of the training rows.

    Examples:
        >>> from sklearn.datasets import load_digits
        >>> X, y = load_digits(return_X_y=True)
        >>> model = SparseRepresentationClassifier().fit(X[:1000], y[:1000])
        >>> model.score(X[1000:], y[1000:]) > 0.9
        True
    """

    def __init__(
        self,
        projection: Any = "random",
        *,
        n_components: int = 504,
        alpha: float = 0.002,
        epsilon: float | None = None,
        positive: bool = False,
        robust: bool = False,
        reject_below: float = 0.0,
        image_shape: tuple[int, ...] | None = None,
        unlabeled_marker: Any = -1,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.projection = projection
        self.n_components = n_components
        self.alpha = alpha
        self.epsilon = epsilon
        self.positive = positive
        self.robust = robust
        self.reject_below = reject_below
        self.image_shape = image_shape
        self.unlabeled_marker = unlabeled_marker
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Enrol the labeled rows of `X`: vectors `(n, d)` or images `(n, h, w[, c])`."""
        X, targets = self._enrol(X, y)
        self._conclude(targets, self._details(self._assess_rest(X, self._given_evidence(targets), targets < 0)))
        return self

    def predict_details(self, X: Any) -> SparseDetails:
        """Labels, with each sample's code, class residuals, SCI and residual ratio."""
        X, coder = check_samples(self, X, reset=False), self._coder()
        parts = blocks(len(X), BLOCK_ROWS)
        found = thread_map(lambda rows: self._examine(coder, read_rows(X, rows)), parts, self.n_jobs)
        pieces, tables = zip(*((sparse.csr_array(codes), table) for codes, table in found))
        codes, table, cleaned, error = sparse.vstack(pieces, format="csr"), np.concatenate(tables), None, None
        if self.robust:
            samples = read_rows(X)
            cleaned = (codes @ self.components_ * np.linalg.norm(flat(samples), axis=1)[:, None]).reshape(samples.shape)
            error = samples - cleaned
        residuals, sci = table[:, :-2], table[:, -2]
        extras = {"codes": codes, "residuals": residuals, "sci": sci, "residual_ratio": residual_ratio(residuals)}
        return SparseDetails(**vars(self._details(table)), **extras, cleaned=cleaned, error=error)

    @property
    def atom_labels_(self) -> Array:
        return self.classes_[self.atom_classes_]

    def _enrol(self, X: Any, y: Any) -> tuple[Rows, Array]:
        if self.projection is not None and not hasattr(self.projection, "transform"):
            check_choice("projection", self.projection, PROJECTIONS)
        check_count("n_components", self.n_components)
        for name in "alpha", "reject_below", *(["epsilon"] * (self.epsilon is not None)):
            check_number(name, getattr(self, name), 0, 1)
        X, targets = self._check_training_data(X, y)
        self.atom_rows_ = np.flatnonzero(targets >= 0)
        self.atom_classes_, self.n_given_ = targets[self.atom_rows_], len(self.atom_rows_)
        labeled = reshape_rows(read_rows(X, self.atom_rows_), self.sample_shape_)
        self.projection_ = None if self.robust else self._fit_projection(labeled)
        self.components_ = map_rows(self._project, labeled, self.n_jobs)
        return X, targets

    def _fit_projection(self, labeled: Array) -> Any:
        seed, model = draw_seed(self.random_state), self.projection
        if isinstance(model, str):
            model = Projection(model, self.n_components, random_state=seed, n_jobs=self.n_jobs)
        return None if model is None else use_or_fit(model, labeled, self.atom_classes_, seed=seed, n_jobs=self.n_jobs)

    def _project(self, X: Array) -> Array:
        X = reshape_rows(X, self.sample_shape_)
        return unit_rows(flat(X) if self.projection_ is None else transform_any(self.projection_, X))

    def _coder(self) -> Any:
        if self.robust:
            with serial_blas:
                return RobustCoder(self.components_, self.positive)
        return Lasso(self.components_, Objective(self.alpha, self.epsilon, positive=self.positive))

    def _examine(self, coder: Any, X: Array) -> tuple[Array, Array]:
        signals = self._project(X)
        codes, weights = coder.solve(signals) if self.robust else (encode(signals, coder), None)
        return codes, self._judge(signals, codes, weights)

    def _judge(self, signals: Array, codes: Array, weights: Array | None = None) -> Array:
        """One table, so that it can come from a worker: class residuals, SCI, nearest label."""
        classes = (self.atom_classes_, len(self.classes_))
        residuals = class_residuals(signals, self.components_, codes, *classes, weights)
        nearest = self.atom_rows_[nearest_rows(signals, self.components_[: self.n_given_])]
        return np.column_stack([residuals, concentration_index(codes, *classes), nearest])

    def _assess(self, coder: Any, X: Array) -> Array:
        return self._examine(coder, X)[1]

    def _assess_all(self, X: Rows) -> Array:
        assess = partial(self._assess, self._coder())
        return np.asarray(map_rows(assess, X, self.n_jobs, block_rows=BLOCK_ROWS, description="Predicting"))

    def _given_evidence(self, targets: Array) -> Array:
        """The table of the training rows, filled in for the labeled: each is its own atom."""
        return np.column_stack([1 - np.eye(len(self.classes_))[targets], np.ones(len(targets)), range(len(targets))])

    def _assess_rest(self, X: Rows, table: Array, unfilled: Array) -> Array:
        if unfilled.any():
            table[unfilled] = self._assess_all(take_rows(X, np.flatnonzero(unfilled)))
        return table

    def _details(self, table: Array) -> Details:
        residuals, sci, nearest = table[:, :-2], table[:, -2], table[:, -1].astype(int)
        ranked = rank_classes(self.classes_, softmax(-SHARPNESS * np.log(residuals + 1e-6), axis=1))
        return Details(*ranked, (sci < self.reject_below) | (sci == 0), 1 - sci, nearest)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # subspaces cannot tell blobs in a plane apart
        return tags
