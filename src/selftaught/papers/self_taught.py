"""Self-taught learning (Raina et al. 2007; Ziegler's algorithm 1)."""

import math
import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from selftaught.base.errors import InputError
from selftaught.base.images import cut_patches, match_channels, resize
from selftaught.base.rows import (
    Array,
    Rows,
    dots,
    draw_rows,
    flat,
    join_rows,
    map_records,
    map_rows,
    read_rows,
    reshape_rows,
    take_rows,
    unit_rows,
)
from selftaught.base.saving import saved
from selftaught.base.threads import blocks
from selftaught.base.validation import check_choice, check_rows, draw_seed
from selftaught.data.samples import Samples
from selftaught.estimators.frames import with_names
from selftaught.estimators.semi_supervised import CLASSIFIER_FIELDS, OUTLIER_RATE, Details, SemiSupervisedClassifier
from selftaught.graphs.neighbors import nearest_rows
from selftaught.papers.svm import SETTINGS, check_n_labels, tune_svm
from selftaught.sparse.atom_images import learned_atoms
from selftaught.sparse.dictionary import DictionaryLearner
from selftaught.sparse.encoder import is_fitted, transform_any, use_or_fit

MAX_SAMPLES, MAX_VALUES = 50_000, 10**8


class Classified(NamedTuple):
    """Each field has one entry, or one row, for each sample."""

    probabilities: Array
    unexplained: Array  # the share of the sample that its code leaves out
    nearest_labeled: Array


@saved(
    "SelfTaughtClassifier",
    *CLASSIFIER_FIELDS,
    *("features_", "rectified_", "kind_", "classifier_", "labeled_rows_", "labeled_features_", "outlier_threshold_"),
)
class SelfTaughtClassifier(SemiSupervisedClassifier):
    """Learn an encoder from unlabeled data, which may come from anywhere, and a classifier on its codes.

    The default encoder minimises `0.5*||x - zD||^2 + 0.05*||z||_1` over normalised samples, with
    512 atoms, or fewer for small or few samples. The built-in classifiers are SVMs, tuned by
    cross-validation on at most 2,000 of the labels. A sample's `outlier_score` is 1 less its
    compatibility, or for an encoder without a decoder, 1 less its cosine to the nearest labeled sample.

    Args:
        features: The encoder: any transformer. A fitted one is used as it is.
        classifier: "linear" (also None), "rbf", "sparse-kernel", or any scikit-learn classifier,
            which gets the labels as they are given.
            The sparse-coding kernel is `(z.z')(r.r')`, with unit-length codes `z` and residuals `r`.
        rectify: Split signed codes into their two signs and take square roots. None does so for
            sparse codes only, and never for the sparse-coding kernel.
        adapt: How unlabeled images of another size are made to fit: "patches", "resize", or "auto",
            which cuts patches from images at least three times as large.
        image_shape: The shape of one image, if `X` holds flat rows.
        unlabeled_marker: The marker of unlabeled rows in `y`, beside None, NaN and blank text.
        random_state: The seed.
        n_jobs: Threads; they do not change the result.

    Attributes:
        classes_: The classes, sorted.
        features_: The fitted encoder; pass it to `compatibility`.
        classifier_: The fitted copy of a scikit-learn `classifier`. The built-in ones are private.
        transduction_: Each training row's label: the given one, or else the predicted one.
        pool_details_: `Details` of the training rows.

    Examples:
        >>> from sklearn.datasets import load_digits, load_sample_images
        >>> digits, photos = load_digits(), load_sample_images().images
        >>> model = SelfTaughtClassifier(random_state=0)
        >>> model = model.fit(digits.images[:500], digits.target[:500], X_unlabeled=photos)
        >>> model.score(digits.images[500:], digits.target[500:]) > 0.8
        True
    """

    def __init__(
        self,
        features: Any = None,
        classifier: Any = None,
        *,
        rectify: bool | None = None,
        adapt: str = "auto",
        image_shape: tuple[int, ...] | None = None,
        unlabeled_marker: Any = -1,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.classifier = classifier
        self.rectify = rectify
        self.adapt = adapt
        self.image_shape = image_shape
        self.unlabeled_marker = unlabeled_marker
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, X_unlabeled: Any = None) -> Self:
        """Learn the encoder, then the classifier.

        The encoder learns from `X_unlabeled` (an array, or a list of images of any sizes) and the
        unlabeled rows of `X`. Without `X_unlabeled`, it learns from all of `X`.
        """
        self.kind_ = None if hasattr(self.classifier, "fit") else self.classifier or "linear"
        if self.kind_ is not None:
            check_choice("classifier", self.kind_, SETTINGS)
        check_choice("adapt", self.adapt, ["auto", "patches", "resize"])
        encoder = with_names(self.features, X)
        X, targets = self._check_training_data(X, y)
        X, seed = reshape_rows(X, self.sample_shape_), draw_seed(self.random_state)
        self.labeled_rows_, pool = np.flatnonzero(targets >= 0), np.flatnonzero(targets < 0)
        check_n_labels(self.kind_, len(self.labeled_rows_))
        self.features_ = self._fit_features(encoder, X, pool, X_unlabeled, seed)
        if self.kind_ == "sparse-kernel" and not hasattr(self.features_, "inverse_transform"):
            raise InputError("The sparse-coding kernel needs an encoder with inverse_transform.")

        labeled, classes = take_rows(X, self.labeled_rows_), targets[self.labeled_rows_]
        codes = transform_any(self.features_, np.asarray(labeled[:256]))
        is_sparse = bool((codes == 0).mean() > 0.5 and (codes < 0).any())
        self.rectified_ = self.kind_ != "sparse-kernel" and (is_sparse if self.rectify is None else self.rectify)
        described = np.asarray(map_rows(self._describe, labeled, self.n_jobs, block_rows=1024))
        self.labeled_features_ = unit_rows(described).astype(np.float32)
        if self.kind_ is None:
            self.classifier_ = clone(self.classifier).fit(described, self.classes_[classes])
        else:
            self.classifier_ = tune_svm(self.kind_, described, classes, codes.shape[1], seed, self.n_jobs)

        classified = self._assess_all(X)
        self.outlier_threshold_ = float(np.quantile(classified.unexplained, 1 - OUTLIER_RATE))
        self._conclude(targets, self._details(classified))
        return self

    def _fit_features(self, encoder: Any, X: Rows, pool: Array, X_unlabeled: Any, seed: int) -> Any:
        if X_unlabeled is not None and encoder is not None and is_fitted(encoder):
            warnings.warn("The encoder is already fitted, so the unlabeled data is not used.", stacklevel=3)
        elif X_unlabeled is not None:
            adapted = adapt_samples(X_unlabeled, self.sample_shape_, self.adapt, np.random.default_rng(seed))
            X = join_rows(adapted, take_rows(X, pool)) if len(pool) else adapted
        if encoder is None:
            # The paper's 512 atoms for 196 pixels, but never so many that each just copies a sample.
            n_atoms = min(512, math.ceil(512 * self.n_features_in_ / 196), max(4, len(X) // 20))
            normalize = "samples" if len(self.sample_shape_) > 1 else "columns"
            encoder = DictionaryLearner(n_atoms, 0.05, normalize=normalize)
        return use_or_fit(encoder, X, seed=seed, n_jobs=self.n_jobs)

    def _encode(self, X: Array) -> tuple[Array, Array, Array]:
        """What the encoder sees, its codes, and what they leave unexplained (nothing, without a decoder)."""
        codes = transform_any(self.features_, reshape_rows(X, self.sample_shape_))
        signals = getattr(self.features_, "_signals", flat)(X)
        rebuilt = self.features_.inverse_transform(codes) if hasattr(self.features_, "inverse_transform") else signals
        return signals, codes, signals - np.asarray(rebuilt)

    def _describe(self, X: Array) -> Array:
        return self._features_from(*self._encode(X)[1:])

    def _features_from(self, codes: Array, residuals: Array) -> Array:
        if self.kind_ == "sparse-kernel":
            return np.column_stack([unit_rows(codes), unit_rows(residuals)])
        return np.sqrt(np.maximum(np.column_stack([codes, -codes]), 0)) if self.rectified_ else codes

    def _assess_all(self, X: Rows) -> Classified:
        return map_records(self._assess, X, self.n_jobs, block_rows=1024, description="Predicting")

    def _assess(self, X: Array) -> Classified:
        signals, codes, residuals = self._encode(X)
        described, energy = self._features_from(codes, residuals), dots(signals, signals)
        unexplained = np.divide(dots(residuals, residuals), energy, out=np.ones(len(X)), where=energy > 0)
        directions = unit_rows(described).astype(np.float32)
        nearest = nearest_rows(directions, self.labeled_features_)
        if not hasattr(self.features_, "inverse_transform"):
            unexplained = 1 - dots(directions, self.labeled_features_[nearest])
        probabilities = np.asarray(self._probabilities(described), np.float64)
        return Classified(probabilities, np.minimum(unexplained, 1), self.labeled_rows_[nearest])

    def _probabilities(self, described: Array) -> Array:
        if hasattr(self.classifier_, "predict_proba"):
            return self.classifier_.predict_proba(described)
        if not hasattr(self.classifier_, "decision_function"):
            return np.eye(len(self.classes_))[np.searchsorted(self.classes_, self.classifier_.predict(described))]
        scores = self.classifier_.decision_function(described)
        return softmax(scores if scores.ndim == 2 else np.column_stack([-scores, scores]), axis=1)

    def _details(self, coded: Classified) -> Details:
        outlier = (coded.unexplained > self.outlier_threshold_) | (coded.unexplained == 1)
        return Details(*self._rank(coded.probabilities), outlier, coded.unexplained, coded.nearest_labeled)

    def _features_of(self, samples: Samples) -> Array:
        return unit_rows(np.asarray(map_rows(self._describe, samples.values(), self.n_jobs, block_rows=1024)))

    def _labeled_features(self) -> tuple[Array, Array]:
        return self.labeled_rows_, self.labeled_features_

    def _summary(self) -> str:
        return f"Used a {self.kind_} SVM on the codes of {type(self.features_).__name__}."

    def _atoms(self) -> Array | None:
        return learned_atoms(self.features_)


def adapt_samples(unlabeled: Any, shape: tuple[int, ...], how: str, rng: np.random.Generator) -> Rows:
    """Samples of `shape` from an array or a list of images of any sizes, cut into patches or resized."""
    if isinstance(unlabeled, list | tuple) and len(unlabeled) and np.ndim(unlabeled[0]) >= 2 and len(shape) > 1:
        stacks = [check_rows(np.asarray(image)[None], "X_unlabeled") for image in unlabeled]
    else:
        stacks = [check_rows(unlabeled, "X_unlabeled")]
        own = stacks[0].shape[1:]
        if own == shape or (1 in (len(own), len(shape)) and math.prod(own) == math.prod(shape)):
            return reshape_rows(stacks[0], shape)
        if len(own) == 1 or len(shape) == 1:
            raise InputError(
                f"X_unlabeled has samples of shape {own} and X of {shape}. Only images can be made to fit: "
                "pass both as image stacks, or set image_shape."
            )
    most = math.ceil(min(MAX_SAMPLES, MAX_VALUES / math.prod(shape)))
    stacks = [take_rows(stack, draw_rows(len(stack), most, rng)) if len(stack) > most else stack for stack in stacks]
    n_each = math.ceil(most / sum(map(len, stacks)))
    return np.concatenate([_fit_stack(stack, shape, how, n_each, rng) for stack in stacks])


def _fit_stack(images: Rows, shape: tuple[int, ...], how: str, n_each: int, rng: np.random.Generator) -> Array:
    factor = min(images.shape[1] / shape[0], images.shape[2] / shape[1])
    if factor < {"auto": 3, "patches": 1, "resize": math.inf}[how]:
        return np.asarray(map_rows(lambda block: resize(match_channels(block, shape), shape), images, 1, block_rows=32))
    n_each = min(n_each, math.ceil(4 * factor**2))  # any more would mostly overlap
    parts = (match_channels(read_rows(images, rows), shape) for rows in blocks(len(images), 16))
    return np.concatenate([cut_patches(part, shape, n_each, rng) for part in parts])
