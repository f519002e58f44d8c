"""The linear projections that Wright et al. compare for sparse-representation classification."""

from typing import Any, Self

import numpy as np
from scipy.linalg import eigh
from sklearn.neighbors import kneighbors_graph
from sklearn.random_projection import GaussianRandomProjection
from sklearn.utils.extmath import randomized_svd

from selftaught.base.images import check_image_shape, resize
from selftaught.base.rows import Array, flat, read_rows, unit_rows
from selftaught.base.saving import INPUT_FIELDS, saved
from selftaught.base.validation import check_samples
from selftaught.sparse.encoder import Transformer

PROJECTIONS = ("random", "downsample", "eigenfaces", "fisherfaces", "laplacianfaces")


@saved("Projection", *INPUT_FIELDS, "matrix_", "size_")
class Projection(Transformer):
    """At most `n_components` linear features. No mean is removed: a person's faces span a subspace through 0."""

    def __init__(self, kind: str, n_components: int, *, random_state: int = 0, n_jobs: int | None = None) -> None:
        self.kind = kind
        self.n_components = n_components
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        X = flat(read_rows(check_samples(self, X, reset=True)))
        self.matrix_: Array | None = None
        self.size_: tuple[int, ...] | None = None
        if self.kind == "downsample":
            check_image_shape(self.sample_shape_, "projection='downsample'")
            factor = min(1.0, np.sqrt(self.n_components / X.shape[1]))
            self.size_ = tuple(max(1, round(side * factor)) for side in self.sample_shape_[:2])
        elif self.kind != "random":
            self.matrix_ = self._learn(unit_rows(X), y).astype(X.dtype)
        elif self.n_components < X.shape[1]:
            self.matrix_ = (
                GaussianRandomProjection(self.n_components, random_state=self.random_state).fit(X).components_.T
            )
        return self

    def _learn(self, X: Array, y: Array) -> Array:
        centred = X - X.mean(axis=0)
        # The two generalised eigenproblems are singular on pixels, so they start from principal axes.
        n_axes = self.n_components if self.kind == "eigenfaces" else max(self.n_components, min(len(X) // 4, 300))
        axes = randomized_svd(centred, min(n_axes, *X.shape), n_iter=2, random_state=self.random_state)[2].T
        if self.kind == "eigenfaces":
            return axes
        scores = (centred @ axes).astype(np.float64)
        if self.kind == "fisherfaces":
            means = np.array([scores[y == label].mean(axis=0) for label in range(y.max() + 1)])
            changes, n_kept = scores - means[y], min(self.n_components, max(2, y.max()))
        else:
            first, second = kneighbors_graph(scores, min(5, len(X) - 1)).nonzero()
            changes, n_kept = scores[first] - scores[second], self.n_components
        total, local = scores.T @ scores, changes.T @ changes
        _, directions = eigh(total, local + (1e-4 * np.trace(total) / len(total) + 1e-30) * np.eye(len(total)))
        return unit_rows((axes @ directions[:, ::-1][:, :n_kept]).T).T

    def _map(self, X: Array) -> Array:
        if self.size_ is not None:
            return flat(resize(X, self.size_))
        return flat(X) if self.matrix_ is None else flat(X) @ self.matrix_
