"""Kernel ridge regression on the labels, with each label's held-out scores in closed form."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.model.index import Placement
from selftaught.model.linear import spread_sample

RIDGE, JITTER = 0.1, 1e-4
MAX_CENTRES = 400  # beyond them, more labels add rows to the regression and no cost to a prediction


@saved("KernelScorer")
class KernelScorer(NamedTuple):
    """`offsets + exp(sharpness * (point @ centres.T - 1)) @ weights`: on unit vectors, a Gaussian kernel."""

    centres: Array
    sharpness: float
    weights: Array  # (n_centres, n_classes)
    offsets: Array

    def scores(self, placed: Placement) -> Array:
        return _kernel(placed.points, self.centres, self.sharpness) @ self.weights + self.offsets


def fit_kernel_ridge(points: Array, classes: Array, variance: float) -> tuple[KernelScorer, Callable[[], Array]]:
    """The regression on centred class indicators, and a function for each row's scores by that on all the others.

    The kernel is `1 + exp(-d^2 / (2 variance))`, in Nystrom's approximation on up to `MAX_CENTRES` of the rows.
    """
    n_classes, sharpness = classes.max() + 1, 1 / max(variance, 1e-3)
    centres = spread_sample(classes, MAX_CENTRES, np.random.default_rng(0))
    design = _kernel(points.astype(np.float64), points[centres], sharpness) + 1
    penalty = RIDGE * (design[centres] + JITTER * np.eye(len(centres)))
    root = cholesky(design.T @ design + penalty, lower=True, check_finite=False)
    targets = np.eye(n_classes)[classes] - 1 / n_classes
    weights = cho_solve((root, True), design.T @ targets, check_finite=False)

    @cache
    def held_out() -> Array:
        factor = solve_triangular(root, design.T, lower=True, check_finite=False)  # of the hat matrix
        return targets - (targets - design @ weights) / (1 - np.einsum("ij,ij->j", factor, factor))[:, None]

    return KernelScorer(points[centres], sharpness, weights.astype(points.dtype), weights.sum(axis=0)), held_out


def _kernel(points: Array, centres: Array, sharpness: float) -> Array:
    exponents = points @ (sharpness * centres.T.astype(points.dtype))
    exponents -= sharpness
    return np.exp(exponents, out=exponents)
