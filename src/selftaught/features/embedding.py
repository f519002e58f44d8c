"""The spaces in which `FewLabelClassifier` looks for neighbours."""

from typing import Any, Self

import numpy as np
from scipy.linalg import eigh
from sklearn.utils.extmath import randomized_svd

from selftaught.base.images import check_image_shape, distort, resize, size_within, standardize
from selftaught.base.rows import Array, Rows, flat, map_rows, read_rows, unit_rows
from selftaught.base.threads import serial_blas
from selftaught.base.validation import check_samples
from selftaught.features.contrast import LocalContrast
from selftaught.features.encoder import Transformer, transform_any
from selftaught.features.patches import PatchFeatures

IMAGE_FEATURES = ("patches", "contrast", "pixels", "combined")
VECTOR_FEATURES = ("standardized", "raw", "whitened")


def suitable_features(X: Rows) -> tuple[str, ...]:
    """The kinds worth trying on a sample. Columns in different units can only be standardised."""
    if X.ndim > 2:
        return IMAGE_FEATURES[:3]
    ranges = np.ptp(read_rows(X), axis=0)
    ranges = ranges[ranges > 0]
    if len(ranges) and ranges.max() > 5 * np.quantile(ranges, 0.25, method="lower"):
        return VECTOR_FEATURES[:1]
    return VECTOR_FEATURES if X.shape[1] >= 20 else VECTOR_FEATURES[:2]  # angles alone say little in few dimensions


class Embedding(Transformer):
    """One named kind of features, projected to a few dimensions and onto the unit sphere."""

    def __init__(self, kind: str, *, random_state: int = 0, n_jobs: int | None = None) -> None:
        self.kind = kind
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        X = check_samples(self, X, reset=True)
        self.extractor_: Any = None
        self.size_: tuple[int, int] | None = None
        if self.kind in IMAGE_FEATURES:
            check_image_shape(self.sample_shape_, f"features={self.kind!r}")
            self.size_ = size_within(self.sample_shape_, *((24, 32) if self.kind == "patches" else (1, 64)))
        X = np.asarray(map_rows(self._resized, X, self.n_jobs, block_rows=64))
        if self.kind == "patches":
            self.extractor_ = PatchFeatures(random_state=self.random_state, n_jobs=self.n_jobs).fit(X)
        elif self.kind == "contrast":
            self.extractor_ = LocalContrast().fit(X)
        features = map_rows(self._extract, X, self.n_jobs)
        self.mean_ = features.mean(axis=0, dtype=np.float64).astype(X.dtype)
        features -= self.mean_
        with serial_blas:
            self.projection_ = self._learn_projection(X, features).astype(X.dtype)
            self.radius_ = float(np.sqrt(((features @ self.projection_) ** 2).sum(axis=1).mean())) or 1.0
        return self

    def _learn_projection(self, X: Array, features: Array) -> Array:
        scales = np.ones(features.shape[1], features.dtype)
        if self.kind == "standardized":
            deviation = features.std(axis=0)
            rare = (features != np.median(features, axis=0)).mean(axis=0) < 0.05  # one odd row must not rule a column
            scales /= np.where(deviation > 0, np.where(rare, np.ptp(features, axis=0) / 4, deviation), 1)
        n_axes = min(500 if self.kind == "patches" else 200, *features.shape)
        _, singular, axes = randomized_svd(features * scales, n_axes, n_iter=1, random_state=self.random_state)
        variances = singular.astype(np.float64) ** 2 / len(features)
        variances += 1e-6 * variances[0] + 1e-30
        if self.kind == "patches":
            return axes.T @ self._steady_axes(X, features, axes, variances)
        return scales[:, None] * axes.T * (1 if self.kind in ("standardized", "raw", "pixels") else variances**-0.25)

    def _steady_axes(self, images: Array, features: Array, axes: Array, variances: Array) -> Array:
        """The directions in which images differ most from each other and least from their own distortions."""
        rng = np.random.default_rng(self.random_state)
        sources = np.resize(np.arange(len(images)), max(len(images), min(3000, 20 * len(images))))
        distorted = map_rows(self._extract, distort(images[sources], rng), self.n_jobs)
        changes = (distorted - self.mean_ - features[sources]) @ axes.T
        nuisance = changes.T.astype(np.float64) @ changes / len(changes)
        nuisance += (0.05 * np.trace(nuisance) / len(axes) + 1e-30) * np.eye(len(axes))
        ratios, directions = eigh(np.diag(variances), nuisance)
        return (directions * ratios**-0.1)[:, :-151:-1]

    def _resized(self, X: Array) -> Array:
        return X if self.size_ is None else resize(standardize(X), self.size_)

    def _extract(self, X: Array) -> Array:
        features = flat(X) if self.extractor_ is None else transform_any(self.extractor_, X)
        return features if self.size_ is None else unit_rows(features)

    def _map(self, X: Array) -> Array:
        projected = (self._extract(self._resized(X)) - self.mean_) @ self.projection_
        return lift(projected, self.radius_) if self.kind in ("standardized", "raw") else unit_rows(projected)

    @property
    def _n_features_out(self) -> int:
        return self.projection_.shape[1] + (self.kind in ("standardized", "raw"))


class CombinedEmbedding(Transformer):
    """Patch features beside pixels. On photos each alone is weak, and they err differently."""

    def __init__(self, *, random_state: int = 0, n_jobs: int | None = None) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        X = check_samples(self, X, reset=True)
        self.parts_ = [Embedding(kind, **self.get_params()).fit(X) for kind in ("patches", "pixels")]
        self.extractor_ = self.parts_[0].extractor_
        return self

    def _map(self, X: Array) -> Array:
        return unit_rows(np.concatenate([part._map(X) for part in self.parts_], axis=1))

    @property
    def _n_features_out(self) -> int:
        return sum(part._n_features_out for part in self.parts_)


def make_embedding(kind: str, seed: int, n_jobs: int | None) -> Transformer:
    if kind == "combined":
        return CombinedEmbedding(random_state=seed, n_jobs=n_jobs)
    return Embedding(kind, random_state=seed, n_jobs=n_jobs)


def lift(centred: Array, radius: float) -> Array:
    """Points set on a sphere one dimension up, where angles follow their Euclidean distances."""
    return unit_rows(np.column_stack([centred / radius, np.ones(len(centred), centred.dtype)]))
