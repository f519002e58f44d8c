"""What all our classifiers share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from selftaught.base.errors import InputError
from selftaught.base.labels import encode_labels, split_labels
from selftaught.base.progress import showing_progress
from selftaught.base.rows import Array, Rows
from selftaught.base.threads import blocks
from selftaught.base.validation import check_samples

OUTLIER_RATE = 0.02  # the share of the training data that is flagged


@dataclass(frozen=True)
class Details:
    """The evidence behind predictions. Each field has one entry, or one row, for each sample."""

    label: Array
    confidence: Array  # the label's probability
    runner_up: Array
    unsure: Array  # torn between classes, or out of every label's reach
    probabilities: Array
    outlier: Array  # unlike the training data
    outlier_score: Array  # the higher, the more so
    nearest_labeled: Array  # a row of the training X


def rank_classes(
    classes: Array, probabilities: Array, unreached: Any = False
) -> tuple[Array, Array, Array, Array, Array]:
    """The first five fields of any classifier's details."""
    order = np.argsort(-probabilities, axis=1, kind="stable")[:, :2]
    best, second = np.take_along_axis(probabilities, order, axis=1).T
    return classes[order[:, 0]], best, classes[order[:, 1]], (best - second < 0.5) | unreached, probabilities


def nearest_rows(points: Array, references: Array) -> Array:
    halves = 0.5 * np.einsum("ij,ij->i", references, references)
    parts = blocks(len(points), 1 + 2**23 // len(references))
    return np.concatenate([(points[rows] @ references.T - halves).argmax(axis=1) for rows in parts])


class SemiSupervisedClassifier(ClassifierMixin, BaseEstimator):
    """A subclass gives `fit`, `_assess_all`, which makes a table with a row for each sample, and `_details` of it."""

    unlabeled_marker: Any
    sample_shape_: tuple[int, ...]

    def predict(self, X: Any) -> Array:
        """The likeliest class of each sample, `(n_samples,)`."""
        return self._predict_details(X).label

    def predict_proba(self, X: Any) -> Array:
        """Probabilities, `(n_samples, n_classes)`, in the order of `classes_`."""
        return self._predict_details(X).probabilities

    def predict_details(self, X: Any) -> Details:
        """Labels with their confidence, runner-up, flags and nearest labeled training row."""
        return self._predict_details(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the rows that have a label."""
        labeled, labels = split_labels(y, self.unlabeled_marker)
        predicted = self.predict(X)
        if len(predicted) != len(labeled) or not labeled.any():
            raise InputError(f"y must have one entry for each of X's {len(predicted)} rows, and at least one label.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[labeled]
        return float(np.average(predicted[labeled] == labels, weights=weights))

    def _predict_details(self, X: Any) -> Details:
        """The fields that every classifier has, in memory that does not grow with the samples' size."""
        X = check_samples(self, X, reset=False)
        with showing_progress(getattr(self, "verbose", False)):
            return self._details(self._assess_all(X))

    def _assess_all(self, X: Rows) -> Array:
        raise NotImplementedError

    def _details(self, table: Array) -> Details:
        raise NotImplementedError

    def _check_training_data(self, X: Any, y: Any) -> tuple[Rows, Array]:
        """The samples, and each row's class number, or -1. Sets `classes_`."""
        X = check_samples(self, X, reset=True)
        self.classes_, targets = encode_labels(y, self.unlabeled_marker, len(X))
        return X, targets

    def _conclude(self, targets: Array, details: Details) -> None:
        self.pool_details_ = details
        self.transduction_ = np.where(targets >= 0, self.classes_[targets], details.label)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags
