"""How a code over labeled atoms divides among the classes."""

import numpy as np

from selftaught.base.rows import Array, dots


def concentration_index(codes: Array, classes: Array, n_classes: int) -> Array:
    """`SCI = (k*share - 1) / (k - 1)`, where share is the largest class's part of `||z||_1`; 0 for a zero code."""
    membership = np.eye(n_classes)[classes]
    class_mass = np.abs(codes) @ membership
    total = class_mass.sum(axis=1)
    share = class_mass.max(axis=1) / np.where(total > 0, total, 1)
    return np.clip((n_classes * share - 1) / (n_classes - 1), 0, 1)


def class_residuals(
    X: Array, atoms: Array, codes: Array, classes: Array, n_classes: int, weights: Array | None
) -> Array:
    """What is left of each signal, `(n, n_classes)`, when one class's atoms alone rebuild it."""
    residuals = np.empty((len(X), n_classes))
    for label in range(n_classes):
        own = classes == label
        errors = X - codes[:, own] @ atoms[own]
        weighted_errors = errors if weights is None else weights * errors
        residuals[:, label] = np.sqrt(dots(errors, weighted_errors))
    return residuals


def residual_ratio(residuals: Array) -> Array:
    """The second smallest class residual over the smallest."""
    ordered = np.partition(residuals + 1e-12, 1, axis=1)  # a class may rebuild a signal exactly
    return ordered[:, 1] / ordered[:, 0]
