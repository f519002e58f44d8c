"""Linear models as plain arrays."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.base.threads import Shared, serial_blas


@contextmanager
def _ignoring_sklearn() -> Iterator[None]:
    """Stopping early only regularises, and one label a class only looks like regression."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=UserWarning, module="sklearn")
        yield


quiet_sklearn = Shared(_ignoring_sklearn)
RIDGE = 0.3  # the penalty of `fit_ridge`, in multiples of one row's squared length
SHARP_C = 30  # for logistic regression that has only the labels to go by


@saved("Linear")
class Linear(NamedTuple):
    weights: Array  # (n_features, n_classes)
    offsets: Array

    def scores(self, X: Array) -> Array:
        return X @ self.weights.astype(X.dtype) + self.offsets


def from_coefficients(coef: Array, intercept: Array) -> Linear:
    """From scikit-learn's layout, which keeps one row for two classes."""
    if len(coef) == 1:
        coef, intercept = np.concatenate([-coef, coef]) / 2, np.concatenate([-intercept, intercept]) / 2
    return Linear(np.ascontiguousarray(coef.T), intercept)


def fit_logistic(X: Array, classes: Array, C: float) -> Linear:
    """Logistic regression with every class weighted alike. `C` is for features of unit total variance."""
    from sklearn.linear_model import LogisticRegression

    mean = X.mean(axis=0, dtype=np.float64)
    spread = np.sqrt(X.var(axis=0, dtype=np.float64).sum()) or 1.0
    counts = np.bincount(classes)  # C goes into the rows' weights, since scikit-learn's versions name it differently
    importance = C * len(classes) / len(counts) / counts[classes]
    with quiet_sklearn, serial_blas:  # NumPy's and SciPy's BLAS threads would fight over cores
        model = LogisticRegression().fit((X - mean) / spread, classes, importance)
    weights, offsets = from_coefficients(model.coef_ / spread, model.intercept_)
    return Linear(weights, offsets - mean @ weights)


def fit_ridge(X: Array, classes: Array) -> Linear:
    """Ridge regression on centred class indicators, with every class weighted alike."""
    counts = np.bincount(classes)
    shares = 1 / (len(counts) * counts[classes])
    mean, roots = shares @ X, np.sqrt(shares)[:, None]
    design = roots * (X - mean)
    targets = roots * (np.eye(len(counts))[classes] - 1 / len(counts))
    n_rows, n_columns = design.shape
    penalty = RIDGE * np.square(design).sum() / n_rows + 1e-20
    if n_rows < n_columns:  # the same answer, from the smaller system
        weights = design.T @ np.linalg.solve(design @ design.T + penalty * np.eye(n_rows), targets)
    else:
        weights = np.linalg.solve(design.T @ design + penalty * np.eye(n_columns), design.T @ targets)
    return Linear(weights.astype(X.dtype), (-mean @ weights).astype(X.dtype))


def deal_folds(classes: Array, n_folds: int, rng: np.random.Generator | None = None) -> Array:
    """Each row's fold, dealt like cards, class after class."""
    order = np.arange(len(classes)) if rng is None else rng.permutation(len(classes))
    folds = np.empty(len(classes), int)
    folds[order[np.argsort(classes[order], kind="stable")]] = np.arange(len(classes)) % n_folds
    return folds


def held_out_masks(classes: Array, n_folds: int) -> list[Array]:
    """Test rows for each fold that has any. A class's only label is never held out."""
    folds = np.where(np.bincount(classes)[classes] > 1, deal_folds(classes, n_folds), -1)
    return [folds == fold for fold in range(n_folds) if (folds == fold).any()]


def spread_sample(classes: Array, at_most: int, rng: np.random.Generator) -> Array:
    """About `at_most` rows in rising order, taken evenly from the classes, and at least two of each."""
    order = rng.permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    rank = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    in_turns = order[np.argsort(rank, kind="stable")]  # each class's first row, then each one's second, and so on
    return np.sort(in_turns[: max(at_most, (rank < 2).sum())])
