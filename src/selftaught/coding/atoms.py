"""The dictionary half of dictionary learning: sufficient statistics, and atoms from them."""

from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array, dots
from selftaught.base.threads import blocks
from selftaught.coding.coder import Signals
from selftaught.coding.lasso import Lasso
from selftaught.coding.packed import PackedCodes
from selftaught.kernels.jit import kernel
from selftaught.kernels.pointers import pointers, shifted


class Statistics(NamedTuple):
    """Sums over signals, so that blocks coded anywhere add up."""

    n_rows: int
    objective: float
    code_products: Array  # Z'Z
    signal_products: Array  # Z'X
    worst_residuals: Array  # of a few badly coded signals, from which dead atoms are revived


def collect_statistics(lasso: Lasso, X: Array, mask: Array | None = None) -> Statistics:
    """With a mask, the sums are of a stand-in for the objective that has the same gradient at these atoms."""
    code_products = np.zeros((lasso.n_atoms, lasso.n_atoms))
    signal_products = np.zeros((lasso.n_atoms, lasso.n_features))
    residuals, penalty = np.empty(X.shape), 0.0
    curvatures = np.ones(len(X)) if mask is None else _curvatures(mask)
    for rows in blocks(len(X), lasso.block_rows):
        codes = lasso.solve(Signals(X[rows], mask=None if mask is None else mask[rows])).codes.astype(np.float64)
        rebuilt = codes @ lasso.dictionary
        np.subtract(X[rows], rebuilt, out=residuals[rows])
        if mask is None:
            targets = X[rows].astype(np.float64, copy=False)
        else:
            residuals[rows] *= mask[rows]
            targets = curvatures[rows, None] * rebuilt + residuals[rows]
        signal_products += codes.T @ targets
        _add_code_products(PackedCodes(codes.indptr, codes.indices, codes.data), curvatures[rows], code_products)
        penalty += lasso.objective.alpha * np.abs(codes.data).sum() + 0.5 * lasso.objective.l2 * (codes.data**2).sum()
    errors = dots(residuals, residuals)
    worst = residuals[np.argsort(-errors)[: 1 + lasso.n_atoms // 8]]
    return Statistics(len(X), 0.5 * errors.sum() + penalty, code_products, signal_products, worst)


def _curvatures(mask: Array) -> Array:
    """How firmly each signal holds the atoms where they are.

    At 1, this is EM, which is safe and slow. At the chance that a value is known, it is Newton's
    method if values go missing at random, and may overshoot if not. The root lies between.
    """
    by_feature = mask.mean(axis=0)
    unevenness = by_feature.max() / by_feature.mean() if by_feature.any() else 1
    return np.sqrt(np.minimum(unevenness * mask.mean(axis=1), 1))


def add_statistics(parts: list[Statistics]) -> Statistics:
    first, *rest = parts
    return Statistics(
        n_rows=sum(part.n_rows for part in parts),
        objective=sum((part.objective for part in rest), first.objective),
        code_products=sum((part.code_products for part in rest), first.code_products),
        signal_products=sum((part.signal_products for part in rest), first.signal_products),
        worst_residuals=np.concatenate([part.worst_residuals for part in parts]),
    )


def update_atoms(atoms: Array, code_products: Array, signal_products: Array, positive: bool = False) -> None:
    """One sweep of block coordinate descent on `||X - ZD||^2` with `||atom|| <= 1`, in place."""
    lowest = 0.0 if positive else -np.inf
    for group in blocks(len(atoms), 32):  # BLAS does the bulk; only a group's own coupling is serial
        gradients = signal_products[group] - code_products[group] @ atoms
        _update_group(atoms[group], gradients, np.ascontiguousarray(code_products[group, group]), lowest)


@kernel
def _add_code_products(codes: PackedCodes, weights: Array, products: Array) -> None:
    starts, atoms, values = pointers(codes)
    for row in range(len(weights)):
        for i in range(starts[row], starts[row + 1]):
            sums, weighted = shifted(pointers(products), atoms[i] * len(products)), weights[row] * values[i]
            for j in range(starts[row], starts[row + 1]):
                sums[atoms[j]] += weighted * values[j]


@kernel
def _update_group(atoms: Array, gradients: Array, coupling: Array, lowest: float) -> None:
    for i in range(len(atoms)):
        if coupling[i, i] <= 1e-100:
            continue
        atom, change, squares = atoms[i], gradients[i], 0.0
        for feature in range(len(atom)):
            change[feature] = max(atom[feature] + change[feature] / coupling[i, i], lowest)
            squares += change[feature] ** 2
        shrink = 1 / max(1.0, np.sqrt(squares))
        for feature in range(len(atom)):
            new = shrink * change[feature]
            change[feature], atom[feature] = new - atom[feature], new
        for later in range(i + 1, len(atoms)):
            weight, gradient = coupling[later, i], gradients[later]
            for feature in range(len(atom)):
                gradient[feature] -= weight * change[feature]
