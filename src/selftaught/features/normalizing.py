"""Samples as a learned dictionary sees them. NaN marks a value that is not known, and stays."""

import math

import numpy as np

from selftaught.base.images import standardize
from selftaught.base.rows import Array, flat, unit_rows


def column_statistics(X: Array) -> tuple[Array, Array]:
    """Each feature's mean, and the scale that brings samples to a mean squared length of 1."""
    known = ~np.isnan(X)
    known[:, ~known.any(axis=0)] = True  # such a feature gets NaN, and then the defaults
    mean = X.mean(axis=0, dtype=np.float64, where=known)
    deviation = X.std(axis=0, dtype=np.float64, where=known)
    return np.nan_to_num(mean), np.where(deviation > 0, deviation, 1) * math.sqrt(X.shape[1])


def normalized(how: str | None, mean: Array, scale: Array, X: Array) -> Array:
    X = flat(X)
    if how == "samples":
        return _by_known_values(X) if np.isnan(X).any() else unit_rows(standardize(X))
    return X if how is None else ((X - mean) / scale).astype(X.dtype)


def split_known(X: Array) -> tuple[Array, Array | None]:
    """Zeros in place of NaN, and the mask; None if every value is known."""
    unknown = np.isnan(X)
    return (np.where(unknown, 0, X), ~unknown) if unknown.any() else (X, None)


def _by_known_values(X: Array) -> Array:
    """The known values less their mean, at their share of the unit length that the whole sample would have."""
    known = ~np.isnan(X)
    counts = known.sum(axis=1, keepdims=True).astype(X.dtype)
    shifted = np.where(known, X - np.fmax.reduce(X, axis=1, keepdims=True), 0)  # so that a blank sample is exactly zero
    centred = known * (shifted - shifted.sum(axis=1, keepdims=True) / np.maximum(counts, 1))
    return np.where(known, unit_rows(centred) * np.sqrt(counts / X.shape[1]), np.nan)
