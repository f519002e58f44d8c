"""The dictionary half of dictionary learning: sufficient statistics, and atoms from them."""

from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array, dots
from selftaught.base.threads import blocks
from selftaught.coding.lasso import Lasso
from selftaught.kernels.jit import kernel


class Statistics(NamedTuple):
    """Sums over signals, so that blocks coded anywhere add up."""

    n_rows: int
    objective: float
    code_products: Array  # Z'Z
    signal_products: Array  # Z'X
    worst_residuals: Array  # of a few badly coded signals, from which dead atoms are revived


def collect_statistics(lasso: Lasso, X: Array) -> Statistics:
    code_products = np.zeros((lasso.n_atoms, lasso.n_atoms))
    signal_products = np.zeros((lasso.n_atoms, lasso.n_features))
    residuals, penalty = X.astype(np.float64), 0.0
    for rows in blocks(len(X), lasso.block_rows):
        codes = lasso.solve(X[rows]).codes
        support = np.empty(lasso.n_atoms, np.uint32)
        l1, squares = _accumulate(
            X[rows], codes, lasso.dictionary, support, code_products, signal_products, residuals[rows]
        )
        penalty += lasso.objective.alpha * l1 + 0.5 * lasso.objective.l2 * squares
    errors = dots(residuals, residuals)
    worst = residuals[np.argsort(-errors)[: 1 + lasso.n_atoms // 8]]
    return Statistics(len(X), 0.5 * errors.sum() + penalty, code_products, signal_products, worst)


def add_statistics(parts: list[Statistics]) -> Statistics:
    first, *rest = parts
    return Statistics(
        n_rows=sum(part.n_rows for part in parts),
        objective=sum((part.objective for part in rest), first.objective),
        code_products=sum((part.code_products for part in rest), first.code_products),
        signal_products=sum((part.signal_products for part in rest), first.signal_products),
        worst_residuals=np.concatenate([part.worst_residuals for part in parts]),
    )


def update_atoms(atoms: Array, code_products: Array, signal_products: Array) -> None:
    """One sweep of block coordinate descent on `||X - ZD||^2` with `||atom|| <= 1`, in place."""
    for group in blocks(len(atoms), 32):  # BLAS does the bulk; only a group's own coupling is serial
        gradients = signal_products[group] - code_products[group] @ atoms
        _update_group(atoms[group], gradients, np.ascontiguousarray(code_products[group, group]))


@kernel
def _accumulate(
    X: Array,
    codes: Array,
    atoms: Array,
    support: Array,
    code_products: Array,
    signal_products: Array,
    residuals: Array,
) -> tuple[float, float]:
    l1 = squares = 0.0
    for row in range(len(X)):
        size = 0
        for atom in range(len(atoms)):
            support[size] = atom
            size += codes[row, atom] != 0
        for i in range(size):
            atom = support[i]
            value = np.float64(codes[row, atom])
            l1, squares = l1 + abs(value), squares + value * value
            for j in range(size):
                code_products[atom, support[j]] += value * codes[row, support[j]]
            for feature in range(X.shape[1]):
                signal_products[atom, feature] += value * X[row, feature]
                residuals[row, feature] -= value * atoms[atom, feature]
    return l1, squares


@kernel
def _update_group(atoms: Array, gradients: Array, coupling: Array) -> None:
    for i in range(len(atoms)):
        if coupling[i, i] <= 1e-100:
            continue
        atom, change, squares = atoms[i], gradients[i], 0.0
        for feature in range(len(atom)):
            change[feature] = atom[feature] + change[feature] / coupling[i, i]
            squares += change[feature] ** 2
        shrink = 1 / max(1.0, np.sqrt(squares))
        for feature in range(len(atom)):
            new = shrink * change[feature]
            change[feature], atom[feature] = new - atom[feature], new
        for later in range(i + 1, len(atoms)):
            weight, gradient = coupling[later, i], gradients[later]
            for feature in range(len(atom)):
                gradient[feature] -= weight * change[feature]
