"""Encoders trained one on top of another."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from selftaught.base.errors import InputError
from selftaught.base.progress import exhaust
from selftaught.base.rows import Array, LazyRows, Rows, flat, is_dask, is_lazy, map_rows, read_rows
from selftaught.base.saving import INPUT_FIELDS, saved
from selftaught.base.validation import check_samples, draw_seed
from selftaught.sparse.encoder import Encoder, adopt, fit_in_steps, is_fitted, transform_any


@saved("Stack", *INPUT_FIELDS, "layers_", "trained_", "n_components_")
class Stack(Encoder):
    """Train encoders layer by layer, each on the codes of the one below (Ranzato et al., section 5.1.1).

    Each layer minimises its own objective; there is no joint training. `transform` gives the top
    layer's codes, and `inverse_transform` decodes them through every layer.

    Args:
        layers: Transformers, bottom first. A fitted one is used as it is.
        random_state: The seed, for layers that have none of their own.
        n_jobs: Threads; None uses every usable core.

    Attributes:
        layers_: The fitted layers.

    Examples:
        >>> from sklearn.datasets import load_digits
        >>> from selftaught import SESM
        >>> layers = [SESM(40, max_steps=300), SESM(10, max_steps=300)]
        >>> Stack(layers, random_state=0).fit(load_digits().data).back_project().shape
        (10, 64)
    """

    def __init__(self, layers: Sequence[Any], *, random_state: Any = None, n_jobs: int | None = None) -> None:
        self.layers = layers
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train the layers in turn on `X`: vectors or an image stack."""
        exhaust(self._fit_in_steps(X))
        return self

    def back_project(self) -> Array:
        """What each top unit stands for: the decoding of its one-hot code, `(n_units, n_features)`."""
        check_is_fitted(self)
        return self._decode(np.eye(self.n_components_))

    def _fit_in_steps(self, X: Any, *, resume: bool = False) -> Iterator[None]:
        if not isinstance(self.layers, list | tuple) or not self.layers:
            raise InputError(f"layers must be a list of one or more encoders, got {self.layers!r}.")
        codes = check_samples(self, X, reset=True)
        if not resume:
            seed = draw_seed(self.random_state)
            self.trained_ = [is_fitted(layer) for layer in self.layers]
            self.layers_ = [adopt(layer, seed + depth, self.n_jobs) for depth, layer in enumerate(self.layers)]
        for depth, layer in enumerate(self.layers_):
            if not self.trained_[depth]:
                yield from fit_in_steps(layer, codes, resume=resume)
                self.trained_[depth] = True
            codes = self._codes_of(layer, codes if depth + 1 < len(self.layers_) else codes[:1])
        self.n_components_ = codes.shape[1]

    def _codes_of(self, layer: Any, X: Rows) -> Rows:
        if is_dask(X) or not is_lazy(X):
            return map_rows(partial(transform_any, layer), X, self.n_jobs)
        first = transform_any(layer, read_rows(X, slice(1)))  # X may not fit in memory, so neither may its codes
        return LazyRows(lambda rows: transform_any(layer, read_rows(X, rows)), (len(X), first.shape[1]), first.dtype)

    def _map(self, X: Array) -> Array:
        for layer in self.layers_:
            X = transform_any(layer, X)
        return X

    def _decode(self, codes: Array) -> Array:
        for layer in reversed(self.layers_):
            codes = np.asarray(layer.inverse_transform(codes))
        return codes

    def _signals(self, X: Array) -> Array:
        return getattr(self.layers_[0], "_signals", flat)(X)

    @property
    def _has_logistic_units(self) -> bool:
        return getattr(self.layers_[-1], "_has_logistic_units", False)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_
