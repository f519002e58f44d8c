"""Local contrast normalisation."""

from typing import Any, Self

import numpy as np

from selftaught.base.images import blur, check_image_shape, standardize
from selftaught.base.rows import Array, flat
from selftaught.base.saving import INPUT_FIELDS, saved
from selftaught.base.validation import check_number, check_samples
from selftaught.sparse.encoder import Transformer


@saved("LocalContrast", *INPUT_FIELDS, "sigma_")
class LocalContrast(Transformer):
    """Cancel uneven light: subtract a Gaussian blur, and divide by the local deviation.

    With `d = x - blur(x)`, the result is `d / sqrt(blur(d^2) + floor^2 * mean(d^2))`. Images,
    `(n, h, w)` or `(n, h, w, c)`, become rows of the same number of values.

    Args:
        sigma: The blur's width in pixels. None takes a thirtieth of the longer side, at least 1.
        floor: Keeps flat regions from being amplified into noise.
        image_shape: The shape of one image, if `X` holds flat rows.
        n_jobs: Threads; None uses every usable core.

    Examples:
        >>> import numpy as np
        >>> images = np.random.default_rng(0).random((3, 20, 20))
        >>> contrast = LocalContrast().fit(images)
        >>> np.allclose(contrast.transform(images), contrast.transform(255 * images + 7))
        True
    """

    def __init__(
        self,
        sigma: float | None = None,
        *,
        floor: float = 0.05,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.sigma = sigma
        self.floor = floor
        self.image_shape = image_shape
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the images' shape. Nothing is learned."""
        check_samples(self, X, reset=True)
        check_image_shape(self.sample_shape_, "LocalContrast")
        self.sigma_ = max(1.0, max(self.sample_shape_[:2]) / 30) if self.sigma is None else self.sigma
        check_number("sigma", self.sigma_, above=True)
        check_number("floor", self.floor)
        return self

    def _map(self, X: Array) -> Array:
        X = standardize(X)
        detail = X - blur(X, self.sigma_)
        power = flat(blur(detail**2, self.sigma_))
        return flat(detail) / np.sqrt(power + self.floor**2 * power.mean(axis=1, keepdims=True) + 1e-12)

    @property
    def _n_features_out(self) -> int:
        return self.n_features_in_
