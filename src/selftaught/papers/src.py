"""Sparse-representation classification (Wright et al. 2009; Ziegler's algorithm 2)."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from selftaught.base.rows import Array, Rows, flat, map_records, map_rows, read_rows, reshape_rows, take_rows, unit_rows
from selftaught.base.saving import saved
from selftaught.base.validation import check_choice, check_count, check_number, check_samples, draw_seed
from selftaught.data.samples import Samples
from selftaught.estimators.frames import with_names
from selftaught.estimators.semi_supervised import CLASSIFIER_FIELDS, Details, SemiSupervisedClassifier
from selftaught.graphs.neighbors import nearest_rows
from selftaught.papers.concentration import class_residuals, concentration_index, residual_ratio
from selftaught.papers.projection import PROJECTIONS, Projection
from selftaught.sparse.coding.coder import Coder, Solution
from selftaught.sparse.coding.encode import solve_rows, warn_of_misses
from selftaught.sparse.coding.lasso import Lasso
from selftaught.sparse.coding.objective import Objective
from selftaught.sparse.coding.robust import RobustCoder, RobustSettings
from selftaught.sparse.encoder import transform_any, use_or_fit

BLOCK_ROWS = 64
INVERSE_TEMPERATURE = 10  # probabilities go as this negative power of the residuals
RESIDUAL_FLOOR = 1e-6  # added to each residual first, as a labeled sample's own is zero
SRC_FIELDS = (
    *CLASSIFIER_FIELDS,
    *("projection_", "components_", "atom_rows_", "atom_classes_", "n_given_"),
    *("inverse_temperature_", "residual_floor_", "robust_settings_"),
)


@dataclass(frozen=True)
class SparseDetails(Details):
    """`Details`, and each sample's code. An outlier is a rejected sample, and its score is `1 - sci`."""

    codes: Any  # sparse, (n_samples, n_atoms)
    residuals: Array  # (n_samples, n_classes)
    sci: Array
    residual_ratio: Array
    cleaned: Array | None  # in the robust form: the sample as the atoms rebuild it,
    error: Array | None  # and the sample less that


class CodeEvidence(NamedTuple):
    """What coding showed of each sample."""

    residuals: Array  # (n_samples, n_classes)
    sci: Array
    nearest_labeled: Array  # a row of the training X
    violation: Array  # these two as in `Solution`, so that a call can warn once for all its blocks
    shortfall: Array
    codes: Any = None  # sparse, and kept only on request

    def put(self, rows: Array, new: "CodeEvidence") -> None:
        for kept_field, new_field in zip(self, new):
            if kept_field is not None:
                kept_field[rows] = new_field


@saved("SparseRepresentationClassifier", *SRC_FIELDS)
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
            pixels, so `projection`, `alpha` and `epsilon` play no part. It does not suit images
            with a blank background, where even rounding can change its answer.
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
        self._complete_fit(X, targets, self._given_evidence(targets), uncoded=targets < 0)
        return self

    def predict_details(self, X: Any) -> SparseDetails:
        """Labels, with each sample's code, class residuals, SCI and residual ratio."""
        X = check_samples(self, X, reset=False)
        coder = self._coder()
        evidence = self._gather_evidence(X, coder, keep_codes=True)
        warn_of_misses(coder, evidence.violation, evidence.shortfall, stacklevel=2)
        cleaned = error = None
        if self.robust:
            samples = read_rows(X)
            lengths = np.linalg.norm(flat(samples), axis=1, keepdims=True)
            cleaned = (evidence.codes @ self.components_ * lengths).reshape(samples.shape)
            error = samples - cleaned
        return SparseDetails(
            **vars(self._details(evidence)),
            codes=evidence.codes,
            residuals=evidence.residuals,
            sci=evidence.sci,
            residual_ratio=residual_ratio(evidence.residuals),
            cleaned=cleaned,
            error=error,
        )

    @property
    def atom_labels_(self) -> Array:
        return self.classes_[self.atom_classes_]

    def _enrol(self, X: Any, y: Any) -> tuple[Rows, Array]:
        if self.projection is not None and not hasattr(self.projection, "transform"):
            check_choice("projection", self.projection, PROJECTIONS)
        check_count("n_components", self.n_components)
        check_number("alpha", self.alpha, 0, 1)
        check_number("reject_below", self.reject_below, 0, 1)
        if self.epsilon is not None:
            check_number("epsilon", self.epsilon, 0, 1)
        projection = with_names(self.projection, X)
        X, targets = self._check_training_data(X, y)

        # Kept with the model, so that it answers alike after a release changes them.
        self.inverse_temperature_ = INVERSE_TEMPERATURE
        self.residual_floor_ = RESIDUAL_FLOOR
        self.robust_settings_ = RobustSettings()._asdict()

        self.atom_rows_ = np.flatnonzero(targets >= 0)
        self.atom_classes_ = targets[self.atom_rows_]
        self.n_given_ = len(self.atom_rows_)
        labeled = reshape_rows(read_rows(X, self.atom_rows_), self.sample_shape_)
        self.projection_ = None if self.robust else self._fit_projection(projection, labeled)
        self.components_ = map_rows(self._project, labeled, self.n_jobs)
        return X, targets

    def _fit_projection(self, projection: Any, labeled: Array) -> Any:
        seed = draw_seed(self.random_state)
        if projection is None:
            return None
        if isinstance(projection, str):
            projection = Projection(projection, self.n_components, random_state=seed, n_jobs=self.n_jobs)
        return use_or_fit(projection, labeled, self.atom_classes_, seed=seed, n_jobs=self.n_jobs)

    def _given_evidence(self, targets: Array) -> CodeEvidence:
        """Evidence for the training rows that holds for the labeled ones alone: each is its own atom."""
        n_rows = len(targets)
        return CodeEvidence(
            residuals=1 - np.eye(len(self.classes_))[targets],
            sci=np.ones(n_rows),
            nearest_labeled=np.arange(n_rows),
            violation=np.zeros(n_rows),
            shortfall=np.zeros(n_rows),
        )

    def _complete_fit(self, X: Rows, targets: Array, evidence: CodeEvidence, uncoded: Array) -> None:
        """Code the training rows that still lack evidence, and label them all."""
        unlabeled = targets < 0
        if unlabeled.any():
            coder = self._coder()
            rows = np.flatnonzero(uncoded)
            if len(rows):
                evidence.put(rows, self._gather_evidence(take_rows(X, rows), coder, description="Predicting"))
            warn_of_misses(coder, evidence.violation[unlabeled], evidence.shortfall[unlabeled], stacklevel=3)
        self._conclude(targets, self._details(evidence))

    def _project(self, X: Array) -> Array:
        X = reshape_rows(X, self.sample_shape_)
        features = flat(X) if self.projection_ is None else transform_any(self.projection_, X)
        return unit_rows(features)

    def _coder(self) -> Coder:
        if self.robust:
            return RobustCoder(self.components_, self.positive, RobustSettings(**self.robust_settings_))
        return Lasso(self.components_, Objective(self.alpha, self.epsilon, positive=self.positive))

    def _assess_all(self, X: Rows) -> CodeEvidence:
        coder = self._coder()
        evidence = self._gather_evidence(X, coder, description="Predicting")
        warn_of_misses(coder, evidence.violation, evidence.shortfall, stacklevel=4)
        return evidence

    def _gather_evidence(
        self, X: Rows, coder: Coder, *, keep_codes: bool = False, description: str | None = None
    ) -> CodeEvidence:
        examine = partial(self._examine_block, coder, keep_codes)
        return map_records(examine, X, self.n_jobs, block_rows=BLOCK_ROWS, description=description)

    def _examine_block(self, coder: Coder, keep_codes: bool, X: Array) -> CodeEvidence:
        signals = self._project(X)
        solution = solve_rows(signals, coder)
        evidence = self._judge(signals, solution, self._nearest_labeled(signals))
        return evidence._replace(codes=sparse.csr_array(solution.codes)) if keep_codes else evidence

    def _nearest_labeled(self, signals: Array) -> Array:
        given_atoms = self.components_[: self.n_given_]
        return self.atom_rows_[nearest_rows(signals, given_atoms)]

    def _judge(self, signals: Array, solution: Solution, nearest_labeled: Array) -> CodeEvidence:
        n_classes = len(self.classes_)
        residuals = class_residuals(
            signals, self.components_, solution.codes, self.atom_classes_, n_classes, solution.feature_weights
        )
        sci = concentration_index(solution.codes, self.atom_classes_, n_classes)
        return CodeEvidence(residuals, sci, nearest_labeled, solution.violation, solution.shortfall)

    def _details(self, evidence: CodeEvidence) -> Details:
        scores = -self.inverse_temperature_ * np.log(evidence.residuals + self.residual_floor_)
        ranked = self._rank(softmax(scores, axis=1))
        rejected = (evidence.sci < self.reject_below) | (evidence.sci == 0)
        return Details(*ranked, rejected, 1 - evidence.sci, evidence.nearest_labeled)

    def _features_of(self, samples: Samples) -> Array:
        return np.asarray(map_rows(self._project, samples.values(), self.n_jobs))

    def _labeled_features(self) -> tuple[Array, Array]:
        return self.atom_rows_[: self.n_given_], self.components_[: self.n_given_]

    def _summary(self) -> str:
        return "Used sparse-representation classification over the labeled samples."

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # subspaces cannot tell blobs in a plane apart
        return tags
