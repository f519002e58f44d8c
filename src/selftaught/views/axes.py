"""Reducing features to a few directions."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from selftaught.base.rows import Array, unit_rows
from selftaught.base.saving import saved
from selftaught.base.threads import serial_blas

N_AXES = 200


@saved("Axes")
class Axes(NamedTuple):
    mean: Array
    matrix: Array  # (n_features, n_axes)

    def project(self, features: Array) -> Array:
        return ((features - self.mean) @ self.matrix).astype(features.dtype, copy=False)

    def radius(self, features: Array) -> float:
        """The features' typical distance from the mean, along these axes."""
        squared_distances = (self.project(features) ** 2).sum(axis=1)
        return float(np.sqrt(squared_distances.mean())) or 1.0


class Spectrum(NamedTuple):
    """The principal components of some features."""

    mean: Array
    directions: Array  # (n_features, n_axes)
    variances: Array  # kept away from zero, so that they can be divided by

    def axes(self, whitening: float = 0.0) -> Axes:
        """At a `whitening` of 0 each direction keeps its spread, and at 1 all get the same."""
        matrix = self.directions * self.variances ** (-whitening / 2)
        return Axes(self.mean, matrix.astype(self.mean.dtype))


def find_spectrum(features: Array, seed: int, n_axes: int = N_AXES, scales: Array | None = None) -> Spectrum:
    """`scales` weigh the columns first. The directions take the features as they were given."""
    mean = features.mean(axis=0, dtype=np.float64).astype(features.dtype)
    centred = features - mean
    if scales is not None:
        centred *= scales
    with serial_blas:
        _, singular, directions = randomized_svd(centred, min(n_axes, *centred.shape), n_iter=1, random_state=seed)
    if scales is not None:
        directions = directions * scales
    variances = singular.astype(np.float64) ** 2 / len(features)
    return Spectrum(mean, directions.T, variances + 1e-6 * variances[0] + 1e-30)


def lift(centred: Array, radius: float) -> Array:
    """Points set on a sphere one dimension up, where angles follow their Euclidean distances."""
    return unit_rows(np.column_stack([centred / radius, np.ones(len(centred), centred.dtype)]))
