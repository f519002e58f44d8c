"""Local codes: an image as the pooled codes of its patches."""

import math
from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from selftaught.base.images import check_image_shape, cut_patches, standardize, with_channels, zca_whitening
from selftaught.base.progress import exhaust
from selftaught.base.rows import Array, Rows, draw_rows, flat, read_rows, unit_rows
from selftaught.base.saving import INPUT_FIELDS, saved
from selftaught.base.threads import blocks
from selftaught.base.validation import check_count, check_number, check_samples, draw_seed
from selftaught.sparse.dictionary import DictionaryEncoder, DictionaryLearner
from selftaught.sparse.encoder import Transformer, adopt, fit_in_steps, is_fitted, transform_any

FLAT_VARIANCE = 0.1  # patches that vary less than this share of their image's variance are played down


@saved(
    "PatchFeatures",
    *INPUT_FIELDS,
    *("encoder_", "patch_shape_", "flat_variance_", "whitening_", "signed_", "n_codes_", "seed_"),
)
class PatchFeatures(Transformer):
    """Describe each image by the codes of its small patches, pooled over a coarse grid.

    Each image is standardised. Each patch `p` loses its mean and is divided by
    `sqrt(||p||^2 + 0.1 * p.size)`. A dictionary codes it as `max(0, pD' - threshold)`; any other
    encoder by its `transform`. Signed codes are split into their two signs. The codes are averaged
    under a Gaussian at each grid point, square-rooted and scaled to unit length. Images,
    `(n, h, w)` or `(n, h, w, c)`, become rows of `grid^2 * n_codes` values.

    Args:
        encoder: The patch model: any transformer. A fitted one is used as it is. None learns 128
            atoms with non-negative codes at alpha 0.3.
        patch_size: A patch's side, in pixels; at most the image's.
        stride: The distance between patches.
        grid: Pooling regions along each side.
        threshold: The soft threshold for a dictionary. None solves for exact codes, which is slower.
        whiten: Decorrelate the patches first. None does so for colour images only.
        n_patches: How many random patches the encoder learns from.
        image_shape: The shape of one image, if `X` holds flat rows.
        random_state: The seed.
        n_jobs: Threads; None uses every usable core.

    Attributes:
        encoder_: The fitted patch model.
        patch_shape_: The shape of one patch.

    Examples:
        >>> from sklearn.datasets import load_digits
        >>> from selftaught import DictionaryLearner
        >>> atoms = DictionaryLearner(16, alpha=0.3, positive=True, max_steps=10)
        >>> PatchFeatures(atoms, patch_size=4, grid=2, random_state=0).fit_transform(load_digits().images).shape
        (1797, 64)
    """

    def __init__(
        self,
        encoder: Any = None,
        *,
        patch_size: int = 7,
        stride: int = 2,
        grid: int = 4,
        threshold: float | None = 0.3,
        whiten: bool | None = None,
        n_patches: int = 50_000,
        image_shape: tuple[int, ...] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.encoder = encoder
        self.patch_size = patch_size
        self.stride = stride
        self.grid = grid
        self.threshold = threshold
        self.whiten = whiten
        self.n_patches = n_patches
        self.image_shape = image_shape
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the patch model from random patches of the images `X`."""
        exhaust(self._fit_in_steps(X))
        return self

    def _fit_in_steps(self, X: Any, *, resume: bool = False) -> Iterator[None]:
        for name in "patch_size", "stride", "grid", "n_patches":
            check_count(name, getattr(self, name))
        check_number("threshold", self.threshold or 0)
        X = check_samples(self, X, reset=True)
        check_image_shape(self.sample_shape_, "PatchFeatures")
        self.patch_shape_ = (*(min(self.patch_size, side) for side in self.sample_shape_[:2]), *self.sample_shape_[2:])
        if not resume:
            self.seed_ = draw_seed(self.random_state)
            default = DictionaryLearner(128, 0.3, positive=True, max_steps=60)
            self.encoder_ = adopt(default if self.encoder is None else self.encoder, self.seed_, self.n_jobs)
        self.flat_variance_ = FLAT_VARIANCE
        self.whitening_: Array | None = None
        patches = self._draw_patches(X, self.seed_)
        given = self.encoder is not None and is_fitted(self.encoder)
        has_colour = math.prod(self.sample_shape_[2:]) > 1
        whiten = has_colour and not given if self.whiten is None else self.whiten
        if whiten:
            self.whitening_ = zca_whitening(patches)
            patches = patches @ self.whitening_
        if not given:
            yield from fit_in_steps(self.encoder_, patches, resume=resume)
        codes = transform_any(self.encoder_, patches[:500])
        self.signed_ = bool((codes < 0).any())
        self.n_codes_ = codes.shape[1] * (1 + self.signed_)

    def _for_images(self, shape: tuple[int, ...]) -> Self:
        """A copy that takes images of another size: the patch model serves for any."""
        other = copy(self)
        other.sample_shape_, other.n_features_in_ = shape, math.prod(shape)
        return other

    def _draw_patches(self, X: Rows, seed: int) -> Array:
        """Normalised patches from random places, less the flat ones."""
        rng, shape = np.random.default_rng(seed), self.sample_shape_
        chosen = draw_rows(len(X), 2000, rng)
        n_places = math.prod(side - size + 1 for side, size in zip(shape[:2], self.patch_shape_))
        n_each, parts = min(n_places, math.ceil(self.n_patches / len(chosen))), []
        for rows in blocks(len(chosen), 64):
            images = standardize(read_rows(X, chosen[rows]).reshape(-1, *shape))
            parts.append(self._normalize(flat(cut_patches(images, self.patch_shape_, n_each, rng))))
        patches = np.concatenate(parts)
        lively = (patches**2).sum(axis=1) > 0.1
        return patches[lively] if lively.any() else patches

    def _normalize(self, patches: Array) -> Array:
        size = patches.shape[1]
        patches -= (patches @ np.full(size, 1 / size, patches.dtype))[:, None]
        patches /= np.sqrt(np.einsum("ij,ij->i", patches, patches) + self.flat_variance_ * size)[:, None]
        return patches if self.whitening_ is None else patches @ self.whitening_.astype(patches.dtype)

    def _code(self, patches: Array) -> Array:
        thresholded = self.threshold is not None and isinstance(self.encoder_, DictionaryEncoder)
        if thresholded:
            codes = self.encoder_._signals(patches) @ self.encoder_.components_.T.astype(patches.dtype)
        else:
            codes = transform_any(self.encoder_, patches)
        if self.signed_:
            codes = np.concatenate([codes, -codes], axis=1)
        if thresholded:
            codes -= self.threshold
        return np.maximum(codes, 0, out=codes)

    def _map(self, X: Array) -> Array:
        windows = sliding_window_view(with_channels(standardize(X)), self.patch_shape_[:2], axis=(1, 2))
        windows = np.moveaxis(windows[:, :: self.stride, :: self.stride], 3, 5)
        pooling = np.kron(*map(self._pooling, windows.shape[1:3])).astype(X.dtype)
        pooled = np.empty((len(X), len(pooling), self.n_codes_), X.dtype)
        for rows in blocks(len(X), max(1, 1200 // pooling.shape[1])):  # few enough patches to stay in cache
            patches = windows[rows].copy().reshape(-1, math.prod(self.patch_shape_))
            pooled[rows] = pooling @ self._code(self._normalize(patches)).reshape(-1, pooling.shape[1], self.n_codes_)
        return unit_rows(np.sqrt(flat(pooled)))

    def _pooling(self, n_places: int) -> Array:
        offsets = (np.arange(n_places) + 0.5) * self.grid / n_places - (np.arange(self.grid)[:, None] + 0.5)
        weights = np.exp(-2 * np.minimum(offsets**2, 20))
        return weights / weights.sum(axis=1, keepdims=True)

    @property
    def _n_features_out(self) -> int:
        return self.grid**2 * self.n_codes_
