"""What all our classifiers share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from selftaught.base.errors import InputError
from selftaught.base.labels import encode_labels, split_labels
from selftaught.base.progress import showing_progress
from selftaught.base.rows import Array, Rows
from selftaught.base.saving import INPUT_FIELDS, saved
from selftaught.base.threads import blocks
from selftaught.base.validation import check_samples
from selftaught.data.samples import Samples

OUTLIER_RATE = 0.02  # the share of the training data that is flagged
UNSURE_MARGIN = 0.5  # a sample is unsure if its two likeliest classes are closer than this
CLASSIFIER_FIELDS = (*INPUT_FIELDS, "classes_", "transduction_", "pool_details_", "unsure_margin_")


@saved("Details")
@dataclass(frozen=True)
class Details:
    """The evidence behind predictions. Each field has one entry, or one row, for each sample.

    Iterating gives a dict for each sample, so `pandas.DataFrame` takes it.
    """

    label: Array
    confidence: Array  # the label's probability
    runner_up: Array
    unsure: Array  # torn between classes, or out of every label's reach
    probabilities: Array
    outlier: Array  # unlike the training data
    outlier_score: Array  # the higher, the more so
    nearest_labeled: Array  # a row of the training X

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(vars(self), values)) for values in zip(*vars(self).values()))


class SemiSupervisedClassifier(ClassifierMixin, BaseEstimator):
    """A subclass gives `fit`, `_assess_all`, which makes a record with a row for each sample, and `_details` of it.

    The commands reach it through the methods that take `Samples`.
    """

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

    def _assess_all(self, X: Rows) -> Any:
        raise NotImplementedError

    def _details(self, assessment: Any) -> Details:
        raise NotImplementedError

    def _handy_side(self) -> int | None:
        """If it reads images mostly at a smaller size than their own, that size's longer side."""
        return None

    def _details_of(self, samples: Samples) -> Details:
        return self._predict_details(samples.values())

    def _features_of(self, samples: Samples) -> Array:
        """The samples as the vectors that this model classifies."""
        raise NotImplementedError

    def _labeled_features(self) -> tuple[Array, Array]:
        """The training rows that had a label, and their `_features_of`."""
        raise NotImplementedError

    def _summary(self) -> str:
        """A sentence on what the fit did."""
        raise NotImplementedError

    def _suspects(self) -> Array | None:
        """Which training rows have a label that the others contradict, if it can tell."""
        return None

    def _candidates(self) -> list[Any]:
        """The features that it tried."""
        return []

    def _atoms(self) -> Array | None:
        """What it has learned, as a stack of images, if that can be shown."""
        return None

    def _rank(self, probabilities: Array, unreached: Any = False) -> tuple[Array, Array, Array, Array, Array]:
        """The first five fields of the details."""
        rows, (best, second) = np.arange(len(probabilities)), np.empty((2, len(probabilities)), np.intp)
        for part in blocks(len(rows), 1 + 2**15 // probabilities.shape[1]):  # so that each copy stays in cache
            others = probabilities[part].copy()
            best[part] = others.argmax(axis=1)
            others[rows[: len(others)], best[part]] = -1
            second[part] = others.argmax(axis=1)
        confidence = probabilities[rows, best]
        unsure = (confidence - probabilities[rows, second] < self.unsure_margin_) | unreached
        return self.classes_[best], confidence, self.classes_[second], unsure, probabilities

    def _check_training_data(self, X: Any, y: Any) -> tuple[Rows, Array]:
        """The samples, and each row's class number, or -1. Sets `classes_`."""
        X = check_samples(self, X, reset=True)
        return X, self._check_labels(y, len(X))

    def _check_labels(self, y: Any, n_samples: int) -> Array:
        self.classes_, targets = encode_labels(y, self.unlabeled_marker, n_samples)
        self.unsure_margin_ = UNSURE_MARGIN
        return targets

    def _conclude(self, targets: Array, details: Details) -> None:
        self.pool_details_ = details
        self.transduction_ = np.where(targets >= 0, self.classes_[targets], details.label)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags
