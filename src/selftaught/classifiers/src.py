"""Sparse-representation classification (Wright et al. 2009; Ziegler's algorithm 2)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from selftaught.base.progress import track
from selftaught.base.rows import Array, Samples, flat, map_rows, read_rows, reshape_rows, take_rows, unit_rows
from selftaught.base.threads import blocks, serial_blas, thread_map
from selftaught.base.validation import check_choice, check_count, check_number, check_samples, draw_seed
from selftaught.classifiers.semi_supervised import Details, SemiSupervisedClassifier, nearest_rows, rank_classes
from selftaught.features.encoder import fit_any, fresh_copy, is_fitted, transform_any
from selftaught.features.projection import PROJECTIONS, Projection
from selftaught.metrics.concentration import class_residuals, concentration_index, residual_ratio
from selftaught.solvers.encode import encode
from selftaught.solvers.lasso import Lasso
from selftaught.solvers.objective import Objective
from selftaught.solvers.robust import RobustCoder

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
        (residuals, sci, nearest), pool = self._given_evidence(targets), np.flatnonzero(targets < 0)
        if len(pool):
            found = self._details(take_rows(X, pool))
            residuals[pool], sci[pool], nearest[pool] = found.residuals, found.sci, found.nearest_labeled
        self._conclude(targets, self._plain_details(residuals, sci, nearest))
        return self

    def predict_details(self, X: Any) -> SparseDetails:
        """Labels, with each sample's code, class residuals, SCI and residual ratio."""
        return self._details(check_samples(self, X, reset=False))

    @property
    def atom_labels_(self) -> Array:
        return self.classes_[self.atom_classes_]

    def _enrol(self, X: Any, y: Any) -> tuple[Samples, Array]:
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
            model = Projection(model, self.n_components)
            return model.set_params(random_state=seed).fit(labeled, self.atom_classes_)
        if model is None or is_fitted(model):
            return model
        return fit_any(fresh_copy(model, seed, self.n_jobs), labeled, self.atom_classes_)

    def _project(self, X: Array) -> Array:
        X = reshape_rows(X, self.sample_shape_)
        return unit_rows(flat(X) if self.projection_ is None else transform_any(self.projection_, X))

    def _lasso(self) -> Lasso:
        return Lasso(self.components_, Objective(self.alpha, self.epsilon, positive=self.positive))

    def _judge(self, signals: Array, codes: Array, weights: Array | None = None) -> tuple[Array, Array]:
        """Class residuals and SCI."""
        classes = (self.atom_classes_, len(self.classes_))
        return class_residuals(signals, self.components_, codes, *classes, weights), concentration_index(
            codes, *classes
        )

    def _details(self, X: Samples) -> SparseDetails:
        signals = np.asarray(map_rows(self._project, X, self.n_jobs, block_rows=64))
        with serial_blas:
            robust = RobustCoder(self.components_, self.positive) if self.robust else None
            found = None if robust else encode(signals, self._lasso(), sparse_output=True, n_jobs=self.n_jobs)

        def examine(rows: slice) -> tuple[Any, ...]:
            codes, weights = robust.solve(signals[rows]) if robust else (found[rows].toarray(), None)  # type: ignore[index]
            nearest = nearest_rows(signals[rows], self.components_[: self.n_given_])
            return (
                sparse.csr_array(codes),
                *self._judge(signals[rows], codes, weights),
                self.atom_rows_[nearest],
            )

        parts = blocks(len(signals), 64)
        pieces, *columns = zip(*track(thread_map(examine, parts, self.n_jobs), "Predicting", len(parts)))
        codes, (residuals, sci, nearest) = sparse.vstack(pieces, format="csr"), map(np.concatenate, columns)
        cleaned = error = None
        if robust:
            samples = read_rows(X)
            cleaned = (codes @ self.components_ * np.linalg.norm(flat(samples), axis=1)[:, None]).reshape(samples.shape)
            error = samples - cleaned
        plain = self._plain_details(residuals, sci, nearest)
        ratio = residual_ratio(residuals)
        return SparseDetails(
            **vars(plain), codes=codes, residuals=residuals, sci=sci, residual_ratio=ratio, cleaned=cleaned, error=error
        )

    def _plain_details(self, residuals: Array, sci: Array, nearest: Array) -> Details:
        ranked = rank_classes(self.classes_, softmax(-SHARPNESS * np.log(residuals + 1e-6), axis=1))
        return Details(*ranked, (sci < self.reject_below) | (sci == 0), 1 - sci, nearest)

    def _given_evidence(self, targets: Array) -> tuple[Array, Array, Array]:
        """Residuals, SCI and nearest label for every training row, filled in for the labeled: each is its own atom."""
        return 1 - np.eye(len(self.classes_))[targets], np.ones(len(targets)), np.arange(len(targets))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # subspaces cannot tell blobs in a plane apart
        return tags
