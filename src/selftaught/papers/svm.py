"""Support vector machines that tune themselves, and are kept as plain arrays."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.base.threads import thread_map
from selftaught.model.linear import Linear, from_coefficients, held_out_masks, quiet_sklearn, spread_sample

MAX_TUNING_ROWS, MAX_KERNEL_ROWS = 2000, 20_000
# (C, kernel parameter), for features of unit total variance; the first serves when nothing can be held out.
SETTINGS = {
    "linear": [(1.0, 0.0), (0.1, 0.0), (0.3, 0.0), (3.0, 0.0), (10.0, 0.0)],
    "rbf": [(10.0, 0.5), (10.0, 0.15), (10.0, 1.2), (1.0, 0.5)],
    "sparse-kernel": [(10.0, 0.0), (1.0, 0.0), (100.0, 0.0)],
}


@saved("SVM")
class SVM(NamedTuple):
    kind: str
    C: float
    gamma: float
    n_codes: int  # for the sparse-coding kernel, the features are a code and then its residual
    scale: float
    support: Array | None
    linear: Linear  # on the features, or on kernel values with a column for each pair of classes
    n_classes: int
    inverse_temperature: float = 3.0

    def kernel(self, A: Array, B: Array) -> Array:
        if self.kind == "rbf":
            return rbf_kernel(A, B, gamma=self.gamma)
        split = self.n_codes
        return (A[:, :split] @ B[:, :split].T) * (A[:, split:] @ B[:, split:].T)

    def scores(self, X: Array) -> Array:
        """With a kernel, a class scores its worst margin against any other."""
        if self.support is None:
            return self.linear.scores(X / self.scale)
        margins = self.linear.scores(self.kernel(X / self.scale, self.support))
        contests = np.full((len(X), self.n_classes, self.n_classes), np.inf)
        first, second = np.triu_indices(self.n_classes, 1)
        contests[:, first, second], contests[:, second, first] = margins, -margins
        return contests.min(axis=2)

    def predict_proba(self, X: Array) -> Array:
        return softmax(self.inverse_temperature * self.scores(X), axis=1)


def check_n_labels(kind: str | None, n_labels: int) -> None:
    if kind not in (None, "linear") and n_labels > MAX_KERNEL_ROWS:
        raise InputError(f"The {kind!r} classifier takes at most {MAX_KERNEL_ROWS:,} labels; use 'linear'.")


def tune_svm(kind: str, X: Array, classes: Array, n_codes: int, seed: int, n_jobs: int | None) -> SVM:
    """Pick the setting by 3-fold cross-validation, and scale its scores into probabilities on the same folds."""
    some = spread_sample(classes, MAX_TUNING_ROWS, np.random.default_rng(seed))
    masks, settings = held_out_masks(classes[some], 3), SETTINGS[kind]
    if not masks:
        return _fit(kind, X, classes, *settings[0], n_codes)

    def held_out_scores(setting: tuple[float, float]) -> Array:
        models = (_fit(kind, X[some[~mask]], classes[some[~mask]], *setting, n_codes) for mask in masks)
        return np.concatenate([model.scores(X[some[mask]]) for model, mask in zip(models, masks)])

    truth = np.concatenate([classes[some[mask]] for mask in masks])
    # LIBLINEAR and LIBSVM share a random generator between threads, but as called here they draw nothing.
    tried = list(thread_map(held_out_scores, settings, n_jobs))
    best = int(np.argmax([(scores.argmax(axis=1) == truth).mean() for scores in tried]))

    def log_loss(scale: float) -> float:
        return -log_softmax(scale * tried[best], axis=1)[np.arange(len(truth)), truth].sum() + scale / 10

    scale = float(minimize_scalar(log_loss, bounds=(0.1, 30), method="bounded").x)
    return _fit(kind, X, classes, *settings[best], n_codes)._replace(inverse_temperature=scale)


def _fit(kind: str, X: Array, classes: Array, C: float, gamma: float, n_codes: int) -> SVM:
    scale, n_classes = float(np.sqrt(X.var(axis=0, dtype=np.float64).sum())) or 1.0, int(classes.max()) + 1
    X, empty = X / scale, Linear(np.empty(0), np.empty(0))
    model = SVM(kind, C, gamma, n_codes, scale, None, empty, n_classes)
    with quiet_sklearn:
        if kind == "linear":
            fitted = LinearSVC(C=C, dual=False, tol=1e-3).fit(sparse.csr_array(X), classes)
            return model._replace(linear=from_coefficients(fitted.coef_, fitted.intercept_))
        fitted = SVC(C=C, kernel="precomputed").fit(model.kernel(X, X), classes)
    owners, sign = classes[fitted.support_], -1 if n_classes == 2 else 1  # scikit-learn flips the binary case
    pairs = [
        fitted.dual_coef_[second - 1] * (owners == first) + fitted.dual_coef_[first] * (owners == second)
        for first, second in combinations(range(n_classes), 2)
    ]
    return model._replace(support=X[fitted.support_], linear=Linear(sign * np.array(pairs).T, sign * fitted.intercept_))
