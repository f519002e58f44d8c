"""The dictionary half of dictionary learning: sufficient statistics, and atoms from them."""

from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array, dots
from selftaught.base.threads import blocks
from selftaught.sparse.coding.coder import Signals
from selftaught.sparse.coding.lasso import Lasso
from selftaught.sparse.coding.packed import PackedCodes
from selftaught.sparse.kernels.jit import kernel, step
from selftaught.sparse.kernels.lanes import load, splat, store
from selftaught.sparse.kernels.pointers import Pointer, pointers, shifted


class Statistics(NamedTuple):
    """Sums over signals, so that blocks coded anywhere add up."""

    n_rows: int
    n_nonzeros: int
    objective: float
    code_products: Array  # Z'Z
    signal_products: Array  # Z'X
    worst_residuals: Array  # of a few badly coded signals, from which dead atoms are revived


class _Products(NamedTuple):
    with_codes: Pointer  # Z'Z
    with_signals: Pointer  # Z'X


def collect_statistics(lasso: Lasso, X: Array, mask: Array | None = None) -> Statistics:
    """With a mask, the sums are of a stand-in for the objective that has the same gradient at these atoms."""
    products = _Products(np.zeros((lasso.n_atoms, lasso.n_atoms)), np.zeros((lasso.n_atoms, lasso.n_features)))
    atoms = np.require(lasso.dictionary, np.float64, ["C", "W"])
    residuals, penalty, n_nonzeros = X.astype(np.float64, order="C"), 0.0, 0
    curvatures = np.ones(len(X)) if mask is None else _curvatures(mask)
    for rows in blocks(len(X), lasso.block_rows):
        known = None if mask is None else np.require(mask[rows], requirements=["C", "W"])
        starts, used, values = PackedCodes.of(lasso.solve(Signals(X[rows], mask=known)).codes)
        values = values.astype(np.float64, copy=False)
        _add_products(PackedCodes(starts, used, values), atoms, residuals[rows], known, curvatures[rows], products)
        penalty += lasso.objective.alpha * np.abs(values).sum() + 0.5 * lasso.objective.l2 * (values**2).sum()
        n_nonzeros += len(values)
    errors = dots(residuals, residuals)
    worst = residuals[np.argsort(-errors)[: 1 + lasso.n_atoms // 8]]
    return Statistics(len(X), n_nonzeros, 0.5 * errors.sum() + penalty, *products, worst)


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
    if not rest:
        return first
    return Statistics(
        n_rows=sum(part.n_rows for part in parts),
        n_nonzeros=sum(part.n_nonzeros for part in parts),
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


@step
def _add_multiple(target: Pointer, factor: float, source: Pointer, length: int) -> None:
    in_vectors = length & -8
    for at in range(0, in_vectors, 8):
        store(target, at, load(target, at) + splat(factor) * load(source, at))
    for at in range(in_vectors, length):
        target[at] += factor * source[at]


@kernel
def _add_products(
    codes: PackedCodes, dictionary: Array, signals: Array, mask: Array | None, curvatures: Array, products: _Products
) -> None:
    """Add some codes' share to the sums, and turn their signals into residuals."""
    (starts, used, values), atoms, sums = pointers(codes), pointers(dictionary), pointers(products)
    n_atoms, n_features = dictionary.shape
    rebuilt, target = np.empty(n_features), np.empty(n_features)
    for row in range(len(signals)):
        code = range(starts[row], starts[row + 1])
        for feature in range(n_features):
            rebuilt[feature] = 0.0
        for i in code:
            _add_multiple(pointers(rebuilt), values[i], shifted(atoms, used[i] * n_features), n_features)
        for feature in range(n_features):
            residual = signals[row, feature] - rebuilt[feature]
            if mask is not None:
                residual *= mask[row, feature]
            signals[row, feature], target[feature] = residual, residual + curvatures[row] * rebuilt[feature]
        for i in code:
            _add_multiple(shifted(sums.with_signals, used[i] * n_features), values[i], pointers(target), n_features)
            with_codes, weighted = shifted(sums.with_codes, used[i] * n_atoms), curvatures[row] * values[i]
            for j in code:
                with_codes[used[j]] += weighted * values[j]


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
