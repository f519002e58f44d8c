"""The one way in: samples and settings are checked here, once, at the edge."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from selftaught.base.errors import InputError, as_input_error
from selftaught.base.rows import Rows, float_type, is_lazy


def check_rows(X: Any, name: str = "X") -> Rows:
    """At least one finite row of numbers. Lazy input stays lazy, and is checked as it is read."""
    if is_lazy(X) and X.ndim >= 2 and X.dtype.kind in "biuf":
        if math.isnan(X.shape[0]):
            raise InputError(f"{name} has blocks of unknown size: call {name}.compute_chunk_sizes() first.")
    else:
        try:
            X = check_array(X, allow_nd=True, input_name=name)
        except ValueError as error:
            raise InputError(f"{name} is not usable: {error}") from None
    if 0 in X.shape:
        raise InputError(f"{name} is empty: its shape is {X.shape}.")
    return X


def check_matrix(X: Any, name: str) -> Rows:
    X = check_rows(X, name)
    if X.ndim != 2:
        raise InputError(f"{name} must have 2 dimensions, got shape {X.shape}.")
    return X


def check_samples(estimator: Any, X: Any, *, reset: bool) -> Rows:
    """Vectors or an image stack for an estimator, shaped as at `fit`. Sets `sample_shape_` on reset."""
    if not reset:
        check_is_fitted(estimator)
    samples = check_rows(X)
    width = math.prod(samples.shape[1:])
    named = X if hasattr(X, "columns") else np.empty((0, width), float_type(samples))
    if reset:
        image_shape = getattr(estimator, "image_shape", None)
        if image_shape is not None and math.prod(image_shape) != width:
            raise InputError(f"image_shape={image_shape} does not fit samples of shape {samples.shape[1:]}.")
        estimator.sample_shape_ = tuple(map(int, image_shape or samples.shape[1:]))
        if samples.ndim > 2 and isinstance(samples, np.ndarray):  # so that a command can tell if a file's range differs
            estimator.pixel_peak_ = float(samples[:16].max())
    elif samples.ndim > 2 and len(estimator.sample_shape_) > 1:
        expected = estimator.sample_shape_
        if samples.shape[1:3] != expected[:2] or width != math.prod(expected):
            raise InputError(
                f"X holds images of shape {samples.shape[1:]}, but {type(estimator).__name__} was fitted on "
                f"{expected}. Read them with read_data(path, image_shape=model.sample_shape_)."
            )
    with as_input_error():
        validate_data(estimator, named, reset=reset, skip_check_array=True)
    return samples


def check_number(name: str, value: Any, low: float = 0, high: float = math.inf, *, above: bool = False) -> None:
    """A finite number from `low` to `high`; `above` leaves out `low` itself."""
    is_within = isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high
    if not is_within or (above and value == low):
        limits = f"above {low}" if above else f"at least {low}"
        if high < math.inf:
            limits += f" and at most {high}"
        raise InputError(f"{name} must be a finite number, {limits}, got {value!r}.")


def check_count(name: str, value: Any, low: int = 1, *, optional: bool = False) -> None:
    if not ((optional and value is None) or (isinstance(value, Integral) and int(value) >= low)):
        raise InputError(f"{name} must be a whole number, at least {low}, got {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def draw_seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))
