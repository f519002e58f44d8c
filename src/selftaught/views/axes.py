"""Reducing features to a few directions."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from selftaught.base.rows import Array, unit_rows
from selftaught.base.saving import saved
from selftaught.base.threads import serial_blas
from selftaught.graphs.neighbors import NeighborSearch
from selftaught.graphs.weights import FALLOFF, gaussian_weights, symmetric_graph

N_AXES = 200
N_NEIGHBORS, NEIGHBOR_RIDGE = 10, 0.5


@saved("Axes")
class Axes(NamedTuple):
    mean: Array
    matrix: Array  # (n_features, n_axes)

    def project(self, features: Array) -> Array:
        return ((features - self.mean) @ self.matrix).astype(features.dtype, copy=False)

    @property
    def is_unrotated(self) -> bool:
        return len(self.matrix) == self.matrix.shape[1] == np.count_nonzero(self.matrix)

    def steadied(self, features: Array) -> "Axes":
        """With the directions in which neighbours differ played down, since neighbours mostly share a class."""
        points = unit_rows(self.project(features))
        if len(points) <= N_NEIGHBORS:
            return self
        neighbors, squared = NeighborSearch(points, None).find(points, 1 + N_NEIGHBORS, n_jobs=None)
        graph = symmetric_graph(gaussian_weights(squared[:, 1:], FALLOFF), neighbors[:, 1:])
        with serial_blas:
            scatter = points.T @ (graph.sum(axis=1)[:, None] * points - graph @ points)
            spreads, directions = np.linalg.eigh(scatter.astype(np.float64))
            relative = np.maximum(spreads, 0) / max(spreads.mean(), 1e-12)
            matrix = self.matrix @ (directions / np.sqrt(relative + NEIGHBOR_RIDGE))
        return Axes(self.mean, matrix.astype(self.matrix.dtype))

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


def plain_axes(features: Array, seed: int, scales: Array | None = None) -> Axes:
    """Axes that keep distances: the columns themselves if they are few, and else the principal ones."""
    if features.shape[1] > N_AXES:
        return find_spectrum(features, seed, scales=scales).axes()
    matrix = np.diag(np.ones(features.shape[1]) if scales is None else scales)
    return Axes(features.mean(axis=0, dtype=np.float64).astype(features.dtype), matrix.astype(features.dtype))


def lift(centred: Array, radius: float) -> Array:
    """Points set on a sphere one dimension up, where angles follow their Euclidean distances."""
    return unit_rows(np.column_stack([centred / radius, np.ones(len(centred), centred.dtype)]))
