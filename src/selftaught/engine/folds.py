"""Dealing labeled rows into folds and samples, evenly by class."""

import numpy as np

from selftaught.base.rows import Array


def deal_folds(classes: Array, n_folds: int, rng: np.random.Generator | None = None) -> Array:
    """Each row's fold, dealt like cards, class after class."""
    order = np.arange(len(classes)) if rng is None else rng.permutation(len(classes))
    folds = np.empty(len(classes), int)
    folds[order[np.argsort(classes[order], kind="stable")]] = np.arange(len(classes)) % n_folds
    return folds


def held_out_masks(classes: Array, n_folds: int) -> list[Array]:
    """Test rows for each fold that has any. A class's only label is never held out."""
    folds = np.where(np.bincount(classes)[classes] > 1, deal_folds(classes, n_folds), -1)
    return [folds == fold for fold in range(n_folds) if (folds == fold).any()]


def spread_sample(classes: Array, at_most: int, rng: np.random.Generator) -> Array:
    """About `at_most` rows in rising order, taken evenly from the classes, and at least two of each."""
    order = rng.permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    rank = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    in_turns = order[np.argsort(rank, kind="stable")]  # each class's first row, then each one's second, and so on
    return np.sort(in_turns[: max(at_most, (rank < 2).sum())])
