"""What all our transformers share, and how to call anyone else's."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from selftaught.base.errors import InputError, as_input_error
from selftaught.base.rows import Array, Rows, flat, is_dask, map_rows, read_rows
from selftaught.base.saving import INPUT_FIELDS, saved
from selftaught.base.validation import check_matrix, check_samples

# The one estimator of scikit-learn's that a model file can hold.
saved(
    "PCA",
    *INPUT_FIELDS,
    *("components_", "mean_", "explained_variance_", "explained_variance_ratio_", "singular_values_"),
    *("noise_variance_", "n_components_", "n_samples_"),
    settings=("n_components", "whiten"),
)(PCA)


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Maps samples to vectors block by block. A subclass gives `_map` and `_n_features_out`."""

    n_jobs: int | None
    sample_shape_: tuple[int, ...]

    def transform(self, X: Any) -> Rows:
        """Features, `(n_samples, n_outputs)`. A Dask array gives a lazy result."""
        X = check_samples(self, X, reset=False)
        block_rows = int(np.clip(2**20 // self.n_features_in_, 1, 256))
        return map_rows(self._as_now(X)._map_block, X, self.n_jobs, block_rows=block_rows, description="Encoding")

    def _as_now(self, X: Rows) -> Self:
        """A lazy result must not follow a later fit."""
        return deepcopy(self) if is_dask(X) else self

    def _map_block(self, X: Array) -> Array:
        return self._map(X.reshape(len(X), *self.sample_shape_)).astype(X.dtype, copy=False)

    def _map(self, X: Array) -> Array:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.three_d_array = True
        return tags


class Encoder(Transformer):
    """A transformer with a decoder, `_decode`, and one row of `components_` for each output."""

    components_: Array

    def inverse_transform(self, X: Any) -> Rows:
        """Reconstructions, `(n_samples, n_features)`, from codes `(n_samples, n_components)`."""
        check_is_fitted(self)
        X = check_matrix(X, "X")
        if X.shape[1] != self._n_features_out:
            raise InputError(f"X has {X.shape[1]} columns, but codes have {self._n_features_out}.")
        return map_rows(self._as_now(X)._decode_block, X, self.n_jobs)

    def _decode_block(self, codes: Array) -> Array:
        return self._decode(codes).astype(codes.dtype, copy=False)

    def _decode(self, codes: Array) -> Array:
        raise NotImplementedError

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)


def is_fitted(model: Any) -> bool:
    if isinstance(model, Pipeline):  # it asks only its last step, which may need no fitting
        return all(is_fitted(step) for _, step in model.steps if step not in (None, "passthrough"))
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def adopt(model: Any, seed: int, n_jobs: int | None) -> Any:
    """A fitted model as it is, or else a copy that takes its owner's seed and threads unless it has its own."""
    if is_fitted(model):
        return model.estimator if isinstance(model, FrozenEstimator) else model
    own = model.get_params(deep=not isinstance(model, Transformer))  # ours seed their own parts
    unset = [name for name, value in own.items() if value is None]
    offered: dict[str, Any] = {name: seed for name in unset if name.rpartition("__")[2] == "random_state"}
    if "n_jobs" in unset:
        offered["n_jobs"] = n_jobs
    return clone(model).set_params(**offered)


def use_or_fit(model: Any, X: Rows, y: Any = None, *, seed: int, n_jobs: int | None) -> Any:
    model = adopt(model, seed, n_jobs)
    return model if is_fitted(model) else fit_any(model, X, y)


def fit_any(model: Any, X: Rows, y: Any = None) -> Any:
    """Fit a transformer: ours take images and lazy samples as they are, others flat rows in memory."""
    if isinstance(model, Transformer):
        return model.fit(X, y)
    with as_input_error():  # such as more components than there are samples
        return model.fit(flat(read_rows(X)), y)


def fit_in_steps(model: Any, X: Rows, *, resume: bool = False) -> Iterator[None]:
    """Fit a transformer, pausing wherever it could be saved and later resumed."""
    if hasattr(model, "_fit_in_steps"):
        yield from model._fit_in_steps(X, resume=resume and is_fitted(model))
    else:
        fit_any(model, X)


def transform_any(model: Any, X: Array) -> Array:
    """A block's features as a plain matrix, whatever output scikit-learn is set to give."""
    features = model.transform(X if isinstance(model, Transformer) else flat(X))
    return features.toarray() if hasattr(features, "toarray") else np.asarray(features)


def logistic(x: Array) -> Array:
    """In place. Through tanh, which is vectorised and cannot overflow."""
    x *= 0.5
    np.tanh(x, out=x)
    x += 1
    x *= 0.5
    return x
